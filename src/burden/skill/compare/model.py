"""What a comparison is judged from."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from burden.core.findings import Finding
from burden.core.status import Status

MARGIN = 0.15
"""The default: how far a rate may have fallen in a version that is called no worse."""
MOST_MARGIN = 0.3

Kind = Literal["success", "recall", "nearMisses"]
"""A task, a prompt that should pick the skill, or one that should not."""


class Run(NamedTuple):
    passed: bool | None
    """None if the trial did not complete, or an assertion is undecided."""
    transcript: str = ""
    note: str = ""
    """What went wrong."""
    tokens: int = 0
    seconds: float = 0.0


class Case(NamedTuple):
    kind: Kind
    id: str
    old: Sequence[Run]
    new: Sequence[Run]
    """As many as `old`: the planned runs, then those of a second look."""
    none: Sequence[Run] = ()
    """Of a task, without the skill."""
    group: str = ""
    """The skill of a plugin, and the host among several. Each group is judged by itself."""
    prompt: str = ""


class Script(NamedTuple):
    """A script check of the suite. None where it could not be run."""

    id: str
    old: bool | None
    new: bool | None
    note: str = ""


class Gap(NamedTuple):
    """Why the versions cannot be called no worse, whatever the runs show."""

    status: Status
    finding: Finding


class Evidence(NamedTuple):
    cases: Sequence[Case] = ()
    runs: int = 0
    """Planned, for each case and arm."""
    scripts: Sequence[Script] = ()
    gaps: Sequence[Gap] = ()
    fixture: bool = False
    """A script stood in for the model or the judge."""
    identical: bool = False
    """An agent is given the same files by both versions."""


class Subject(NamedTuple):
    """What was compared, and on what. It decides nothing."""

    old: str
    new: str
    changed: Sequence[str]
    suite: str
    suite_changes: Sequence[str] = ()
    same_routing: bool = False
    """The routing trials are the same for both versions, so none was run."""
    hosts: Sequence[dict[str, Any]] = ()
    judges: Sequence[str] = ()
    warnings: Sequence[Finding] = ()
