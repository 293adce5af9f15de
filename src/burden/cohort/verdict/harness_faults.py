"""Faults of the harness. The candidate is charged for them, and the baseline is credited with none."""

from collections.abc import Iterator, Sequence

from burden.cohort.ledger.index import LaneReceipts, LedgerIndex
from burden.cohort.ledger.receipts import Attempt, Verification
from burden.cohort.study.model import LANES, Lane, LaneName
from burden.cohort.verdict.reasons import Reason, remark, some_of
from burden.core.findings import Rule
from burden.core.report import count

HARNESS_FAULT = Rule(
    "HARNESS-FAULT",
    "An outage, an interruption or a lost worker says nothing of a lane, and must not help the candidate.",
    "If a timeout was the lane's own, record a correction of the attempt with `faultSeconds` 0.",
    "warning",
)

NEVER_HUNG_SECONDS = 5


def is_fault(attempt: Attempt, lane: Lane) -> bool:
    """Without `faultSeconds`, nothing tells an agent's own timeout from a stalled endpoint."""
    if attempt.was_cut_off:
        return True
    if attempt.ended == "completed" or attempt.fault_seconds is not None:
        return False
    if lane.kind == "manual" and (attempt.final or attempt.revision):
        return False
    return attempt.ended == "timed-out" or not (attempt.revision or attempt.output_tokens)


def own_seconds(step: Attempt | Verification, lane: Lane, ledger_index: LedgerIndex) -> float | None:
    if isinstance(step, Verification):
        # A verifier that hung passes nothing, as a wrong answer does. Only its time tells them apart.
        limit = max(2 * ledger_index.verification_seconds[step.unit], NEVER_HUNG_SECONDS)
        return 0 if step.seconds > limit else step.seconds
    if is_fault(step, lane):
        return 0
    return None if step.seconds is None else max(0, step.seconds - (step.fault_seconds or 0))


def had_second_chance(receipts: LaneReceipts) -> bool:
    """Work that was going badly is the likeliest to be cut off, by chance or by hand."""
    return any(one.was_cut_off and one.output_tokens != 0 for one in receipts.all(Attempt))


def faults_of(ledger_index: LedgerIndex, name: LaneName) -> list[tuple[str, float]]:
    """The unit and the seconds of each, over the paired units."""
    lane, found = ledger_index.study.lane(name), []
    for receipts in (
        unit_receipts.lane(name) for unit_receipts in ledger_index.active if unit_receipts.is_paired
    ):
        timed_verifications = receipts.all(Verification) if ledger_index.study.promotes else ()
        steps: Sequence[Attempt | Verification] = [*receipts.all(Attempt), *timed_verifications]
        for step in steps:
            own = own_seconds(step, lane, ledger_index)
            if own != step.seconds:
                found.append((step.unit, (step.seconds or 0) - (own or 0)))
    return found


def fault_remarks(ledger_index: LedgerIndex) -> Iterator[Reason]:
    for name in LANES:
        if found := faults_of(ledger_index, name):
            units = list(dict.fromkeys(unit for unit, _ in found))
            yield remark(
                HARNESS_FAULT,
                f"The {name} lost {sum(seconds for _, seconds in found):,.0f} s to the harness, or may have, "
                f"on {count(len(units), 'unit')}: {some_of(units)}. "
                + ("It is charged for them." if name == "candidate" else "They are left out of its time."),
            )
