"""The kinds of receipt, and a table's row as the plain value of one."""

from collections.abc import Collection
from decimal import Decimal
from typing import Any, NamedTuple, get_args

from msgspec import inspect

from burden.cohort.ledger.admission import RefusedError
from burden.cohort.ledger.receipts import UNCORRECTABLE, Receipt
from burden.cohort.study.cells import list_in
from burden.core.csv_table import Row, fold_name
from burden.core.digests import DIGEST_PATTERN, digest_in
from burden.core.typed import suggest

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


def kind_named(name: str) -> Kind:
    if fold_name(name) not in KINDS:
        raise RefusedError("kind", f"`{name}` is not a kind of receipt. {suggest(name, list(KINDS))}")
    return KINDS[fold_name(name)]


def kind_evident_from(names: Collection[str]) -> Kind:
    telling = set(COLUMNS).intersection(names) - WORKSHEET_COLUMNS - {"kind", "lane"}
    fitting = [kind for kind in KINDS.values() if telling <= kind.fields.keys()]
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
        return [_word(name, wanted.item_type) for name in list_in(row, column)]
    if isinstance(wanted, inspect.StrType) and DIGEST_PATTERN in (wanted.pattern or ""):
        return digest_in(text) or text
    return _word(text, wanted)


def _word(text: str, wanted: inspect.Type) -> Any:
    """`Timed out` is `timed-out`."""
    choices = wanted.values if isinstance(wanted, inspect.LiteralType) else ()
    return next((choice for choice in choices if fold_name(str(choice)) == fold_name(text)), text)


def _share(row: Row, column: str) -> float | None:
    text = row.cells[column]
    if text == "%" or not text.endswith("%"):
        return row.number_in(column)
    percent = row._replace(cells={column: text[:-1].strip()}).number_in(column)
    return float(Decimal(repr(percent)) / 100)  # So that 87.3% is 0.873 to the last bit.
