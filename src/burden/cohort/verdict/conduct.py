"""Whether each unit was run as it was preregistered."""

from collections.abc import Iterator

from burden.cohort.ledger.index import LedgerIndex, UnitReceipts
from burden.cohort.ledger.receipts import (
    Attempt,
    Claim,
    Exposure,
    Intervention,
    Merge,
    Opened,
    Receipt,
    Review,
    Verification,
)
from burden.cohort.study.model import LANES, LaneName, configuration_digest, digest_of_checks, inputs_digest
from burden.cohort.study.rules import VERIFIER_NOT_DISTINCT, same_name
from burden.cohort.verdict.reasons import Reason, of_receipt, remark, some_of
from burden.core.findings import Rule
from burden.core.status import Status

_NEW_COHORT = "No later receipt can mend this. Start a new cohort with fresh units."

LANE_UNPAIRED = Rule(
    "LANE-UNPAIRED",
    "A unit compares nothing unless both lanes did it, from the same base, brief and constraints.",
    "Run the missing lane, on the inputs that the study froze.",
)
CONFIGURATION_CHANGED = Rule(
    "CONFIGURATION-CHANGED", "The agent that did the work is not the one that was preregistered.", _NEW_COHORT
)
ANSWER_EXPOSED = Rule(
    "ANSWER-EXPOSED",
    "A lane could know the hidden answer, so the unit measures nothing.",
    "Only a preregistered reserve can take its place, and only before the candidate's result is known.",
)
SOURCE_STALE = Rule(
    "SOURCE-STALE",
    "Something that the preregistration sealed is no longer what it was.",
    "Restore it. A change after the freeze is a new cohort with fresh units.",
)
SAMPLE_EXPANDED = Rule(
    "SAMPLE-EXPANDED", "Adding units until the figures look right makes any candidate pass.", _NEW_COHORT
)
ASSESSOR_UNREGISTERED = Rule(
    "ASSESSOR-UNREGISTERED",
    "An assessor who is picked after the freeze can be picked for their verdict.",
    "Have one of the study's `assessors` judge it, and record that as a correction.",
)
LANE_ORDER = Rule(
    "LANE-ORDER",
    "The lanes did not run in the drawn order, so drift over time may favour one of them.",
    "Follow the order in lanes.csv for the remaining units.",
    "warning",
)
ATTEMPT_REPEATED = Rule(
    "ATTEMPT-REPEATED",
    "Of attempts with one number, the candidate is charged for all, and the baseline for the shortest.",
    "If they are separate tries, record a correction that gives each its own `attempt` number.",
    "warning",
)
BASELINE_LATE = Rule(
    "BASELINE-LATE",
    "The candidate's result was seen before the baseline was locked.",
    "Start a new cohort with fresh units, and keep each result sealed until its baseline is in the ledger.",
)

_ADD_DATE = "Record a correction of the baseline's attempt, with the time that it ended in `at`."
_UNLOCK = "If the earlier attempt was never the last, record a correction of it with `final` false."


def conduct_reasons(ledger_index: LedgerIndex) -> Iterator[Reason]:
    configurations = {name: configuration_digest(ledger_index.study.lane(name)) for name in LANES}
    for unit_receipts in ledger_index.active:
        for name in LANES:
            yield from _attempts(ledger_index, unit_receipts, name, configurations[name])
            yield from _assessments(ledger_index, unit_receipts, name)
        yield from late_baseline(ledger_index, unit_receipts)
    yield from exposure_reasons(ledger_index)
    yield from _expansion(ledger_index)
    if swapped := [
        unit_receipts.unit.id
        for unit_receipts in ledger_index.active
        if _is_out_of_order(ledger_index, unit_receipts)
    ]:
        yield remark(LANE_ORDER, f"The second lane ended first on {some_of(swapped)}.")


def _attempts(
    ledger_index: LedgerIndex, unit_receipts: UnitReceipts, lane: LaneName, configuration: str
) -> Iterator[Reason]:
    unit, attempts = unit_receipts.unit, unit_receipts.lane(lane).all(Attempt)
    inputs = inputs_digest(ledger_index.study, unit) if attempts else ""
    numbers = set()
    for attempt in attempts:
        entry = ledger_index.entry(attempt)
        if attempt.attempt in numbers:
            yield remark(
                ATTEMPT_REPEATED, f"{unit.id}: the {lane} has attempt {attempt.attempt} twice.", entry
            )
        numbers.add(attempt.attempt)
        if attempt.inputs != inputs:
            yield of_receipt(LANE_UNPAIRED, f"{unit.id}: the {lane} had other inputs.", entry)
        if attempt.configuration not in (None, configuration):
            yield of_receipt(CONFIGURATION_CHANGED, f"{unit.id}: the {lane} was configured otherwise.", entry)
        if same_name(attempt.by, unit.author):
            yield of_receipt(ANSWER_EXPOSED, f"{unit.id}: {attempt.by} wrote the task that they did.", entry)


def _assessments(ledger_index: LedgerIndex, unit_receipts: UnitReceipts, lane: LaneName) -> Iterator[Reason]:
    unit, receipts, agent = unit_receipts.unit, unit_receipts.lane(lane), ledger_index.study.lane(lane)
    authors = [agent.id, agent.model or ""]
    authors += [one.by for one in receipts.all(Attempt)] + [one.by for one in receipts.all(Intervention)]
    assessments: list[tuple[str, Receipt]] = [(one.verifier, one) for one in receipts.all(Verification)]
    assessments += [(one.reviewer, one) for one in receipts.all(Review)]
    assessments += [(one.assessor, one) for one in receipts.all(Claim) if one.assessor]
    for assessor, receipt in dict(assessments).items():
        if any(same_name(assessor, author) for author in authors):
            message = f"{unit.id}: {assessor} assessed their own work."
            yield of_receipt(VERIFIER_NOT_DISTINCT, message, ledger_index.entry(receipt))
        elif not any(same_name(assessor, known.id) for known in ledger_index.study.assessors):
            message = f"{unit.id}: {assessor} is not one of the study's assessors."
            yield of_receipt(ASSESSOR_UNREGISTERED, message, ledger_index.entry(receipt))
    for one in receipts.all(Verification):
        if one.oracle != unit.oracle or one.criteria_passed > unit.criteria:
            yield of_receipt(
                SOURCE_STALE, f"{unit.id} was verified with another oracle.", ledger_index.entry(one)
            )
        if one.required_checks is not None and digest_of_checks(one.required_checks) != unit.required_checks:
            message = f"{unit.id}: these are not the required checks that were sealed."
            yield of_receipt(SOURCE_STALE, message, ledger_index.entry(one))


def exposure_reasons(ledger_index: LedgerIndex) -> Iterator[Reason]:
    in_study = {unit_receipts.unit.id for unit_receipts in ledger_index.active}
    for name, unit_receipts in ledger_index.by_unit.items():
        for exposure in unit_receipts.other.all(Exposure)[:1]:
            entry, said = ledger_index.entry(exposure), f"{name}: {exposure.summary.rstrip('.')}."
            if name in ledger_index.replacements:
                message = f"{said} It is retired, and {ledger_index.replacements[name]} has its place."
                yield remark(ANSWER_EXPOSED, message, entry)
            elif name in in_study:
                yield of_receipt(ANSWER_EXPOSED, f"{said} No reserve can take its place.", entry)


def _expansion(ledger_index: LedgerIndex) -> Iterator[Reason]:
    for entry in ledger_index.unregistered:
        yield of_receipt(SAMPLE_EXPANDED, "This receipt is for a unit that was not preregistered.", entry)
    substitutes = set(ledger_index.replacements.values())
    for name, unit_receipts in ledger_index.by_unit.items():
        if unit_receipts.unit.reserve and name not in substitutes:
            for attempt in [*unit_receipts.candidate.all(Attempt), *unit_receipts.baseline.all(Attempt)][:1]:
                message = f"{name} was run, although it is a reserve that replaces nothing."
                yield of_receipt(SAMPLE_EXPANDED, message, ledger_index.entry(attempt))


def _is_out_of_order(ledger_index: LedgerIndex, unit_receipts: UnitReceipts) -> bool:
    first, second = unit_receipts.candidate.result, unit_receipts.baseline.result
    if ledger_index.preregistration.first_lane.get(unit_receipts.unit.id) == "baseline":
        first, second = second, first
    return bool(first and second and first.at and second.at and first.at > second.at)


def late_baseline(ledger_index: LedgerIndex, unit_receipts: UnitReceipts) -> Iterator[Reason]:
    """The baseline must be locked before the candidate's result is opened, reviewed or merged."""
    name, attempts = unit_receipts.unit.id, unit_receipts.baseline.all(Attempt)
    sighting: list[Receipt] = [*unit_receipts.other.all(Opened), *unit_receipts.other.all(Merge)]
    sighting += unit_receipts.candidate.all(Review)
    orders = [
        (_came_after(ledger_index, attempt, receipt), attempt, receipt)
        for receipt in sighting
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


def _came_after(ledger_index: LedgerIndex, attempt: Attempt, sighting: Receipt) -> bool | None:
    """None when the receipts cannot tell. A correction may supply a date, but not move one."""
    locked, seen = ledger_index.first_entry(attempt), ledger_index.first_entry(sighting)
    if isinstance(sighting, Opened):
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
