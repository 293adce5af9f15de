"""The rows of a report: tables for people, and test cases for a CI."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from burden.core.status import Status, worst


class Case(NamedTuple):
    """A part of the verdict with a status of its own: a test case, in a CI's test view."""

    group: str
    name: str
    status: Status | Literal["ERROR"]
    message: str
    details: str = ""
    folder: str = ""
    """If given, the findings at or below it are the details."""


class Table(NamedTuple):
    """For people. A cell that is a `Status` is shown as one."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


def cases_in(tables: Sequence[Table]) -> list[Case]:
    """A row is a case if it opens with a name and a status, in either order."""
    cases: dict[tuple[str, str], Case] = {}
    for columns, rows in tables:
        for row in rows:
            if len(row) > 1 and isinstance(row[0], Status) != isinstance(row[1], Status):
                at = int(isinstance(row[0], Status))
                status = worst(cell for cell in row if isinstance(cell, Status))
                rest = [
                    f"{title}: {cell}" if title else cell
                    for index, (title, cell) in enumerate(zip(columns, row, strict=True))
                    if index != at and cell and title != "Status"
                ]
                # The first wins: several runs come side by side first, with each dimension's worst status.
                cases.setdefault((columns[at], row[at]), Case(columns[at], row[at], status, "; ".join(rest)))
    return list(cases.values())
