"""The table of a study's units."""

import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from burden.cohort.study.cells import list_in, unknown_columns
from burden.cohort.study.model import Unit, digest_of_checks
from burden.cohort.study.sealing import Sealer
from burden.core.csv_table import Columns, Row, csv_bytes, fold_name, read_header, read_table
from burden.core.digests import digest_bytes, digest_in
from burden.core.errors import InputError
from burden.core.files import read_text

_REQUIRED: Columns = {
    "id": ("unit", "unit id"),
    **dict.fromkeys(("author", "stratum", "base", "brief", "oracle", "requiredChecks"), ()),
}
_OPTIONAL: Columns = {"criteria": (), "reserve": ()}
_COLUMNS = (*_REQUIRED, *_OPTIONAL)
_DATED = "dated"
"""Apart from the others: it is written only if a unit has it, and an owner's `date` is no mistyping of it."""
_COMMIT = re.compile("[0-9a-f]{40}", re.IGNORECASE)


def units_bytes(units: Sequence[Unit]) -> bytes:
    rows = [
        (u.id, u.author, u.stratum, u.base, u.brief, u.oracle, u.required_checks, u.criteria, u.reserve)
        for u in units
    ]
    if not any(unit.dated for unit in units):
        return csv_bytes(_COLUMNS, rows)
    dated = [(*row, str(unit.dated or "")) for row, unit in zip(rows, units, strict=True)]
    return csv_bytes((*_COLUMNS, _DATED), dated)


def read_units(path: Path, sealer: Sealer) -> list[Unit]:
    return [_unit(row, sealer) for row in _rows(path)]


def read_cells(path: Path) -> list[dict[str, str]]:
    """As they are written, with the owner's own columns, for `table_bytes` to write again."""
    own = unknown_columns(path, read_header(path, _REQUIRED), _COLUMNS)
    own = [name for name in own if fold_name(name) not in map(fold_name, _REQUIRED["id"])]
    own = [_DATED if fold_name(name) == _DATED else name for name in own]
    rows = read_table(path, _REQUIRED, {**_OPTIONAL, **dict.fromkeys(own, ())})
    return [{name: row.cells.get(name, "") for name in (*_COLUMNS, *own)} for row in rows]


def table_bytes(rows: Sequence[dict[str, str]]) -> bytes:
    columns = list(dict.fromkeys([*_COLUMNS, *(name for row in rows for name in row)]))
    return csv_bytes(columns, [[row.get(name, "") for name in columns] for row in rows])


def _rows(path: Path) -> list[Row]:
    unknown_columns(path, read_header(path, _REQUIRED), _COLUMNS)
    return list(read_table(path, _REQUIRED, {**_OPTIONAL, _DATED: ()}))


def read_unit_ids(path: Path) -> list[str]:
    return [name for row in read_table(path, {"id": _REQUIRED["id"]}) if (name := row.text("id"))]


def _unit(row: Row, sealer: Sealer) -> Unit:
    for column in _REQUIRED:
        if row.text(column) is None:
            raise row.error(column, "The cell is empty. Fill it in.")
    criteria = row.whole_number_in("criteria")
    if criteria is not None and not 1 <= criteria <= 10**9:
        raise row.error("criteria", "Give the number of the oracle's hidden criteria, 1 or more.")
    return Unit(
        row.cells["id"],
        row.cells["author"],
        row.cells["stratum"],
        _digest(row, "base", sealer),
        _digest(row, "brief", sealer),
        _digest(row, "oracle", sealer),
        _checks(row, sealer),
        criteria or 1,
        bool(row.boolean("reserve")),
        _date(row),
    )


def _date(row: Row) -> date | None:
    text = row.text(_DATED)
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise row.error(_DATED, f"`{text}` is not a date. Write it as 2025-03-31.") from None


def _digest(row: Row, column: str, sealer: Sealer) -> str:
    text = row.cells[column]
    if digest := digest_in(text):
        return digest
    if column == "base" and _COMMIT.fullmatch(text):
        return digest_bytes(text.lower().encode())
    try:
        return sealer.seal(text)
    except InputError as error:
        commit = ", a full Git commit id" if column == "base" else ""
        raise row.error(
            column, f"{error.message} This cell takes a SHA-256 digest{commit} or a path."
        ) from None


def _checks(row: Row, sealer: Sealer) -> str:
    column = "requiredChecks"
    text = row.cells[column]
    if digest := digest_in(text):
        return digest
    path = sealer.find(text)
    # A mistyped path must not become the name of a check.
    if (path and path.is_file()) or re.fullmatch(r"[^;,\n]*\.txt", text):
        _digest(row, column, sealer)
        assert path is not None
        return digest_of_checks([line.strip() for line in read_text(path).splitlines() if line.strip()])
    if text.lower().startswith("sha256:"):
        raise row.error(column, f"`{text}` is not a whole digest, which has 64 hex digits.")
    return digest_of_checks(list(list_in(row, column)))
