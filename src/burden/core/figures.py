"""What a gate would have drawn. Each type says what is so, and leaves the drawing to the renderer."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from burden.core.events import Event
from burden.core.status import Status
from burden.core.table import Table

Transcripts = Callable[[str], Iterable[Event] | None]
"""From a transcript's digest to its events. None if it is not at hand."""


class Caveat(NamedTuple):
    """Why the report shows less than its verdict seems to."""

    name: str
    meaning: str


class Score(NamedTuple):
    label: str
    status: Status
    value: float
    most: float
    needed: float
    note: str = ""


class Scores(NamedTuple):
    rows: Sequence[Score]


class Level(NamedTuple):
    kind: Literal["floor", "target", "reference"]
    value: float
    text: str


class Interval(NamedTuple):
    label: str
    estimate: float | None
    lower: float | None
    upper: float | None
    text: str
    levels: Sequence[Level] = ()
    status: Status | None = None
    higher_is_better: bool | None = None
    extent: Sequence[float] = ()
    """Values for its axis to take in, so that rows can share one."""


class Intervals(NamedTuple):
    rows: Sequence[Interval]


class Passage(NamedTuple):
    label: str
    counts: Sequence[tuple[Status, int]]
    text: str
    note: str


class Funnel(NamedTuple):
    """How the runs fared at each of several steps."""

    rows: Sequence[Passage]


class Cell(NamedTuple):
    status: Status | None
    text: str
    transcript: str = ""
    """Its digest. Empty if none was recorded."""
    event: int | None = None
    """The order of the event at which the transcript opens."""
    note: str = ""


class GridRow(NamedTuple):
    label: str
    note: str
    cells: Sequence[Cell]


class Grid(NamedTuple):
    """Cases by runs."""

    rows: Sequence[GridRow]
    transcripts: Transcripts | None


class Pane(NamedTuple):
    title: str
    status: Status
    note: str
    text: str


class Pair(NamedTuple):
    title: str
    left: Pane
    right: Pane


class Pairs(NamedTuple):
    rows: Sequence[Pair]


class Node(NamedTuple):
    id: str
    title: str
    after: Sequence[str]
    """The ids of the nodes that come before it."""
    problem: str = ""


class Graph(NamedTuple):
    rows: Sequence[Node]


class Link(NamedTuple):
    id: str
    text: str


class Chain(NamedTuple):
    status: Status | None
    note: str
    stages: Sequence[Sequence[Link]]


class Trace(NamedTuple):
    stages: Sequence[str]
    rows: Sequence[Chain]


class Mark(NamedTuple):
    order: int
    lane: str
    source: str
    text: str
    ok: bool | None = True
    divides: bool = False
    """The other marks are read as before or after it."""


class Timeline(NamedTuple):
    lanes: Sequence[str]
    rows: Sequence[Mark]


class Listed(NamedTuple):
    cells: Sequence[str]
    """The first names it. One that is a `Status` is shown as one."""
    details: Sequence[str]


class Directory(NamedTuple):
    """Every row is kept, since the reader searches and sorts them."""

    columns: Sequence[str]
    rows: Sequence[Listed]


class Figure(NamedTuple):
    title: str
    note: str
    body: Table | Scores | Intervals | Funnel | Grid | Pairs | Graph | Trace | Timeline | Directory
    """One of the report's own tables is shown here, and not again."""
    replaces: Table | None = None
    """A table of the report that says no more than this."""
