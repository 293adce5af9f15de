"""The files of a plugin that lie in none of its skills get the rules that protect any bundle."""

import posixpath

from burden.core.findings import Finding, Rule
from burden.core.tree import Tree
from burden.skill.bundle import Bundle, beneath
from burden.skill.layout import SKILL_FILE
from burden.skill.policy import Policy
from burden.skill.structure.contents import judge_contents
from burden.skill.structure.file_types import litter
from burden.skill.structure.judge import is_ignored
from burden.skill.structure.profiles import levels_for
from burden.skill.structure.secrets import redact
from burden.skill.structure.shape import oversize, unportable_paths

SKILL_UNLISTED = Rule(
    "SKILL-UNLISTED",
    "A host may load this skill, but the plugin does not list it, so nothing has tested it.",
    "Move it to skills/NAME/SKILL.md, add its folder to `skills` in the plugin's manifest, or exclude it.",
)


def judge_shared_files(tree: Tree, bundle: Bundle, policy: Policy) -> list[Finding]:
    if not bundle.is_plugin:
        return []
    folders, levels = bundle.folders.values(), levels_for("release", policy)
    shared = [path for path in tree.files if not beneath(folders, [path])]
    found = [finding for path in shared for finding in judge_contents(tree, path)]
    found += [*unportable_paths(tree), *litter(tree), *oversize(tree, "", policy)]
    findings = [
        one._replace(severity=level, message=redact(one.message))
        for one in found
        if (level := levels[one.code]) != "off"
        and not is_ignored(one.path, policy)
        and not beneath(folders, [one.path or ""])
    ]
    searched = {"skills", *filter(None, map(posixpath.dirname, folders))}
    return findings + [
        SKILL_UNLISTED.finding("This is not one of the plugin's skills.", path)
        for path in shared
        if posixpath.basename(path).lower() == SKILL_FILE.lower() and beneath(searched, [path])
    ]
