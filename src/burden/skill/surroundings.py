"""What is wrong among the skills of one check, rather than inside one of them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from burden.core.findings import Finding, Rule
from burden.skill import manifests, names
from burden.skill.policy import Level
from burden.skill.structure.secrets import redact

FILES_EXCLUDED = Rule(
    "FILES-EXCLUDED",
    "The skill's own suite keeps files from the check, yet whoever copies its folder gets them. "
    "Under a policy this is an error, since a skill cannot exempt itself.",
    "Move them out of the skill, or have the policy exempt this rule for the skill.",
    "warning",
)
RULES = (
    manifests.PLUGIN_INVALID,
    manifests.MARKETPLACE_INVALID,
    names.NAME_REPEATED,
    names.SKILL_MISNAMED,
    FILES_EXCLUDED,
)
FILE_NAMES = frozenset({*manifests.FILE_NAMES, *names.NEAR_NAMES})
"""In lower case: the files that the search for skills notes on its way."""


def check_surroundings(
    skills: Iterable[tuple[str, Path]],
    files: Sequence[Path],
    given: Sequence[Path],
    severities: Mapping[str, Level],
) -> list[Finding]:
    """`skills` are names and folders, and `severities` are the policy's."""
    findings, plugins = manifests.check_manifests(one for one in files if one.name in manifests.FILE_NAMES)
    findings += names.misnamed(one for one in files if one.name.lower() in names.NEAR_NAMES)
    findings += names.repeated(skills, plugins, given)
    return [
        one._replace(severity=level, message=redact(one.message))
        for one in findings
        if (level := severities.get(one.code, one.severity)) != "off"
    ]
