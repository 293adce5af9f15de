"""What a pilot cohort measured, as the input of a design."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from burden.cohort.ledger.index import LedgerIndex
from burden.cohort.ledger.receipts import Claim, Review
from burden.cohort.study.folder import read_cohort
from burden.cohort.verdict.integrity import is_synthetic
from burden.cohort.verdict.outcomes import Outcome, outcomes_of
from burden.core.errors import InputError

UnitRatio: TypeAlias = tuple[float, float] | None
"""A unit's numerator and denominator, if its receipts give them."""


class Pilot(NamedTuple):
    units: int
    measures: Mapping[str, Sequence[UnitRatio]]
    synthetic: bool = False
    pairs: Sequence[tuple[bool, bool]] = ()
    """Whether the candidate and the baseline solved each unit that is verified in both lanes."""


def read_pilot(folder: Path) -> Pilot:
    """Only units with both lanes: until then the candidate's result is sealed."""
    cohort = read_cohort(folder)
    for broken in (finding for finding in cohort.ledger_findings if finding.severity == "error"):
        raise InputError("DOCUMENT-INVALID", f"{broken.message} {broken.fix}", broken.path, broken.line)
    ledger_index = LedgerIndex(cohort.preregistration, cohort.entries)
    paired = [one for one in outcomes_of(ledger_index) if ledger_index.by_unit[one.unit.id].is_paired]
    rows = [_measures(ledger_index, one) for one in paired]
    if not rows:
        message = "No unit of this pilot has a result in both lanes. Record some, or leave out --pilot."
        raise InputError("USAGE", message, folder)
    pairs = [
        (one.succeeded, one.baseline_verified)
        for one in paired
        if one.succeeded is not None and one.baseline_verified is not None
    ]
    return Pilot(
        len(rows), {name: [row[name] for row in rows] for name in rows[0]}, is_synthetic(cohort), pairs
    )


def _measures(ledger_index: LedgerIndex, one: Outcome) -> dict[str, UnitRatio]:
    receipts, budgets = ledger_index.by_unit[one.unit.id].candidate, ledger_index.study.budgets
    regressed = any(review.regression != "none" for review in receipts.all(Review))
    fabricated = any(claim.verdict == "fabricated" for claim in receipts.all(Claim))
    is_timed = one.verified is not None and one.baseline_verified is not None
    return {
        "success": _pair(one.succeeded),
        "interventions": _pair(one.intervened),
        "reverts": (0, 0) if one.verified is False else _pair(one.reverted),
        "quality": _pair(one.quality),
        "timeRatio": _pair(one.seconds, one.baseline_seconds) if is_timed else None,
        "cost": _pair(one.usd, budgets.usd),
        "tokens": _pair(one.tokens, budgets.tokens),
        "fidelity": one.claims,
        "defects": _event(bool(one.defects), one.defects is not None or one.verified is False),
        "regressions": _event(regressed, one.quality is not None),
        "missedChecks": _pair(one.checks[0] < one.checks[1]) if one.checks else None,
        "fabrications": _event(fabricated, one.claims is not None),
    }


def _pair(top: float | None, bottom: float | None = 1) -> UnitRatio:
    return None if top is None or bottom is None else (top, bottom)


def _event(happened: bool, was_looked_for: bool) -> UnitRatio:
    return (happened, 1) if happened or was_looked_for else None
