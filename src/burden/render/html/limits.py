"""How much a page holds. Whatever is cut, the page says so."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from burden.core.events import Event
from burden.core.figures import Cell, Chain, Grid, GridRow, Interval, Node, Pair
from burden.core.status import Status

T = TypeVar("T")

LINE = 2_000
ARTIFACT = 20_000
EVENT = 4_000
ALL_TRANSCRIPTS = 3_000_000
"""These four are in characters."""
FIGURES = 30
ROWS = 200
COLUMNS = 30
PAIRS = 20
NODES = 80
LINKS = 6
GROUPS = 100
PLACES = 20
EVENTS = 200
_MARKUP = 150
"""About what an event's tags add to its text."""


def keep(rows: Sequence[T], most: int) -> list[T]:
    return [row for _, row in numbered(rows, most)]


def numbered(rows: Sequence[T], most: int) -> list[tuple[int, T]]:
    """In their own order, from 1. Rows that show a problem are the last to go."""
    chosen = sorted(range(len(rows)), key=lambda index: not has_problem(rows[index]))[:most]
    return [(index + 1, rows[index]) for index in sorted(chosen)]


def has_problem(row: Any) -> bool:
    match row:
        case Status():
            return row is not Status.PASS
        case Cell() | Chain() | Interval():
            return has_problem(row.status)
        case GridRow():
            return has_problem(row.cells)
        case Pair():
            return has_problem(row.right.status)
        case Node():
            return bool(row.problem)
        case list() | tuple():
            return any(map(has_problem, row))
    return False


class Drawer(NamedTuple):
    id: str
    events: Sequence[Event] = ()
    left_out: int = 0
    """Events cut from the middle."""
    absent: str = ""
    """Why there are no events."""
    decisive: int | None = None
    """The order of the event at which it opens."""
    left_out_after: int = 0


class Run(NamedTuple):
    number: int
    cell: Cell
    drawer: Drawer | None


class Drawers:
    """The transcripts that a page's grids open, within one allowance for the whole page."""

    def __init__(self) -> None:
        self._room, self._count = ALL_TRANSCRIPTS, 0

    def rows(self, grid: Grid) -> list[tuple[GridRow, list[Run]]]:
        rows = [(row, numbered(row.cells, COLUMNS)) for row in keep(grid.rows, ROWS)]
        cells = {(at, number): cell for at, (_, kept) in enumerate(rows) for number, cell in kept}
        # Runs that went wrong are the first to get room. The rest leave some for those of later grids.
        order = sorted(cells, key=lambda key: not has_problem(cells[key]))
        drawers = {key: self._drawer(grid, cells[key]) for key in order if cells[key].transcript}
        return [
            (row, [Run(number, cell, drawers.get((at, number))) for number, cell in kept])
            for at, (row, kept) in enumerate(rows)
        ]

    def _drawer(self, grid: Grid, cell: Cell) -> Drawer:
        self._count += 1
        name = f"t{self._count}"
        if grid.transcripts is None:
            absent = "This report was made without a store. `burden skill gate` opens one."
            return Drawer(name, absent=absent)
        if self._room <= (0 if has_problem(cell) else ALL_TRANSCRIPTS // 4):
            return Drawer(name, absent="It was left out, to keep this page small. Look in `.burden/store`.")
        events = [event for event in grid.transcripts(cell.transcript) or () if event.kind != "unknown"]
        if not events:
            absent = "It is not in `.burden/store`. Make the report in the folder where the run was captured."
            return Drawer(name, absent=absent)
        left_out, half = max(0, len(events) - EVENTS), EVENTS // 2
        at = next((index for index, event in enumerate(events) if event.order == cell.event), None)
        # The second half is the end, unless that would lose the decisive event.
        after = max(0, len(events) - at - half // 2) if at is not None and half <= at < half + left_out else 0
        after = min(after, left_out)
        if left_out:
            events = [*events[:half], *events[half + left_out - after : len(events) - after]]
        self._room -= sum(min(len(event.text), EVENT) + _MARKUP for event in events)
        return Drawer(name, events, left_out - after, "", None if at is None else cell.event, after)
