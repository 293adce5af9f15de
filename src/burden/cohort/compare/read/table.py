"""Tables with a row for each attempt: CSV, or JSON objects."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

from burden.cohort.compare.model import MEASURES, Attempt, Request, Source
from burden.cohort.study.cells import IGNORED
from burden.core.csv_table import Row, fold_name, parse_boolean, read_header, read_table
from burden.core.errors import InputError
from burden.core.files import read_text
from burden.core.findings import Finding
from burden.core.typed import suggest
from burden.core.written_numbers import unambiguous

# For each role, the names that mean it, and then those that are taken only when there is no better.
_COLUMN_NAMES = {
    "unit": (
        "unit unit_id task task_id task_name instance instance_id sample sample_id issue issue_id "
        "problem problem_id case case_id question_id",
        "id",
    ),
    "lane": ("lane arm variant condition treatment", "agent system", "model"),
    "success": ("success passed pass resolved solved correct", "result outcome reward score"),
    "time": (
        "time seconds secs minutes hours duration elapsed latency time_s time_sec time_seconds time_ms "
        "duration_s duration_sec duration_seconds duration_ms elapsed_s elapsed_seconds elapsed_time "
        "wall_time",
    ),
    "cost": ("cost cost_usd usd dollars total_cost",),
    "stratum": ("stratum",),
    "cluster": ("cluster",),
}
_VALID = "reward_valid"
_CLOCK = re.compile(r"(\d{1,6}):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_FOOTERS = ("total", "totals", "grandtotal", "average", "mean", "overall")
_LARGEST = 1e100
_written = lru_cache(1 << 16)(unambiguous)


def read_csv(path: Path, request: Request) -> Source:
    # The header is the first row that names a measure, and what else is needed.
    wanted = {role: _spellings(role, request) for role in _needed(request)}
    wanted["success"] = [name for role in MEASURES for name in _spellings(role, request)]
    try:
        header = read_header(path, wanted)
    except InputError as error:
        if error.code != "CSV-COLUMN-MISSING":
            raise
        header = _likeliest_header(path, wanted)
    if {"Named Scores", "Grader Reason"} <= set(header):
        message = "promptfoo's CSV scores a provider's error as 0. Give its JSON: --output results.json."
        raise InputError("CSV-INVALID", message, path)
    columns = _choose_columns(header, request, path)
    rows = read_table(path, dict.fromkeys(columns.values(), ()))
    attempts = _attempts(request.track(rows, "reading rows", read_text(path).count("\n")), columns)
    if attempts and fold_name((last := attempts[-1]).unit) in _FOOTERS:
        message = (
            f"The last row, `{last.unit}`, may be one that sums up the others. Remove it, or rename the unit."
        )
        raise InputError("CSV-INVALID", message, path, last.line)
    return Source(attempts, columns, list(_near_misses(header, columns, path)))


def read_objects(objects: Sequence[tuple[int, Any]], path: Path, request: Request) -> Source:
    """Each object comes with its line, or with its place in an array."""
    for number, value in objects:
        if not isinstance(value, dict):
            message = f"Row {number} is not a JSON object. Write one object for each attempt."
            raise InputError("DOCUMENT-INVALID", message, path)
    header = list({key: None for _, value in objects for key in value})
    columns = _choose_columns(header, request, path)
    rows = (
        Row(str(path), number, number, {name: _as_cell(value.get(name)) for name in columns.values()})
        for number, value in request.track(objects, "reading rows", len(objects))
    )
    return Source(_attempts(rows, columns), columns, list(_near_misses(header, columns, path)))


def _near_misses(header: list[str], columns: dict[str, str], path: Path) -> Iterator[Finding]:
    unread = {fold_name(name): name for name in header if name not in columns.values()}
    for role in (role for role in _COLUMN_NAMES if role not in columns and role != "unit"):
        near = (
            found
            for name in _COLUMN_NAMES[role][0].split()
            for found in get_close_matches(fold_name(name), unread, 1, 0.85)
        )
        if found := next(near, None):
            fix = f"If it is the {role}, name it with --{role}."
            yield IGNORED.finding(f"`{unread[found]}` was not read.", str(path), fix=fix)


def _as_cell(value: Any) -> str:
    if value is None:
        return ""
    return _written(value) if isinstance(value, float) else str(value).strip()


def _needed(request: Request) -> list[str]:
    return ["unit"] * (not request.unpaired) + ["lane"] * (len(request.paths) == 1)


def _spellings(role: str, request: Request) -> list[str]:
    return [request.columns[role]] if role in request.columns else " ".join(_COLUMN_NAMES[role]).split()


def _likeliest_header(path: Path, wanted: dict[str, list[str]]) -> list[str]:
    """So that the message can say which column is missing, and which there are."""
    try:
        return read_header(path, {"unit": [name for names in wanted.values() for name in names]})
    except InputError:
        return []


def _choose_columns(header: list[str], request: Request, path: Path) -> dict[str, str]:
    header = [name for name in header if name]
    listed = f" The columns are: {', '.join(header)}." if header else ""
    columns = {}
    for role, name in request.columns.items():
        found = [cell for cell in header if fold_name(cell) == fold_name(name)]
        if not found:
            hint = suggest(name, header) if header else "Start the table with a row of column names."
            raise InputError("CSV-COLUMN-MISSING", f"No column is named `{name}` (--{role}). {hint}", path)
        columns[role] = name if name in found else found[0]
    free = [name for name in header if name not in columns.values()]
    for role in _COLUMN_NAMES:
        if role not in columns and (obvious := _column_for(role, free, path)):
            columns[role] = obvious
    if valid := [name for name in free if fold_name(name) == fold_name(_VALID)]:
        columns[_VALID] = valid[0]
    for role in _needed(request):
        if role not in columns:
            message = f"No column is plainly the {role}. Name it with --{role}.{listed}"
            raise InputError("CSV-COLUMN-MISSING", message, path)
    if columns.keys().isdisjoint(MEASURES):
        message = f"No column is plainly a result. Name one with --success, --time or --cost.{listed}"
        raise InputError("CSV-COLUMN-MISSING", message, path)
    return columns


def _column_for(role: str, header: list[str], path: Path) -> str | None:
    for names in _COLUMN_NAMES[role]:
        spellings = set(map(fold_name, names.split()))
        found = [name for name in header if fold_name(name) in spellings]
        if len(found) > 1:
            message = f"Both `{found[0]}` and `{found[1]}` could be the {role}. Pick one with --{role}."
            raise InputError("CSV-INVALID", message, path)
        if found:
            return found[0]
    return None


def _attempts(rows: Iterable[Row], columns: dict[str, str]) -> list[Attempt]:
    success, time, cost = (
        _remembering(read, columns.get(role))
        for role, read in (("success", _success), ("time", _time), ("cost", _amount))
    )
    return [
        Attempt(
            _label(row, columns, "unit") or f"{row.path} row {row.number}",
            row.path,
            row.line,
            _label(row, columns, "lane"),
            success(row),
            time(row),
            cost(row),
            row.text(columns["stratum"]) if "stratum" in columns else None,
            _label(row, columns, "cluster"),
        ).left_out(_fault(row, columns))
        for row in rows
    ]


def _remembering(
    read: Callable[[Row, str], float | None], column: str | None
) -> Callable[[Row], float | None]:
    """Within a column, one text has one value, and a large table has few texts."""
    known: dict[str | None, float | None] = {}

    def value(row: Row) -> float | None:
        if column is None:
            return None
        text = row.cells.get(column)
        if text not in known:
            known[text] = read(row, column)
        return known[text]

    return value


def _fault(row: Row, columns: dict[str, str]) -> str | None:
    return f"`{_VALID}` is false" if _VALID in columns and row.boolean(columns[_VALID]) is False else None


def _label(row: Row, columns: dict[str, str], role: str) -> str | None:
    if role not in columns:
        return None
    text = row.text(columns[role])
    if text is None:
        raise row.error(columns[role], f"The {role} is empty. Fill it in, or remove the row.")
    return text


def _success(row: Row, column: str) -> float | None:
    text = row.text(column)
    if text is None:
        return None
    if (passed := parse_boolean(text)) is not None:
        return float(passed)
    share = row.number_in(column) if any(map(str.isdigit, text)) else None
    if share is None or not 0 <= share <= 1:
        message = f"`{text}` is neither true nor false. Write TRUE, FALSE or a score from 0 to 1."
        raise row.error(column, message)
    return share


def _time(row: Row, column: str) -> float | None:
    if clock := _CLOCK.fullmatch(row.text(column) or ""):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
    return _amount(row, column)


def _amount(row: Row, column: str) -> float | None:
    value = row.number_in(column)
    if value is not None and not 0 <= value <= _LARGEST:
        message = f"`{row.text(column)}` cannot be a time or a cost. Leave the cell empty if it is unknown."
        raise row.error(column, message)
    return value
