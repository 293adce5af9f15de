"""What a judgement returns, and all that a renderer needs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from burden.core.findings import Finding
from burden.core.status import Status
from burden.core.table import Case as Case
from burden.core.table import Table as Table

if TYPE_CHECKING:
    from burden.core.figures import Caveat, Figure

Drawn: TypeAlias = Iterable["Figure | Caveat"]


class Closing(NamedTuple):
    """The last thing in every rendering."""

    key: str
    """Its name in JSON."""
    title: str
    lines: Sequence[str]


class Addition(NamedTuple):
    """Text for the user to paste into their own document."""

    title: str
    markdown: str


class Figures:
    """Built only when they are read, so a format that draws nothing pays nothing."""

    def __init__(self, build: Callable[[], Drawn] = tuple) -> None:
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
    additions: Sequence[Addition] = ()
    """They follow the verdict in every rendering for people."""


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
