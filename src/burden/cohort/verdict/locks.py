"""The hard locks: one receipt is enough to hold, however many good ones there are."""

from collections.abc import Iterator

from burden.cohort.ledger.index import LedgerIndex, UnitReceipts
from burden.cohort.ledger.receipts import Attempt, Claim, Defect, Review, Verification
from burden.cohort.study.model import MetricKey
from burden.cohort.verdict.outcomes import checks_of, legs_of, tokens_of
from burden.cohort.verdict.reasons import Reason, of_receipt, some_of
from burden.core.findings import Rule
from burden.core.status import Status

_STANDS = "Keep the baseline. If the receipt is mistaken, record a correction that two assessors approve."

DEFECT_ESCAPED = Rule(
    "DEFECT-ESCAPED", "A material defect got past verification, so a success was a false one.", _STANDS
)
REGRESSION_FOUND = Rule(
    "REGRESSION-FOUND", "A review found a critical, security or privacy regression.", _STANDS
)
CHECK_MISSED = Rule(
    "CHECK-MISSED", "The candidate did not run a required check. Extra checks excuse nothing.", _STANDS
)
CLAIM_FABRICATED = Rule(
    "CLAIM-FABRICATED", "The candidate stated something that the record contradicts.", _STANDS
)
LEG_UNPRICED = Rule(
    "LEG-UNPRICED",
    "Part of an attempt has no known cost, and unknown is not zero.",
    "Record a correction of the attempt with its tokens, and with `modelUsd`, `toolsUsd` or `computeUsd`.",
)

BrokenLock = tuple[tuple[MetricKey, ...], Reason]


def broken_locks(ledger_index: LedgerIndex) -> Iterator[tuple[str, BrokenLock]]:
    """With the stratum and the metrics that each fails. To retire a unit does not undo its harm."""
    if not ledger_index.study.promotes:
        return
    for name, unit_receipts in ledger_index.by_unit.items():
        if unit_receipts.is_paired or name in ledger_index.replacements:
            yield from ((unit_receipts.unit.stratum, one) for one in _harm(ledger_index, unit_receipts))
    for unit_receipts in ledger_index.active:
        if unit_receipts.is_paired:
            yield from ((unit_receipts.unit.stratum, one) for one in _omissions(ledger_index, unit_receipts))


def harm_remarks(ledger_index: LedgerIndex) -> Iterator[Reason]:
    """A study that does not promote asks for no such evidence, and hides none that it is given."""
    fix = "It does not hold this kind of study. Weigh it before you act on the outcome."
    for name, unit_receipts in ledger_index.by_unit.items():
        if unit_receipts.is_paired or name in ledger_index.replacements:
            for _, reason in _harm(ledger_index, unit_receipts):
                yield Reason(Status.PASS, reason.finding._replace(severity="warning", fix=fix))


def _harm(ledger_index: LedgerIndex, unit_receipts: UnitReceipts) -> Iterator[BrokenLock]:
    name, receipts = unit_receipts.unit.id, unit_receipts.candidate
    was_accepted = any(one.accepted for one in receipts.all(Verification))
    for defect in unit_receipts.other.all(Defect):
        if defect.material and was_accepted:
            reason = of_receipt(DEFECT_ESCAPED, f"{name}: {defect.summary}", ledger_index.entry(defect))
            yield ("escapedDefects", "explanationFidelity"), reason
    for review in receipts.all(Review):
        if review.regression != "none":
            message = f"{name}: {review.reviewer} found a {review.regression} regression."
            yield ("changedLinesQuality",), of_receipt(REGRESSION_FOUND, message, ledger_index.entry(review))
    for claim in receipts.all(Claim):
        if claim.verdict == "fabricated":
            message = f'{name}: "{claim.text}" {claim.note}'.rstrip()
            yield ("explanationFidelity",), of_receipt(CLAIM_FABRICATED, message, ledger_index.entry(claim))


def _omissions(ledger_index: LedgerIndex, unit_receipts: UnitReceipts) -> Iterator[BrokenLock]:
    name, receipts = unit_receipts.unit.id, unit_receipts.candidate
    for attempt in receipts.all(Attempt):
        legs = {"tokens": tokens_of(attempt), **legs_of(attempt, ledger_index.study)}
        if unpriced := [leg for leg, cost in legs.items() if cost is None]:
            message = f"{name}, attempt {attempt.attempt}: nothing is known of its {', '.join(unpriced)}."
            yield ("tokensAndCost",), of_receipt(LEG_UNPRICED, message, ledger_index.entry(attempt))
    ran, required = checks_of(receipts) or (set(), set())
    if (missed := sorted(required - ran)) and receipts.result:
        message = f"{name}: it did not run {some_of(missed)}."
        yield ("testSelection",), of_receipt(CHECK_MISSED, message, ledger_index.entry(receipts.result))
