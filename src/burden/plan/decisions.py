"""The operator's decisions file: a list of decisions, or a mapping that can hold more."""

from pathlib import Path

from msgspec.structs import astuple

from burden.core.documents import read_document
from burden.core.typed import StrictModel, convert
from burden.plan.model import Decision, Exclusion, Question


class TypedDecision(Decision):
    supersedes: list[str] = []


class TypedExclusion(Exclusion):
    paths: list[str] = []


class DecisionsFile(StrictModel):
    decisions: list[TypedDecision]
    candidate_exclusions: list[TypedExclusion] = []
    ambiguities: list[Question] = []


def read_decisions(path: Path) -> tuple[list[Decision], list[Exclusion], list[Question]]:
    document = read_document(path)
    if isinstance(document.value, dict):
        given = convert(document, DecisionsFile)
    elif isinstance(document.value, list):
        given = DecisionsFile(convert(document, list[TypedDecision]))
    else:
        raise document.error((), "Expected a list of decisions, or a mapping with `decisions`. For none: [].")
    return (
        [Decision(*astuple(row)) for row in given.decisions],
        [Exclusion(*astuple(row)) for row in given.candidate_exclusions],
        given.ambiguities,
    )
