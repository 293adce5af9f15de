"""Reading a user's file of receipts: JSON Lines, or a table."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import UTC, date, datetime, time, tzinfo
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from msgspec import inspect

from burden.cohort.ledger.admission import Admission, RefusedError
from burden.cohort.ledger.aliases import Unblinder
from burden.cohort.ledger.receipts import UNCORRECTABLE, Receipt
from burden.cohort.study.cells import IGNORED, list_in, unknown_columns
from burden.core.csv_table import Columns, Row, fold_name, read_header, read_table, read_titles
from burden.core.digests import DIGEST_PATTERN, digest_in
from burden.core.errors import InputError
from burden.core.findings import Finding, Rule
from burden.core.json_lines import read_lines
from burden.core.typed import explain_mismatch, suggest

TITLE_SKIPPED = Rule(
    "TITLE-SKIPPED",
    "A line above a table's header was taken for a title, and was not recorded.",
    "If it is a receipt, move it under the header and record the file again.",
    "warning",
)

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")
_KEY_COLUMNS = ("unit", "kind", "lookedFor", "prerequisite", "metric", "alias")
"""Every table of receipts has one of these columns, which shows its header."""
_TIME = re.compile(
    r"(\d{1,4})([-/.])(\d\d?)\2(\d{1,4})(?:T|,?\s+)(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?)"
    r"\s*(?:([AP])M)?\s*(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)
_TIME_FIX = "Write it as 2031-01-31T14:30:00Z, or with an offset such as +01:00."
WORKSHEET_COLUMNS = frozenset(("order", "inputs", "configuration", "oracle"))
"""A copy of the worksheet carries these on rows of any kind."""


class Kind(NamedTuple):
    name: str
    struct: type[Receipt]
    fields: dict[str, inspect.Type]
    required: frozenset[str]


def _kind(struct: type[Receipt]) -> Kind:
    info = inspect.type_info(struct)
    assert isinstance(info, inspect.StructType)
    fields = {
        field.encode_name: field.type.types[0] if isinstance(field.type, inspect.UnionType) else field.type
        for field in info.fields
    }
    return Kind(str(info.tag), struct, fields, frozenset(f.encode_name for f in info.fields if f.required))


KINDS = {kind.name: kind for kind in map(_kind, get_args(Receipt))}
COLUMNS = sorted({"kind", *WORKSHEET_COLUMNS, *(name for kind in KINDS.values() for name in kind.fields)})


def read_receipts(
    path: Path, admission: Admission, kind: str | None, zone: str | None, unblinder: Unblinder
) -> tuple[list[Receipt], list[Finding]]:
    """All of the file's receipts, or an error that names the first bad one."""
    if path.suffix.lower() in _WORKBOOK_SUFFIXES:
        raise InputError("FILE-UNUSABLE", "This is a workbook. Save the sheet as CSV, in UTF-8.", path)
    try:
        reader = _Reader(admission, kind_named(kind) if kind else None, zone_named(zone) if zone else None)
    except RefusedError as refused:
        raise InputError("USAGE", refused.message) from None
    is_table = path.suffix.lower() in _TABLE_SUFFIXES
    receipts, findings = reader.table(path, unblinder) if is_table else reader.lines(path)
    if not receipts and not unblinder.untouched:
        raise InputError("DOCUMENT-INVALID", "This file holds no receipts. Check the path.", path)
    return receipts, findings


class _Reader:
    def __init__(self, admission: Admission, kind: Kind | None, zone: tzinfo | None) -> None:
        self._admission = admission
        self._given_kind = kind
        self._zone = zone

    def table(self, path: Path, unblinder: Unblinder) -> tuple[list[Receipt], list[Finding]]:
        key_column, header = _header(path)
        is_blind = "alias" in key_column
        columns = [*COLUMNS, "alias", "claim"] if is_blind else COLUMNS
        ignored = unknown_columns(path, header, columns)
        present = [name for name in columns if fold_name(name) in map(fold_name, header)]
        inferred = cache(lambda: _blind_kind(present) if is_blind else infer_kind(present))
        receipts = []
        for row in read_table(path, key_column, dict.fromkeys(present, ())):
            try:
                kind = self._kind(row.text("kind"), inferred)
                if filled := unblinder.resolve(row, is_claim=kind.name == "claim") if is_blind else row:
                    receipts.append(self._admit(row_value(filled, kind), kind, f"row {row.number}"))
            except RefusedError as refused:
                if refused.field:
                    raise row.error(refused.field, refused.message) from None
                message = f"Row {row.number}: {refused.message}"
                raise InputError("CSV-INVALID", message, path, row.line) from None
        findings = [IGNORED.finding(f"`{name}` was not recorded.", str(path)) for name in ignored]
        for line, title in read_titles(path, key_column):
            findings.append(TITLE_SKIPPED.finding(f"`{title}` was taken for a title.", str(path), line))
        return receipts, findings

    def lines(self, path: Path) -> tuple[list[Receipt], list[Finding]]:
        receipts = []
        for number, value in read_lines(path):
            try:
                receipts.append(self._line(value, number))
            except RefusedError as refused:
                key = f", key `{refused.field}`" if refused.field else ""
                message = f"Line {number}{key}: {refused.message}"
                raise InputError("DOCUMENT-INVALID", message, path, number) from None
        return receipts, []

    def _line(self, value: Any, number: int) -> Receipt:
        if not isinstance(value, dict):
            raise RefusedError("", "Put one receipt, a JSON object, on each line.")
        # Data frames write null for what is missing, and then 12.0 for 12 in the rest of that column.
        fields = {
            key: int(item) if isinstance(item, float) and item.is_integer() and abs(item) < 2**53 else item
            for key, item in value.items()
            if item is not None
        }
        kind = self._kind(str(fields.pop("kind", "")), lambda: infer_kind(fields))
        return self._admit(fields, kind, f"line {number}")

    def _kind(self, stated: str | None, inferred: Callable[[], Kind]) -> Kind:
        kind = kind_named(stated) if stated else self._given_kind or inferred()
        if self._given_kind and kind is not self._given_kind:
            raise RefusedError("kind", f"It says `{stated}`, and --kind says `{self._given_kind.name}`.")
        return kind

    def _admit(self, fields: dict[str, Any], kind: Kind, place: str) -> Receipt:
        if "at" in fields:
            fields["at"] = read_time(str(fields["at"]), self._zone)
        if "corrects" in fields:
            fields["corrects"] = self._admission.full_id(str(fields["corrects"]))
        try:
            receipt = msgspec.convert(fields, kind.struct)
        except msgspec.ValidationError as error:
            raise _mismatch(error, kind) from None
        self._admission.admit(receipt, place)
        return receipt


def _blind_kind(columns: list[str]) -> Kind:
    return KINDS["claim" if "verdict" in columns else "review"]


def _header(path: Path) -> tuple[Columns, list[str]]:
    for name in _KEY_COLUMNS:
        try:
            return {name: ()}, read_header(path, {name: ()})
        except InputError as error:
            if error.code != "CSV-COLUMN-MISSING":
                raise
    message = "No header row names `unit` or `kind`. `burden schema cohort-receipt` has each kind's columns."
    raise InputError("CSV-COLUMN-MISSING", message, path)


def _mismatch(error: msgspec.ValidationError, kind: Kind) -> RefusedError:
    if missing := re.fullmatch(r"Object missing required field `(\w+)`", str(error)):
        return RefusedError(missing[1], f"The kind `{kind.name}` needs this, and it is missing. Fill it in.")
    steps, message = explain_mismatch(error, kind.struct)
    if DIGEST_PATTERN in message:
        message = "Expected a digest: `sha256:` and 64 hex digits. lanes.csv has those of each lane."
    elif message == "Expected `float` <= 1.0.":
        message = "A score is from 0 to 1. Write 0.9, or in a table 90%."
    return RefusedError(str(steps[0]) if steps else "", message)


def kind_named(name: str) -> Kind:
    if fold_name(name) not in KINDS:
        raise RefusedError("kind", f"`{name}` is not a kind of receipt. {suggest(name, list(KINDS))}")
    return KINDS[fold_name(name)]


def infer_kind(names: Collection[str]) -> Kind:
    distinctive = set(COLUMNS).intersection(names) - WORKSHEET_COLUMNS - {"kind", "lane"}
    fitting = [kind for kind in KINDS.values() if distinctive <= kind.fields.keys()]
    complete = [kind for kind in fitting if kind.required.issubset(names)] or fitting
    # A receipt that can never be corrected is not written on a guess.
    if len(complete) == 1 and complete[0].struct not in UNCORRECTABLE:
        return complete[0]
    choices = ", ".join(kind.name for kind in fitting or KINDS.values())
    raise RefusedError("kind", f"Say what kind of receipt this is, in `kind` or with --kind: {choices}.")


def row_value(row: Row, kind: Kind) -> dict[str, Any]:
    value = {}
    for column, text in row.cells.items():
        if not text or column == "kind":
            continue
        if column in kind.fields:
            value[column] = _cell(row, column, kind.fields[column])
        elif column not in WORKSHEET_COLUMNS and (column, fold_name(text)) != ("lane", "candidate"):
            raise row.error(
                column, f"The kind `{kind.name}` has no `{column}`. Empty the cell, or use `note`."
            )
    return value


def _cell(row: Row, column: str, wanted: inspect.Type) -> Any:
    text = row.cells[column]
    if isinstance(wanted, inspect.BoolType):
        return row.boolean(column)
    if isinstance(wanted, inspect.IntType):
        return row.whole_number_in(column)
    if isinstance(wanted, inspect.FloatType):
        return _share(row, column) if wanted.le == 1 or column == "value" else row.number_in(column)
    if isinstance(wanted, inspect.ListType):
        return [_choice(name, wanted.item_type) for name in list_in(row, column)]
    if isinstance(wanted, inspect.StrType) and DIGEST_PATTERN in (wanted.pattern or ""):
        return digest_in(text) or text
    return _choice(text, wanted)


def _choice(text: str, wanted: inspect.Type) -> Any:
    """`Timed out` is `timed-out`."""
    choices = wanted.values if isinstance(wanted, inspect.LiteralType) else ()
    return next((choice for choice in choices if fold_name(str(choice)) == fold_name(text)), text)


def _share(row: Row, column: str) -> float | None:
    text = row.cells[column]
    if text == "%" or not text.endswith("%"):
        return row.number_in(column)
    percent = row._replace(cells={column: text[:-1].strip()}).number_in(column)
    return float(Decimal(repr(percent)) / 100)  # So that 87.3% is 0.873 to the last bit.


def zone_named(name: str) -> tzinfo:
    if name.upper() in ("Z", "UTC", "GMT"):
        return UTC
    with suppress(ValueError, OSError, ZoneInfoNotFoundError):
        zone = time.fromisoformat(f"00:00{name}").tzinfo if name.startswith(("+", "-")) else ZoneInfo(name)
        if zone:
            return zone
    raise InputError("USAGE", f"`{name}` is no time zone. Give UTC, +01:00, or a name such as Europe/Berlin.")


def read_time(text: str, zone: tzinfo | None) -> datetime:
    """As people and spreadsheets write it. What could mean two moments is refused."""
    written = _TIME.fullmatch(text.strip())
    moments = _possible_times(written) if written else set()
    if not moments:
        raise RefusedError("at", f"`{text}` is not a date with a time of day. {_TIME_FIX}")
    if len(moments) > 1:
        raise RefusedError("at", f"In `{text}`, either number could be the month. {_TIME_FIX}")
    (moment,) = moments
    if moment.tzinfo:
        return moment
    if zone is None:
        fix = "Add Z or an offset, or pass --timezone, such as --timezone Europe/Berlin."
        raise RefusedError("at", f"`{text}` has no time zone, so it is ambiguous. {fix}")
    if zone.utcoffset(moment) != zone.utcoffset(moment.replace(fold=1)):
        raise RefusedError("at", f"The clocks change at `{text}` in {zone}, so it is ambiguous. {_TIME_FIX}")
    return moment.replace(tzinfo=zone)


def _possible_times(written: re.Match[str]) -> set[datetime]:
    first, mark, second, third, hour, rest, half, offset = written.groups(default="")
    if len(first) == 4:
        days = [(first, second, third)]
    else:
        days = [(third, second, first)] + ([] if mark == "." else [(third, first, second)])
    if half and not 1 <= int(hour) <= 12:
        return set()
    hours = int(hour) % 12 + 12 * (half.upper() == "P") if half else int(hour)
    moments = set()
    for day in days if len(days[0][0]) == 4 else []:
        with suppress(ValueError):
            of_day = time.fromisoformat(f"{hours:02}{rest}{'Z' if offset.isalpha() else offset}")
            moments.add(datetime.combine(date(*map(int, day)), of_day))
    return moments
