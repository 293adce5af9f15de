"""Every structure rule after the preflight, at the severity that the profile and the policy give it."""

from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache, partial
from itertools import accumulate
from pathlib import Path

from burden.core.findings import Finding
from burden.core.tree import Tree
from burden.skill.layout import SKILL_FILE
from burden.skill.plugin import PluginFiles
from burden.skill.policy import Level, Policy, Profile
from burden.skill.structure.body import empty_body
from burden.skill.structure.contents import judge_contents
from burden.skill.structure.contracts import missing_contract
from burden.skill.structure.fields import judge_fields
from burden.skill.structure.file_types import litter
from burden.skill.structure.frontmatter import SkillFile, read_skill_file
from burden.skill.structure.preflight import under
from burden.skill.structure.profiles import levels_for
from burden.skill.structure.references import judge_references
from burden.skill.structure.references.bundle import Bundle, read_text_of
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
    bundle = Bundle(tree, plugin, left_out, hides_evals=profile == "release", source=Path(shown or tree.root))
    findings = []
    for finding in _all_findings(bundle, skill, folder_name, policy, declared_extensions, contracts, levels):
        level = levels[finding.code]
        if level == "off" or is_ignored(finding.path, policy):
            continue
        is_mere_mention = finding.code == "REF-BROKEN" and finding.severity != "error"
        severity = finding.severity if is_mere_mention and level == "error" else level
        findings.append(
            finding._replace(severity=severity, message=redact(finding.message), fix=redact(finding.fix))
        )
    return under(shown, findings)


def _all_findings(
    bundle: Bundle,
    skill: SkillFile,
    folder_name: str,
    policy: Policy,
    declared: Collection[str],
    contracts: Mapping[str, str],
    levels: dict[str, Level],
) -> Iterator[Finding]:
    tree = bundle.tree
    yield from judge_fields(skill, folder_name, declared)
    for path in tree.files:
        yield from judge_contents(tree, path)
    if skill.body is not None:
        yield from empty_body(skill.body, skill.body_line)
        if levels["CONTRACT-MISSING"] != "off":
            yield from missing_contract(skill.body, skill.body_line, contracts)
    want_unreferenced = levels["FILE-UNREFERENCED"] != "off" and skill.body is not None
    read_text = cache(partial(read_text_of, tree))
    yield from judge_references(bundle, SKILL_FILE, read_text, want_unreferenced=want_unreferenced)
    yield from unportable_paths(tree)
    yield from litter(tree)
    yield from oversize(tree, skill.body or "", policy)


def is_ignored(path: str | None, policy: Policy) -> bool:
    if not path or not policy.ignore:
        return False
    with_parents = list(accumulate(path.split("/"), "{}/{}".format))
    # `fnmatch` makes each `*` an atomic group, so no pattern can make it backtrack.
    return any(
        fnmatchcase(step, pattern) or fnmatchcase("/" + step, pattern)
        for pattern in policy.ignore
        for step in with_parents
    )
