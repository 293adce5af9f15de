"""A file of receipts: JSON Lines, or a table."""

import re
from collections.abc import Callable
from datetime import tzinfo
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from burden.cohort.ledger.admission import Admission, RefusedError
from burden.cohort.ledger.aliases import Unblinder
from burden.cohort.ledger.receipt_rows import COLUMNS, KINDS, Kind, kind_evident_from, kind_named, row_value
from burden.cohort.ledger.receipts import Receipt
from burden.cohort.ledger.written_times import read_time, zone_named
from burden.cohort.study.cells import IGNORED, unknown_columns
from burden.core.csv_table import Columns, fold_name, read_header, read_table, read_titles
from burden.core.digests import DIGEST_PATTERN
from burden.core.errors import InputError
from burden.core.findings import Finding, Rule
from burden.core.json_lines import read_lines
from burden.core.typed import explain_mismatch

TITLE_SKIPPED = Rule(
    "TITLE-SKIPPED",
    "A line above a table's header was taken for a title, and was not recorded.",
    "If it is a receipt, move it under the header and record the file again.",
    "warning",
)

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")
_ANCHORS = ("unit", "kind", "lookedFor", "prerequisite", "metric", "alias")
"""Every table of receipts has one of these columns, which shows its header."""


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
        self._flagged = kind
        self._zone = zone

    def table(self, path: Path, unblinder: Unblinder) -> tuple[list[Receipt], list[Finding]]:
        anchor, header = _header(path)
        is_blind = "alias" in anchor
        columns = [*COLUMNS, "alias", "claim"] if is_blind else COLUMNS
        ignored = unknown_columns(path, header, columns)
        present = [name for name in columns if fold_name(name) in map(fold_name, header)]
        evident = cache(lambda: _blind_kind(present) if is_blind else kind_evident_from(present))
        receipts = []
        for row in read_table(path, anchor, dict.fromkeys(present, ())):
            try:
                kind = self._kind(row.text("kind"), evident)
                if filled := unblinder.resolve(row, kind) if is_blind else row:
                    receipts.append(self._admit(row_value(filled, kind), kind, f"row {row.number}"))
            except RefusedError as refused:
                if refused.field:
                    raise row.error(refused.field, refused.message) from None
                message = f"Row {row.number}: {refused.message}"
                raise InputError("CSV-INVALID", message, path, row.line) from None
        findings = [IGNORED.finding(f"`{name}` was not recorded.", str(path)) for name in ignored]
        for line, title in read_titles(path, anchor):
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
        kind = self._kind(str(fields.pop("kind", "")), lambda: kind_evident_from(fields))
        return self._admit(fields, kind, f"line {number}")

    def _kind(self, stated: str | None, evident: Callable[[], Kind]) -> Kind:
        kind = kind_named(stated) if stated else self._flagged or evident()
        if self._flagged and kind is not self._flagged:
            raise RefusedError("kind", f"It says `{stated}`, and --kind says `{self._flagged.name}`.")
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
    for name in _ANCHORS:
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
