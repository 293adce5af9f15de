"""One cause is one finding, with its places."""

import posixpath
from collections.abc import Collection, Iterable
from functools import cache, partial

from burden.core.findings import Finding, by_severity


def one_per_cause(findings: Iterable[Finding], skills: Collection[str]) -> list[Finding]:
    """Call it last: a policy or a baseline that accepts one place must not hide the others.

    `skills` are folders. Each keeps its own finding, so that none fails without a reason.
    """
    owner = cache(partial(_owner, skills=skills))
    groups: dict[object, list[Finding]] = {}
    # A skill within a skill has its files judged twice, each time from its own root.
    distinct = {finding._replace(cause=None): finding for finding in findings}
    for index, finding in enumerate(distinct.values()):
        key = (finding.code, finding.cause, owner(finding.path)) if finding.cause else index
        groups.setdefault(key, []).append(finding)
    merged = []
    for group in map(by_severity, groups.values()):
        places = tuple(dict.fromkeys((finding.path, finding.line) for finding in group))
        merged.append(group[0]._replace(places=places) if len(places) > 1 else group[0])
    return merged


def _owner(path: str | None, skills: Collection[str]) -> str | None:
    while path and path not in skills and path != posixpath.dirname(path):
        path = posixpath.dirname(path)
    return path
