"""The one event type that every transcript is read into."""

from typing import Literal

from msgspec import Struct

SKILL_TOOLS = ("Skill", "skill", "activate_skill")
Role = Literal["system", "user", "assistant", "tool", "harness"]
Kind = Literal["message", "tool-call", "tool-result", "file-change", "gap", "unknown"]
"""A `gap` stands where steps are missing, and makes a transcript partial. An `unknown` is kept and
skipped."""


class Event(Struct, frozen=True, omit_defaults=True, rename="camel"):
    order: int
    """From 1, with no holes."""
    role: Role
    """`user` is only what a person typed. What a host put into a user's turn is `system`."""
    kind: Kind
    text: str
    source: str
    """Where it came from, such as `line 12` or `request 3`."""
    call_id: str = ""
    """Joins a tool's result to its call."""
    tool: str = ""
    command: str | None = None
    """The shell command that a call runs."""
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    """The files that a call's own arguments say it changes, or that a `file-change` saw changed."""
    ok: bool | None = None
    """Whether a call succeeded, on its result. None where the record does not show it."""
    undoes: int | None = None
    """On the gap of a rewind, the first of the events that were taken back."""


class Started(Struct, frozen=True, rename="camel"):
    argv: tuple[str, ...]
    ok: bool | None
    is_agent: bool
    """It is the agent's own process."""


class Traced(Struct, frozen=True):
    """What the system saw an agent do, whether or not its model asked for it."""

    started: list[Started]
    read: list[str]
    """The workspace's files that it opened by itself, not through a program that it started."""
