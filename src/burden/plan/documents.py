"""Reading a plan, its context and the operator's decisions file."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import astuple

from burden.core.documents import Document, checked, read_document
from burden.core.errors import InputError
from burden.core.typed import StrictModel, convert, convert_versioned
from burden.plan.model import Context, Decision, Exclusion, Plan, Question

T = TypeVar("T")


def as_plan(document: Document) -> Plan:
    return convert_versioned(document, Plan, "planVersion")


def as_context(document: Document) -> Context:
    return convert_versioned(document, Context, "contextVersion")


def read_plan(path: Path) -> Plan:
    return as_plan(read_document(path))


def read_context(path: Path) -> Context:
    return as_context(read_document(path))


def from_plain(value: Mapping[str, Any], name: str, read: Callable[[Document], T]) -> T:
    """What fits the model and can be encoded needs no walk by `checked`, which costs as much as a grade."""
    document = Document(value, name)
    try:
        typed = read(document)
        msgspec.json.encode(typed)
    except (InputError, TypeError, UnicodeError):
        return read(checked(document))
    return typed


class _DecisionEntry(Decision):
    supersedes: list[str] = []


class _ExclusionEntry(Exclusion):
    paths: list[str] = []


class DecisionsFile(StrictModel):
    decisions: list[_DecisionEntry]
    candidate_exclusions: list[_ExclusionEntry] = []
    ambiguities: list[Question] = []


def read_decisions(path: Path) -> tuple[list[Decision], list[Exclusion], list[Question]]:
    """The file is a list of decisions, or a mapping that can hold more."""
    document = read_document(path)
    if isinstance(document.value, dict):
        given = convert(document, DecisionsFile)
    elif isinstance(document.value, list):
        given = DecisionsFile(convert(document, list[_DecisionEntry]))
    else:
        raise document.error((), "Expected a list of decisions, or a mapping with `decisions`. For none: [].")
    return (
        [Decision(*astuple(row)) for row in given.decisions],
        [Exclusion(*astuple(row)) for row in given.candidate_exclusions],
        given.ambiguities,
    )
