"""Whether a unit's baseline was locked before anyone could see the candidate's result."""

from collections.abc import Iterator

from burden.cohort.dossier import Book, Dossier
from burden.cohort.reasons import Reason, of_receipt
from burden.cohort.receipts import Attempt, Merge, Opened, Receipt, Review
from burden.core.findings import Rule
from burden.core.status import Status

BASELINE_LATE = Rule(
    "BASELINE-LATE",
    "The candidate's result was seen before the baseline was locked.",
    "Start a new cohort with fresh units, and keep each result sealed until its baseline is in the ledger.",
)

_ADD_DATE = "Record a correction of the baseline's attempt, with the time that it ended in `at`."
_UNLOCK = "If the earlier attempt was never the last, record a correction of it with `final` false."


def late_baseline(book: Book, dossier: Dossier) -> Iterator[Reason]:
    """To review a result, or to merge it, is to see it."""
    name, attempts = dossier.unit.id, dossier.baseline.all(Attempt)
    seeing: list[Receipt] = [*dossier.other.all(Opened), *dossier.other.all(Merge)]
    seeing += dossier.candidate.all(Review)
    orders = [
        (_came_after(book, attempt, receipt), attempt, receipt) for receipt in seeing for attempt in attempts
    ]
    seen_early = [receipt for is_late, _, receipt in orders if is_late]
    if dossier.baseline.result is None:
        seen_early += dossier.other.all(Opened)
    if seen_early:
        message = f"{name}: the candidate's result was seen before the baseline was locked."
        yield of_receipt(BASELINE_LATE, message, book.entry(seen_early[0]))
    elif extra := _after_the_lock(book, dossier):
        message = (
            f"{name}: the baseline gained an attempt after its lock had unsealed the candidate's result."
        )
        finding = of_receipt(BASELINE_LATE, message, book.entry(extra)).finding
        yield Reason(Status.FAIL, finding._replace(fix=_UNLOCK))
    elif undated := [attempt for is_late, attempt, _ in orders if is_late is None]:
        message = f"{name}: with no date, the baseline is not shown to come before the review or the merge."
        finding = of_receipt(BASELINE_LATE, message, book.entry(undated[0])).finding
        yield Reason(Status.NOT_TESTED, finding._replace(fix=_ADD_DATE))


def _came_after(book: Book, attempt: Attempt, seeing: Receipt) -> bool | None:
    """None when the receipts cannot tell. A correction may supply a date, but not move one."""
    locked, seen = book.first_entry(attempt), book.first_entry(seeing)
    if isinstance(seeing, Opened):
        if locked.recorded > seen.recorded:
            return True  # An earlier date on a later receipt proves nothing.
        return (locked.at, locked.line) > (seen.at, seen.line)
    if ended := locked.receipt.at or attempt.at:
        return ended > seen.at
    return None if locked.recorded > seen.at else False


def _after_the_lock(book: Book, dossier: Dossier) -> Attempt | None:
    """Once a unit is paired its figures show, and more baseline time could be added to suit them."""
    attempts, result = dossier.baseline.all(Attempt), dossier.candidate.result
    locks = [one for one in attempts if one.locks]
    if result is None or not locks:
        return None
    lock = min(locks, key=lambda one: book.first_entry(one).line)
    unsealed = max(book.first_entry(one).recorded for one in (lock, result))
    later = (one for one in attempts if one.attempt > lock.attempt)
    return next((one for one in later if book.first_entry(one).recorded > unsealed), None)
