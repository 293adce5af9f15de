"""What a judgement returns, and all that a renderer needs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from burden.core.findings import Finding
from burden.core.status import Status

if TYPE_CHECKING:
    from burden.core.figures import Caveat, Figure


class Case(NamedTuple):
    """A part of the verdict with a status of its own: a test case, in a CI's test view."""

    group: str
    name: str
    status: Status
    message: str
    folder: str | None = None
    """The findings at or below it explain this case."""


class Table(NamedTuple):
    """For people. A cell that is a `Status` is shown as one."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


class Closing(NamedTuple):
    """The last thing in every rendering."""

    key: str
    """Its name in JSON."""
    title: str
    lines: Sequence[str]


class Figures:
    """Built only when they are read, so a format that draws nothing pays nothing."""

    def __init__(self, build: Callable[[], Iterable["Figure | Caveat"]] = tuple) -> None:
        self._build = build

    def __iter__(self) -> Iterator["Figure | Caveat"]:
        return iter(self._build())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Figures) and list(self) == list(other)


class Report(NamedTuple):
    gate: str
    status: Status
    headline: str
    findings: Sequence[Finding]
    data: Mapping[str, Any]
    """The gate's own keys of the JSON report, as plain JSON values."""
    tables: Sequence[Table] = ()
    next_command: Sequence[str] = ()
    """The argument list of the command to run next."""
    grouped: bool = False
    """For people, findings with the same code and fix are one thing to do."""
    closing: Closing | None = None
    figures: Figures = Figures()
    cases: Sequence[Case] | None = None
    """None if they are the rows of its tables that have a status."""


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def to_do(groups: Sequence[Sequence[Finding]]) -> Table:
    return Table(("Places", "To do, in order"), [(f"{len(group):,}", group[0].fix) for group in groups])
