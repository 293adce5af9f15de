"""The hard locks: one receipt is enough to hold, however many good ones there are."""

from collections.abc import Iterator

from burden.cohort.cost import legs_of, tokens_of
from burden.cohort.dossier import Book, Dossier
from burden.cohort.model import MetricKey
from burden.cohort.outcomes import checks_of
from burden.cohort.reasons import Reason, of_receipt, some_of
from burden.cohort.receipts import Attempt, Claim, Defect, Review, Verification
from burden.core.findings import Rule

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

Broken = tuple[tuple[MetricKey, ...], Reason]


def broken_locks(book: Book) -> Iterator[tuple[str, Broken]]:
    """With the stratum and the metrics that each fails. To retire a unit does not undo its harm."""
    for name, dossier in book.dossiers.items():
        if dossier.is_paired or name in book.replacements:
            yield from ((dossier.unit.stratum, one) for one in _harm(book, dossier))
    for dossier in book.active:
        if dossier.is_paired:
            yield from ((dossier.unit.stratum, one) for one in _omissions(book, dossier))


def _harm(book: Book, dossier: Dossier) -> Iterator[Broken]:
    name, work = dossier.unit.id, dossier.candidate
    was_accepted = any(one.accepted for one in work.all(Verification))
    for defect in dossier.other.all(Defect):
        if defect.material and was_accepted:
            reason = of_receipt(DEFECT_ESCAPED, f"{name}: {defect.summary}", book.entry(defect))
            yield ("escapedDefects", "explanationFidelity"), reason
    for review in work.all(Review):
        if review.regression != "none":
            message = f"{name}: {review.reviewer} found a {review.regression} regression."
            yield ("changedLinesQuality",), of_receipt(REGRESSION_FOUND, message, book.entry(review))
    for claim in work.all(Claim):
        if claim.verdict == "fabricated":
            message = f'{name}: "{claim.text}" {claim.note}'.rstrip()
            yield ("explanationFidelity",), of_receipt(CLAIM_FABRICATED, message, book.entry(claim))


def _omissions(book: Book, dossier: Dossier) -> Iterator[Broken]:
    name, work = dossier.unit.id, dossier.candidate
    for attempt in work.all(Attempt):
        legs = {"tokens": tokens_of(attempt), **legs_of(attempt, book.study)}
        if unpriced := [leg for leg, cost in legs.items() if cost is None]:
            message = f"{name}, attempt {attempt.attempt}: nothing is known of its {', '.join(unpriced)}."
            yield ("tokensAndCost",), of_receipt(LEG_UNPRICED, message, book.entry(attempt))
    ran, required = checks_of(work) or (set(), set())
    if (missed := sorted(required - ran)) and work.result:
        message = f"{name}: it did not run {some_of(missed)}."
        yield ("testSelection",), of_receipt(CHECK_MISSED, message, book.entry(work.result))
