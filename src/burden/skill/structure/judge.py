"""Every structure rule after the preflight, at the severity that the profile and the policy give it."""

from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache, partial
from itertools import accumulate

from burden.core import limits
from burden.core.findings import Finding
from burden.core.tree import Tree
from burden.skill.layout import SKILL_FILE
from burden.skill.plugin import PluginFiles
from burden.skill.policy import Level, Policy, Profile
from burden.skill.structure.body import empty_body, missing_contract
from burden.skill.structure.contents import judge_contents
from burden.skill.structure.fields import judge_fields
from burden.skill.structure.file_types import litter
from burden.skill.structure.frontmatter import SkillFile, read_skill_file
from burden.skill.structure.preflight import under
from burden.skill.structure.profiles import levels_for
from burden.skill.structure.references import judge_references
from burden.skill.structure.secrets import redact
from burden.skill.structure.shape import oversize, unportable_paths


def judge_structure(
    tree: Tree,
    folder_name: str,
    shown: str,
    profile: Profile,
    policy: Policy,
    declared_extensions: Collection[str],
    skill: SkillFile | None = None,
    *,
    contracts: Mapping[str, str] = {},
    plugin: PluginFiles | None = None,
    left_out: Collection[str] = (),
) -> list[Finding]:
    """The tree must have passed the preflight. `skill` is its SKILL.md, where that is already read.

    `contracts` gives the heading of "output" or "failure". With `plugin`, the skill is judged as part of it.
    `left_out` are the paths of the author's folder that do not ship.
    """
    skill = skill or read_skill_file(tree)
    levels = levels_for(profile, policy)
    findings = []
    for finding in _all_findings(tree, skill, folder_name, policy, declared_extensions, levels):
        level = levels[finding.code]
        if level == "off" or _is_ignored(finding.path, policy):
            continue
        is_mere_mention = finding.code == "REF-BROKEN" and finding.severity != "error"
        severity = finding.severity if is_mere_mention and level == "error" else level
        findings.append(
            finding._replace(severity=severity, message=redact(finding.message), fix=redact(finding.fix))
        )
    return under(shown, findings)


def _all_findings(
    tree: Tree,
    skill: SkillFile,
    folder_name: str,
    policy: Policy,
    declared: Collection[str],
    levels: dict[str, Level],
) -> Iterator[Finding]:
    yield from judge_fields(skill, folder_name, declared)
    for path in tree.files:
        yield from judge_contents(tree, path)
    if skill.body is not None:
        yield from empty_body(skill.body, skill.body_line)
        if levels["CONTRACT-MISSING"] != "off":
            yield from missing_contract(skill.body, skill.body_line)
    want_unreferenced = levels["FILE-UNREFERENCED"] != "off" and skill.body is not None
    read_text = cache(partial(_read_text, tree))
    yield from judge_references(tree, SKILL_FILE, read_text, want_unreferenced=want_unreferenced)
    yield from unportable_paths(tree)
    yield from litter(tree)
    yield from oversize(tree, skill.body or "", policy)


def _read_text(tree: Tree, path: str) -> str | None:
    if tree.files[path].size > limits.DOCUMENT_BYTES:
        return None
    data = tree.read(path)
    # Git's test for a binary file. Markdown is read whatever is in it, as an agent would read it.
    if b"\0" in data[:8000] and not path.endswith(".md"):
        return None
    text = data.decode("utf-8-sig", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _is_ignored(path: str | None, policy: Policy) -> bool:
    if not path or not policy.ignore:
        return False
    with_parents = list(accumulate(path.split("/"), "{}/{}".format))
    # `fnmatch` makes each `*` an atomic group, so no pattern can make it backtrack.
    return any(
        fnmatchcase(step, pattern) or fnmatchcase("/" + step, pattern)
        for pattern in policy.ignore
        for step in with_parents
    )
