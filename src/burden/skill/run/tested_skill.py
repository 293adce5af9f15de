"""The skill that is tried: its clean installed copy, and its suite."""

from typing import NamedTuple

from burden.capture.sandbox import Sandbox
from burden.core.tree import Tree
from burden.skill.evidence.gaps import blocked
from burden.skill.evidence.model import Gap, Layer
from burden.skill.suite.read import LoadedSuite


class Blocked(Exception):  # noqa: N818 - named for the status
    """Something that a run needs is missing, so it shows nothing either way."""

    def __init__(self, reason: str, fix: str = "") -> None:
        super().__init__(reason)
        self.fix = fix

    def gap(self, layer: Layer, name: str = "") -> Gap:
        return blocked(layer, f"`{name}`: {self}" if name else str(self), fix=self.fix)


class InPlugin(NamedTuple):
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
    plugin: InPlugin | None = None
