"""What the readers of harnesses' own files share."""

import json
from collections.abc import Collection
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import msgspec

from burden.cohort.compare.model import Request
from burden.core import limits
from burden.core.documents import Document, parse_json, without_duplicates
from burden.core.errors import InputError
from burden.core.files import read_text
from burden.core.findings import Rule
from burden.core.typed import suggest

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e100)]

NEVER_STARTED = "the agent never started"

RUN_INCOMPLETE = Rule(
    "RUN-INCOMPLETE",
    "A harness did not finish its run, and the units that it did finish may be the easy ones.",
    "Finish the run, and compare again.",
    "warning",
)


def parse_log(text: str, path: str | Path) -> Document:
    """Python's harnesses write NaN for what they did not measure."""
    limits.check_json_values(text.encode(errors="replace"), path)
    problem = "is given twice. For repeats of a unit, write a list of rows."
    mapping = partial(without_duplicates, path=path, problem=problem)
    try:
        value = json.loads(text, parse_constant=lambda _: None, object_pairs_hook=mapping)
    except (ValueError, RecursionError):
        return parse_json(text, path)  # For its message.
    if limits.is_too_deep(value):
        raise limits.nested_too_deep(path)
    return Document(value, str(path))


def load(path: Path) -> Document:
    return parse_log(read_text(path), path)


def refuse_other_columns(request: Request, allowed: Collection[str], kind: str, path: str | Path) -> None:
    for role in request.columns:
        if role not in allowed:
            raise InputError("USAGE", f"--{role} does not apply to {kind}. Leave it out.", path)


def choose_score(names: Collection[str], request: Request, path: str | Path) -> str | None:
    asked = request.columns.get("success")
    if asked is None and len(names) <= 1:
        return next(iter(names), None)
    if asked in names:
        return asked
    problem = f"No score is named `{asked}`." if asked else "There are several scores for --success."
    raise InputError("USAGE", f"{problem} {suggest(asked or '', sorted(names))}", path)


def checked_share(score: float | None, unit: str, path: str | Path) -> float | None:
    if score is not None and not 0 <= score <= 1:
        message = f"The score of `{unit}` is {score}, which is not from 0 to 1. Pick another with --success."
        raise InputError("DOCUMENT-INVALID", message, path)
    return score


def grading(settings: dict[str, Any]) -> dict[str, str]:
    return {name: json.dumps(value, sort_keys=True) for name, value in settings.items()}


def seconds_between(start: datetime | None, end: datetime | None) -> float | None:
    if start is None or end is None or bool(start.tzinfo) != bool(end.tzinfo) or end < start:
        return None
    return (end - start).total_seconds()


def total_of(amounts: Collection[float | None]) -> float | None:
    """One unknown part makes the total unknown."""
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known and len(known) == len(amounts) else None
