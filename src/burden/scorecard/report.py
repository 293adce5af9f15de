"""One scorecard as a report."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from burden.core.findings import Finding, Rule
from burden.core.report import Closing, Drawn, Figures, Report, Table, count
from burden.core.status import Status
from burden.scorecard.chronology import BLOCKS
from burden.scorecard.judge import Validation, proven, validate_scorecard
from burden.scorecard.model import DIMENSIONS, DimensionName, Scorecard

if TYPE_CHECKING:
    from burden.scorecard.derive.timeline import TimelineEntry
    from burden.scorecard.steps import StepResult

DIMENSION_FAILED = Rule(
    "DIMENSION-FAILED",
    "The run shows that a dimension's contract was broken.",
    "Check the attribution, mend what it names, and run a fresh clean room.",
)


def scorecard_report(
    card: Scorecard,
    gate: str,
    path: str | Path | None,
    findings: Iterable[Finding] = (),
    moments: "Sequence[TimelineEntry] | None" = None,
    *,
    steps: "Mapping[str, StepResult]" = {},
    not_applicable: Mapping[DimensionName, str] = {},
) -> Report:
    """Its status is the card's result. The card's own findings are added to those given."""
    validation = validate_scorecard(card, None if path is None else str(path))
    report = _report(validation, gate, path, card, moments)
    return report._replace(findings=[*_failures(card, path), *findings, *report.findings])


def validation_report(validation: Validation, path: Path, *, require_pass: bool) -> Report:
    report = _report(validation, "scorecard.validate", path, validation.card)
    if not validation.valid:
        return report._replace(next_command=["burden", "scorecard", "validate", str(path)])
    if not require_pass:
        return report._replace(status=Status.PASS, headline=f"Valid. {report.headline}")
    status = proven(validation)
    why = "" if status is validation.result else " Only a real model in a clean room meets --require-pass."
    findings = [*(_failures(validation.card, path) if validation.card else ()), *report.findings]
    return report._replace(status=status, headline=report.headline + why, findings=findings)


def rerun_conditions(card: Scorecard) -> Closing:
    key = "next_clean_room_rerun_conditions"
    return Closing(key, "Conditions for the next clean-room run", card.next_clean_room_rerun_conditions)


def labels(card: Scorecard) -> list[str]:
    fingerprint = card.environment_fingerprint
    return ["fixture"] * fingerprint.is_fixture + ["not a clean room"] * (not fingerprint.is_clean_room)


def _failures(card: Scorecard, path: str | Path | None) -> Iterator[Finding]:
    for name in DIMENSIONS:
        if (row := card.dimensions.get(name)) and row.status is Status.FAIL:
            message = f"{name} ({row.attribution}): {row.notes}"
            yield DIMENSION_FAILED.finding(
                message, str(path) if path else None, pointer=f"/dimensions/{name}"
            )


def _report(
    validation: Validation,
    gate: str,
    path: str | Path | None,
    card: Scorecard | None,
    moments: "Sequence[TimelineEntry] | None" = None,
) -> Report:
    data = {
        "valid": validation.valid,
        "result": validation.result,
        "counts": validation.counts,
        "fixture": card and card.environment_fingerprint.is_fixture,
        "cleanRoom": card and card.environment_fingerprint.is_clean_room,
        "path": None if path is None else str(path),
        "scorecard": msgspec.to_builtins(card),
    }
    name = str(path or "The scorecard")
    if validation.valid:
        tally = ", ".join(f"{number} {status}" for status, number in validation.counts.items() if number)
        headline = f"{name} has the result {validation.result}: {tally}."
    else:
        errors = sum(finding.severity == "error" for finding in validation.findings)
        headline = f"{name} is not a valid scorecard: {count(errors, 'error')}."
    if card is None:
        return Report(gate, validation.result, headline, validation.findings, data)
    if card.environment_fingerprint.is_fixture:
        headline += " This is a fixture: the model was scripted, so it shows nothing about a real agent."
    rows = [
        (name, row.status, f"{row.notes} ({row.attribution})")
        for name in DIMENSIONS
        if (row := card.dimensions.get(name))
    ]
    tables = [
        Table(("Dimension", "Status", "Notes (attribution)"), rows),
        Table(("Chronology", "Found", "PASS needs"), list(_chronology_rows(card))),
        Table(("Evidence", ""), list(_evidence(card))),
    ]

    def draw() -> Drawn:
        from burden.scorecard.figures import figures

        return figures(card, tables, moments)

    report = Report(gate, validation.result, headline, validation.findings, data, tables)
    return report._replace(closing=rerun_conditions(card), figures=Figures(draw))


def _chronology_rows(card: Scorecard) -> Iterator[tuple[str, str, str]]:
    for block in BLOCKS:
        values = getattr(card, block.key)
        if not getattr(values, block.switch):
            yield block.key, "not applicable", ""
            continue
        for key, needed in block.facts.items():
            found = getattr(values, key)
            yield key, "unknown" if found is None else json.dumps(found), json.dumps(needed)


def _evidence(card: Scorecard) -> Iterator[tuple[str, str]]:
    for block in BLOCKS:
        values = msgspec.structs.asdict(getattr(card, block.key))
        if values[block.switch]:
            yield from ((key, text) for key, text in values.items() if key.endswith("_evidence"))
