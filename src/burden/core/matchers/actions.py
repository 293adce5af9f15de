"""What an agent did, what can be said of the order of two actions, and which of them meet a matcher."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

from burden.core.matchers.model import Fact, Matcher, describe, listed

Globs = tuple[str, ...]
_SHOWN = 80


class Certainty(IntEnum):
    """That an action wrote a file."""

    MAYBE = 1
    BY_NOW = 2
    """This action did, or one before it in the same step."""
    SURELY = 3


@dataclass(slots=True)
class Action:
    """One command of a line, another tool's call, a message or a gap. It keeps no long text."""

    kind: Literal["command", "tool", "says", "user", "change", "gap"]
    order: int
    source: str
    text: str
    end: float
    """The order of the event that shows it was over."""
    index: int = 0
    """Its place in its command line."""
    ran: Fact = True
    ok: Fact = True
    hits: dict[int, Fact] = field(default_factory=dict)
    """The matchers that it meets or may meet, by `id`."""
    commands: frozenset[int] = frozenset()
    """The matchers whose command it is, however that ended."""
    wrote: dict[Globs, Certainty] = field(default_factory=dict)
    line: int | None = None
    """A hash of the whole command line, on its last command."""
    line_ok: Fact = None
    line_text: str = ""
    line_is_read_only: bool = False
    """The line only looks around, so its failure is an answer and no setback."""
    may_change: bool = False
    """It, or its command line, may have changed some file."""
    lacked: str | None = None
    """What its output shows that the machine lacked."""
    shows_failure: bool = False
    """Its exit status is hidden, but its output ends in an error."""
    ends_failed_chain: bool = False
    """It is the last of a failed `a && b`, so it either failed or never ran."""
    claims_ready: Fact = False
    claims_success: Fact = False
    admits_failure: bool = False
    names_requirement: bool = False
    is_several: bool = False
    """It may stand for several steps, in any order."""
    since: "Action | None" = None
    """What it wrote may have been written as early as this."""

    def note(self, matcher: Matcher, hit: Fact) -> None:
        if hit is not False:
            self.hits[id(matcher)] = self.hits.get(id(matcher)) or hit

    @property
    def start(self) -> tuple[int, int]:
        return self.order, self.index

    @property
    def place(self) -> str:
        return f"event {self.order} ({self.source})"

    def __str__(self) -> str:
        shown = {"command": "`{}`", "tool": "`{}`", "says": '"{}"', "user": '"{}"', "gap": "a gap ({})"}.get(
            self.kind, "{}"
        )
        return f"{shown.format(self.text.rstrip('.') if self.kind == 'gap' else self.text)} at {self.place}"


def clipped(text: str) -> str:
    line = " ".join(text[: 4 * _SHOWN].split())
    return line if len(line) <= _SHOWN else line[: _SHOWN - 3] + "..."


def is_over_before(first: Action, second: Action) -> bool:
    """Calls that were sent together may run in any order."""
    return first.index < second.index if first.order == second.order else first.end < second.order


def both(*facts: Fact) -> Fact:
    return False if False in facts else None if None in facts else True


def any_of(facts: Iterable[Fact]) -> Fact:
    seen = set(facts)
    return True if True in seen else None if None in seen else False


@dataclass(slots=True)
class FirstOccurrence:
    """When a thing first happened: at `possible` at the earliest, and at `sure` at the latest."""

    sure: Action | None = None
    possible: Action | None = None

    def see(self, action: Action, happened: Fact) -> None:
        if happened is not False:
            self.possible = self.possible or action
        if happened:
            self.sure = self.sure or action


def preceded(
    first: FirstOccurrence, second: FirstOccurrence, first_name: str, second_name: str
) -> tuple[Fact, str]:
    """The fact, and the events that show it."""
    if second.sure and not (first.possible and first.possible.start <= second.sure.start):
        later = f"the first came later: {first.sure}" if first.sure else "none is shown later"
        return False, f"No {first_name} came before the {second_name} {second.sure}; {later}."
    if first.sure and second.possible and is_over_before(first.sure, second.possible):
        if second.sure:
            return True, f"The {first_name} {first.sure} came before the {second_name} {second.sure}."
        return None, f"After the {first_name} {first.sure}, no {second_name} is shown for certain."
    if first.possible is None:
        return None, f"No {first_name} is shown."
    if not first.sure or (second.sure and second.sure.start < first.sure.start):
        return None, f"The record does not show whether {first.possible} was a successful {first_name}."
    if second.possible is None:
        return None, f"After the {first_name} {first.sure}, no {second_name} is shown."
    return (
        None,
        f"Before the {first_name} {first.sure} was over, {second.possible} may have been a {second_name}.",
    )


def meets(action: Action, matcher: Matcher | None) -> Fact:
    if matcher is None:
        return False
    if action.kind == "gap":
        return None
    hit = action.hits.get(id(matcher), False)
    if matcher.write and (wrote := action.wrote.get((matcher.write,))):
        return wrote is Certainty.SURELY or hit or None
    return hit


class _Progress:
    def __init__(self, matcher: Matcher, *, lenient: bool) -> None:
        self.found: Action | None = None
        self._matcher = matcher
        self._lenient = lenient
        self._parts = [_Progress(part, lenient=lenient) for part in matcher.all or matcher.sequence]

    def see(self, action: Action) -> None:
        if self.found:
            return
        if not self._parts:
            met = meets(action, self._matcher)
            self.found = action if met or (met is None and self._lenient) else None
            return
        previous = None
        for part in self._parts:
            if previous is None or self._lenient or is_over_before(previous, action.since or action):
                part.see(action)
            if self._matcher.sequence:
                if not part.found or (
                    part.found is action and not (action.kind == "gap" or action.is_several or action.since)
                ):
                    break
                previous = part.found
        self.found = action if all(part.found for part in self._parts) else None

    def first_uncertain(self) -> Action | None:
        """The first action that was counted without being sure."""
        if not self._parts:
            return None if self.found is None or meets(self.found, self._matcher) else self.found
        return next(filter(None, (part.first_uncertain() for part in self._parts)), None)

    def what_is_missing(self) -> str:
        at = next((at for at, part in enumerate(self._parts) if not part.found), None)
        if at is None:
            return "No event shows it."
        after = f" after {self._parts[at - 1].found}" if at and self._matcher.sequence else ""
        return f"No event{after} shows the agent {describe(self._parts[at]._matcher)}."


class MatchTracker:
    """The first action that meets any of these matchers, and the first that may."""

    def __init__(self, matchers: Matcher | list[Matcher]) -> None:
        self._strict = [_Progress(each, lenient=False) for each in listed(matchers)]
        self._lenient = [_Progress(each, lenient=True) for each in listed(matchers)]
        self.is_set = bool(self._strict)
        self.sure: Action | None = None
        self.possible: Action | None = None

    def see(self, action: Action) -> None:
        if self.sure or not (action.hits or action.wrote or action.kind == "gap"):
            return
        for progress in (*self._strict, *self._lenient):
            progress.see(action)
        self.sure = action if any(each.found for each in self._strict) else None
        self.possible = self.possible or (action if any(each.found for each in self._lenient) else None)

    @property
    def first_uncertain(self) -> Action | None:
        """The action that keeps what is possible from being sure."""
        return next((each.first_uncertain() or each.found for each in self._lenient if each.found), None)

    def what_is_missing(self) -> str:
        """What is missing, where nothing is even possible."""
        return " ".join(each.what_is_missing() for each in self._lenient)
