"""Figures that are shown beside the metrics, and decide nothing."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from burden.cohort.ledger.index import LaneReceipts, LedgerIndex
from burden.cohort.ledger.receipts import Attempt, Claim, Intervention, Review
from burden.cohort.study.model import LANES
from burden.cohort.verdict.harness_faults import faults_of
from burden.cohort.verdict.metrics import rate
from burden.cohort.verdict.outcomes import Outcome, checks_of
from burden.core.report import Table

_ROWS = {
    "verified": ("Verified", "{:.1%}"),
    "attempts": ("Attempts", "{:,.0f}"),
    "seconds": ("Seconds, over all attempts", "{:,.0f}"),
    "waitSeconds": ("  waiting for a decision", "{:,.0f}"),
    "faultSeconds": ("Seconds lost to the harness", "{:,.0f}"),
    "interventions": ("Interventions", "{:,.0f}"),
    "interventionMinutes": ("  their minutes", "{:,.1f}"),
    "inputTokens": ("Input tokens", "{:,.0f}"),
    "cachedTokens": ("  cached", "{:,.0f}"),
    "outputTokens": ("Output tokens", "{:,.0f}"),
    "reasoningTokens": ("  reasoning", "{:,.0f}"),
    "extraChecks": ("Checks beyond the required", "{:,.0f}"),
    "extraCheckSeconds": ("  their seconds", "{:,.0f}"),
    "modelLabelled": ("Model-labelled reviews and claims", "{:,.0f}"),
}


def secondary_metrics_of(
    ledger_index: LedgerIndex, outcomes: Sequence[Outcome]
) -> dict[str, dict[str, float | None]]:
    """By lane, over the paired units. None is unknown or, for a person's tokens, not applicable."""
    paired = [unit_receipts for unit_receipts in ledger_index.active if unit_receipts.is_paired]
    models = {one.id.strip().casefold() for one in ledger_index.study.assessors if one.kind == "model"}
    verified = {
        "candidate": rate(one.verified for one in outcomes),
        "baseline": rate(one.baseline_verified for one in outcomes),
    }
    return {
        name: {
            "verified": verified[name].estimate,
            "faultSeconds": _known_total(seconds for _, seconds in faults_of(ledger_index, name)),
            **_totals(
                [unit_receipts.lane(name) for unit_receipts in paired],
                models,
                ledger_index.study.lane(name).kind == "agent",
            ),
        }
        for name in LANES
    }


def secondary_metrics_table(secondary_metrics: dict[str, dict[str, Any]]) -> Table:
    rows = [
        (
            title,
            *(
                "-" if secondary_metrics[name][key] is None else form.format(secondary_metrics[name][key])
                for name in LANES
            ),
        )
        for key, (title, form) in _ROWS.items()
        if any(secondary_metrics[name][key] for name in LANES)
    ]
    return Table(("Alongside", "Candidate", "Baseline"), rows)


def _totals(lanes: list[LaneReceipts], models: set[str], is_agent: bool) -> dict[str, float | None]:
    attempts = [attempt for receipts in lanes for attempt in receipts.all(Attempt)]
    metered = attempts if is_agent else []
    interventions = [one.minutes for receipts in lanes for one in receipts.all(Intervention)]
    assessors = [one.reviewer for receipts in lanes for one in receipts.all(Review)]
    assessors += [one.assessor or "" for receipts in lanes for one in receipts.all(Claim)]
    return {
        "attempts": len(attempts),
        "seconds": _known_total(one.seconds for one in attempts),
        "waitSeconds": _known_total(one.wait_seconds for one in attempts),
        "interventions": len(interventions),
        "interventionMinutes": math.fsum(interventions),
        "inputTokens": _known_total(one.input_tokens for one in metered),
        "cachedTokens": _known_total(one.cached_tokens for one in metered),
        "outputTokens": _known_total(one.output_tokens for one in metered),
        "reasoningTokens": _known_total(one.reasoning_tokens for one in metered),
        "extraChecks": _known_total(len(one[0] - one[1]) for one in map(checks_of, lanes) if one),
        "extraCheckSeconds": _known_total(one.extra_check_seconds for one in attempts),
        "modelLabelled": sum(name.strip().casefold() in models for name in assessors),
    }


def _known_total(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    if not known:
        return None
    total = math.fsum(known)
    return int(total) if total.is_integer() else total
