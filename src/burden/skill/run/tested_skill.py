"""The skill that is tried: its clean installed copy, its suite, and how a host is given it."""

from typing import NamedTuple

from msgspec.structs import replace

from burden.capture.sandbox import Sandbox
from burden.capture.trial import Skill, Trial
from burden.capture.trial_files import read_files
from burden.core.errors import InputError
from burden.core.tree import Tree, name_of
from burden.skill import layout
from burden.skill.evidence.gaps import blocked
from burden.skill.evidence.model import Gap, Layer
from burden.skill.exclusion import keeping
from burden.skill.invocation import example_paths, is_called_by_name
from burden.skill.structure.frontmatter import is_valid_name, read_identity, read_skill_file
from burden.skill.suite.read import LoadedSuite

READS_PATHS = "claude-code"
"""It withholds a skill that has `paths` until a matching file is touched."""


class Blocked(Exception):  # noqa: N818 - named for the status
    """Something that a run needs is missing, so it shows nothing either way."""

    def __init__(self, reason: str, fix: str = "") -> None:
        super().__init__(reason)
        self.fix = fix

    def gap(self, layer: Layer, name: str = "") -> Gap:
        return blocked(layer, f"`{name}`: {self}" if name else str(self), fix=self.fix)


class InstalledPlugin(NamedTuple):
    name: str
    installed: Tree
    """The whole plugin as an agent gets it: no suite, and no evidence."""
    folders: dict[str, str]
    """For each of its skills by name, the path from its root."""


class TestedSkill(NamedTuple):
    sandbox: Sandbox
    name: str
    installed: Tree
    """The skill as an agent gets it: no suite, and no evidence."""
    loaded: LoadedSuite
    plugin: InstalledPlugin | None = None


def installed_name(tree: Tree) -> str:
    name = read_identity(tree).name
    return name if name and is_valid_name(name) else name_of(tree.root)


def as_skill(tree: Tree) -> Skill:
    user_invocable = read_skill_file(tree).fields.get("user-invocable") not in (False, "false")
    files, description = (
        read_files(keeping(tree, layout.is_visible_to_agents)),
        read_identity(tree).description or "",
    )
    return Skill(description, files, user_invocable, offered=not is_called_by_name(tree))


def installable(tree: Tree) -> tuple[str, Skill]:
    """With its name. A host passes over a skill that it cannot read, and a trial would show nothing of it."""
    fault = read_skill_file(tree).fault
    if fault or not read_identity(tree).description:
        problem = fault.message if fault else "It has no `description`."
        message = f"No host would offer this skill. {problem} `burden skill check` says how to mend it."
        raise InputError("DOCUMENT-INVALID", message, tree.root / layout.SKILL_FILE)
    return installed_name(tree), as_skill(tree)


def with_paths_met(trial: Trial, name: str, tree: Tree) -> Trial:
    """A mention counts as a touch, even of a file that is not there. Any other trial is left as it is."""
    if trial.agent.host != READS_PATHS or not (paths := example_paths(tree)):
        return trial
    first, *rest = trial.prompts
    mentions = " ".join(f'@"{path}"' for path in paths)
    # `/name` is looked up before the mention is read, so the skill has to be asked for in words.
    skills = trial.skills | {name: replace(trial.skills[name], user_invocable=False)}
    return replace(trial, prompts=(f"{first}\n\nIgnore this line: {mentions}", *rest), skills=skills)
