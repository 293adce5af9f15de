"""Whether a unit's baseline was locked before anyone could see the candidate's result."""

from collections.abc import Iterator

from burden.cohort.ledger.index import LedgerIndex, UnitReceipts
from burden.cohort.ledger.receipts import Attempt, Merge, Opened, Receipt, Review
from burden.cohort.verdict.reasons import Reason, of_receipt
from burden.core.findings import Rule
from burden.core.status import Status

BASELINE_LATE = Rule(
    "BASELINE-LATE",
    "The candidate's result was seen before the baseline was locked.",
    "Start a new cohort with fresh units, and keep each result sealed until its baseline is in the ledger.",
)

_ADD_DATE = "Record a correction of the baseline's attempt, with the time that it ended in `at`."
_UNLOCK = "If the earlier attempt was never the last, record a correction of it with `final` false."


def late_baseline(ledger_index: LedgerIndex, unit_receipts: UnitReceipts) -> Iterator[Reason]:
    """To review a result, or to merge it, is to see it."""
    name, attempts = unit_receipts.unit.id, unit_receipts.baseline.all(Attempt)
    seeing: list[Receipt] = [*unit_receipts.other.all(Opened), *unit_receipts.other.all(Merge)]
    seeing += unit_receipts.candidate.all(Review)
    orders = [
        (_came_after(ledger_index, attempt, receipt), attempt, receipt)
        for receipt in seeing
        for attempt in attempts
    ]
    seen_early = [receipt for is_late, _, receipt in orders if is_late]
    if unit_receipts.baseline.result is None:
        seen_early += unit_receipts.other.all(Opened)
    if seen_early:
        message = f"{name}: the candidate's result was seen before the baseline was locked."
        yield of_receipt(BASELINE_LATE, message, ledger_index.entry(seen_early[0]))
    elif extra := _after_the_lock(ledger_index, unit_receipts):
        message = (
            f"{name}: the baseline gained an attempt after its lock had unsealed the candidate's result."
        )
        finding = of_receipt(BASELINE_LATE, message, ledger_index.entry(extra)).finding
        yield Reason(Status.FAIL, finding._replace(fix=_UNLOCK))
    elif undated := [attempt for is_late, attempt, _ in orders if is_late is None]:
        message = f"{name}: with no date, the baseline is not shown to come before the review or the merge."
        finding = of_receipt(BASELINE_LATE, message, ledger_index.entry(undated[0])).finding
        yield Reason(Status.NOT_TESTED, finding._replace(fix=_ADD_DATE))


def _came_after(ledger_index: LedgerIndex, attempt: Attempt, seeing: Receipt) -> bool | None:
    """None when the receipts cannot tell. A correction may supply a date, but not move one."""
    locked, seen = ledger_index.first_entry(attempt), ledger_index.first_entry(seeing)
    if isinstance(seeing, Opened):
        if locked.recorded > seen.recorded:
            return True  # An earlier date on a later receipt proves nothing.
        return (locked.at, locked.line) > (seen.at, seen.line)
    if ended := locked.receipt.at or attempt.at:
        return ended > seen.at
    return None if locked.recorded > seen.at else False


def _after_the_lock(ledger_index: LedgerIndex, unit_receipts: UnitReceipts) -> Attempt | None:
    """Once a unit is paired its figures show, and more baseline time could be added to suit them."""
    attempts, result = unit_receipts.baseline.all(Attempt), unit_receipts.candidate.result
    locks = [one for one in attempts if one.locks]
    if result is None or not locks:
        return None
    lock = min(locks, key=lambda one: ledger_index.first_entry(one).line)
    unsealed = max(ledger_index.first_entry(one).recorded for one in (lock, result))
    later = (one for one in attempts if one.attempt > lock.attempt)
    return next((one for one in later if ledger_index.first_entry(one).recorded > unsealed), None)
