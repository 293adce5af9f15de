"""What the tables of units, receipts and results read alike."""

import json
import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from pathlib import Path

from burden.core.csv_table import Row, fold_name
from burden.core.errors import InputError
from burden.core.findings import Rule

IGNORED = Rule(
    "COLUMN-IGNORED",
    "A column was not read, since its name is not one that the table defines.",
    "If the column matters, rename it. For receipts, `burden schema cohort-receipt` has the names.",
    "warning",
)

_EMPTY_LISTS = ("none", "(none)")


def unknown_columns(path: Path, header: Sequence[str], known: Collection[str]) -> list[str]:
    """One that is nearly the name of an absent column is refused, as its cells were meant to count."""
    names, present = {fold_name(name): name for name in known}, set(map(fold_name, header))
    unknown = [name for name in header if fold_name(name) and fold_name(name) not in names]
    for name in unknown:
        if near := get_close_matches(fold_name(name), sorted(names.keys() - present), 1, 0.8):
            message = (
                f"The column `{name}` would be left out. Did you mean `{names[near[0]]}`? "
                "If not, remove it or give it a name that is less alike."
            )
            raise InputError("CSV-INVALID", message, path)
    return unknown


def list_in(row: Row, column: str) -> Sequence[str]:
    """A JSON list, or names parted by line ends, else by `;`, else by `,` outside brackets."""
    text = row.cells[column]
    if text.lower() in _EMPTY_LISTS:
        return []
    if text.startswith("[") and text.endswith("]"):
        try:
            names = json.loads(text)
        except (ValueError, RecursionError):
            names = [None]
        if not all(isinstance(name, str) and name.isprintable() and name.strip() for name in names):
            raise row.error(column, 'This is not a list of names. Write ["one", "two"], or one; two.')
        return list(names)
    parting = "\n" if "\n" in text else ";" if ";" in text else r",(?![^\[\]()]*[\])])"
    return [name.strip() for name in re.split(parting, text) if name.strip()]
