"""Every structure rule after the preflight, at the severity that the profile and the policy give it."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from burden.core.findings import Finding, Rule
from burden.core.tree import Tree
from burden.skill.exemptions import matches
from burden.skill.layout import SKILL_FILE
from burden.skill.policy import Level, Policy, Profile
from burden.skill.structure import body, fields, file_types, frontmatter, hidden_text, hosts, secrets, shape
from burden.skill.structure.references import rules as references
from burden.skill.structure.references import unreferenced
from burden.skill.structure.references.bundle import PathIndex

if TYPE_CHECKING:
    from burden.skill.bundle import Bundle

SKILL_UNLISTED = Rule(
    "SKILL-UNLISTED",
    "A host may load this skill, but the plugin does not list it, so nothing has tested it.",
    "Move it to skills/NAME/SKILL.md, add its folder to `skills` in the plugin's manifest, or exclude it.",
)


class SkillContents(NamedTuple):
    """All that the rules know of a skill. `read.py` reads it."""

    tree: Tree
    paths: PathIndex
    folder_name: str
    file: frontmatter.SkillFile
    markdown: Mapping[str, str]
    """The text of SKILL.md and of each Markdown file that an agent sees, by path."""
    scan_findings: list[Finding]
    """What turned up as every file's bytes streamed past. They may be too many to keep."""
    unreached: list[str]
    """The files that were left when every reference had been followed."""
    declared_extensions: Collection[str]
    contract_headings: Mapping[str, str]
    """The suite's heading for "output" or "failure"."""
    host_view: hosts.HostView


CHECKS: list[tuple[list[Rule], Callable[[SkillContents, Policy], Iterable[Finding]]]] = [
    (
        [
            frontmatter.FRONTMATTER_INVALID,
            fields.NAME_INVALID,
            fields.NAME_MISMATCH,
            fields.DESCRIPTION_INVALID,
            fields.FIELD_INVALID,
            fields.EXTENSION_UNDECLARED,
        ],
        lambda skill, policy: hosts.without_own_fields(
            fields.judge_fields(skill.file, skill.folder_name, skill.declared_extensions),
            skill.file,
            policy.checked_hosts,
        ),
    ),
    (hosts.RULES, lambda skill, policy: hosts.predict(skill.host_view, policy.checked_hosts)),
    (
        [file_types.FILE_TYPE, secrets.SECRET_FOUND, hidden_text.TEXT_HIDDEN],
        lambda skill, _: skill.scan_findings,
    ),
    ([body.BODY_EMPTY], lambda skill, _: body.empty_body(skill.file.body, skill.file.body_line)),
    (
        [body.CONTRACT_MISSING],
        lambda skill, _: body.missing_contract(
            skill.file.body, skill.file.body_line, skill.contract_headings
        ),
    ),
    (
        [references.REF_BROKEN, references.REF_ESCAPES],
        lambda skill, _: references.judge_references(skill.paths, skill.markdown),
    ),
    (
        [unreferenced.FILE_UNREFERENCED],
        lambda skill, _: unreferenced.judge_unreached(skill.unreached, skill.tree.files),
    ),
    ([shape.TREE_UNPORTABLE], lambda skill, _: shape.unportable_paths(skill.tree)),
    ([file_types.FILE_TYPE], lambda skill, _: file_types.litter(skill.tree)),
    ([shape.SIZE_LIMIT], lambda skill, policy: shape.oversize(skill.tree, skill.file.body or "", policy)),
]
"""Each check with the rules that it fires, in the order of the report. A policy can set any rule here."""


def levels_for(profile: Profile, policy: Policy) -> dict[str, Level]:
    levels: dict[str, Level] = {
        rule.code: rule.under_spec if profile == "spec" and rule.under_spec else rule.severity
        for rules, _ in CHECKS
        for rule in rules
    }
    if policy.checked_hosts:
        levels |= dict.fromkeys(hosts.ERRORS_ON_A_HOST, "error")
    return {**levels, **policy.severities}


def judge_structure(skill: SkillContents, profile: Profile, policy: Policy) -> list[Finding]:
    levels = levels_for(profile, policy)
    checks = [check for rules, check in CHECKS if any(levels[rule.code] != "off" for rule in rules)]
    return list(_at_levels((one for check in checks for one in check(skill, policy)), levels, policy))


def judge_shared_files(
    tree: Tree, bundle: "Bundle", scan_findings: list[Finding], policy: Policy
) -> list[Finding]:
    """The files of a plugin that lie in none of its skills get the rules that protect any bundle."""
    from burden.skill.bundle import beneath

    if not bundle.is_plugin:
        return []
    folders = bundle.folders.values()
    found = [*scan_findings, *shape.unportable_paths(tree), *file_types.litter(tree)]
    found += shape.oversize(tree, "", policy)
    outside = [one for one in found if not beneath(folders, [one.path or ""])]
    searched = {"skills", *filter(None, map(posixpath.dirname, folders))}
    return list(_at_levels(outside, levels_for("release", policy), policy)) + [
        SKILL_UNLISTED.finding("This is not one of the plugin's skills.", path)
        for path in bundle.shared_files(tree)
        if posixpath.basename(path).lower() == SKILL_FILE.lower() and beneath(searched, [path])
    ]


def _at_levels(findings: Iterable[Finding], levels: Mapping[str, Level], policy: Policy) -> Iterator[Finding]:
    for finding in findings:
        level = levels[finding.code]
        if level == "off" or _is_ignored(finding.path, policy):
            continue
        is_mere_mention = finding.code == "REF-BROKEN" and finding.severity != "error"
        severity = finding.severity if is_mere_mention and level == "error" else level
        message, fix = secrets.redact(finding.message), secrets.redact(finding.fix)
        is_same = (severity, message, fix) == (finding.severity, finding.message, finding.fix)
        yield finding if is_same else finding._replace(severity=severity, message=message, fix=fix)


def _is_ignored(path: str | None, policy: Policy) -> bool:
    return any(matches(pattern, path or "") for pattern in policy.ignore)
