"""What a policy lets pass: the paths that it ignores, and one rule for one skill or path."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import accumulate
from typing import NamedTuple

from burden.core.findings import Finding, Rule
from burden.skill.policy import Exemption

EXEMPTION_UNUSED = Rule(
    "EXEMPTION-UNUSED",
    "An exemption that matches nothing is mistyped, or would hide the fault if it came back.",
    "Remove it from the policy, or correct it. Without `skill`, `path` starts at the repository's root.",
    "warning",
)
IGNORE_UNUSED = Rule(
    "IGNORE-UNUSED",
    "A pattern that matches nothing is mistyped, or would hide a later fault.",
    "Remove it from the policy, or correct it. It starts at a skill's folder or the repository's root.",
    "warning",
)


class Place(NamedTuple):
    """Where a finding is."""

    skill: str | None
    """The folder's name, since a skill could write any `name` in its own file."""
    in_skill: str
    from_roots: Sequence[str]


def matches(pattern: str, path: str) -> bool:
    """The path, or a folder above it."""
    steps = accumulate(path.split("/"), "{}/{}".format) if path else ()
    # `fnmatch` makes each `*` an atomic group, so no pattern can make it backtrack.
    return any(
        step == pattern or fnmatchcase(step, pattern) or fnmatchcase("/" + step, pattern) for step in steps
    )


def ignores(pattern: str, place: Place) -> bool:
    """`*test*` means files. From the root it would silence every skill with that word in its path."""
    from_roots = () if pattern.startswith("*") else place.from_roots
    return any(matches(pattern, path) for path in (place.in_skill, *from_roots))


def exempts(exemption: Exemption, code: str, place: Place) -> bool:
    if exemption.rule != code:
        return False
    if exemption.skill is None:
        return any(matches(exemption.path or "", path) for path in place.from_roots)
    return exemption.skill == place.skill and (not exemption.path or matches(exemption.path, place.in_skill))


def exempt_in_candidate(
    findings: Iterable[Finding], name: str, exemptions: Sequence[Exemption]
) -> tuple[list[Finding], int]:
    """Each exempt finding stays in the report as a note, with its reason. Also says how many there are."""
    own = [_of_candidate(one, name) for one in exemptions]
    kept, exempted = [], 0
    for finding in findings:
        place = Place(name, finding.path or "", ())
        if found := next((one for one in own if exempts(one, finding.code, place)), None):
            message = f"{finding.message} The policy exempts this: {found.reason}"
            kept.append(finding._replace(severity="note", message=message))
            exempted += 1
        else:
            kept.append(finding)
    return kept, exempted


def _of_candidate(exemption: Exemption, name: str) -> Exemption:
    """A candidate has left its repository, so a path counts from the folder of its name."""
    steps = (exemption.path or "").split("/")
    if exemption.skill or name not in steps:
        return exemption
    return exemption._replace(skill=name, path="/".join(steps[steps.index(name) + 1 :]))
