"""From a lane's attempts in the store to receipts in the ledger."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from burden.capture import clock, hosts
from burden.capture.runner import AttemptSummary
from burden.capture.snapshots import TOOL_CACHES, Snapshot
from burden.capture.trial import Agent, Record
from burden.capture.wire.model import Usage
from burden.cohort.lanes.claims.activity import Activity, activity_of, checks_run, with_trace
from burden.cohort.lanes.claims.joining import Changes
from burden.cohort.ledger.receipts import Attempt, Entry
from burden.cohort.study.model import LaneName, Preregistration, Unit, configuration_digest, inputs_digest
from burden.cohort.units.task import Task
from burden.core.digests import digest_document

# No field of a receipt has the agent's version, so the note is its only place in a ledger.
_VERSION_IN_NOTE = re.compile(r"Try [0-9a-f]{12} with (\S+)\.(?: |$)")


def as_first_recorded(entries: Iterable[Entry]) -> defaultdict[tuple[str, LaneName], list[Attempt]]:
    """The ledger's attempts by unit and lane. Corrections are left out, since they may change the times."""
    found = defaultdict(list)
    for entry in entries:
        if isinstance(entry.receipt, Attempt) and not entry.receipt.corrects:
            found[entry.receipt.unit, entry.receipt.lane].append(entry.receipt)
    return found


def unrecorded(
    history: Sequence[AttemptSummary], receipts: Iterable[Attempt], frozen_at: datetime
) -> Iterator[tuple[int, AttemptSummary]]:
    """The stored attempts of one lane of a unit that have no receipt, each with its place in the history.

    A lane makes one attempt at a time, so their times tell them apart. Each receipt answers for one.
    """
    unmatched = list(receipts)
    for position, tried in enumerate(history):
        if receipt := next((one for one in unmatched if _is_receipt_of(tried, one, frozen_at)), None):
            unmatched.remove(receipt)
        else:
            yield position, tried


def not_in_store(
    history: Sequence[AttemptSummary], receipts: Iterable[Attempt], frozen_at: datetime
) -> list[Attempt]:
    return [one for one in receipts if not any(_is_receipt_of(tried, one, frozen_at) for tried in history)]


def _is_receipt_of(tried: AttemptSummary, receipt: Attempt, frozen_at: datetime) -> bool:
    if tried.started is None or receipt.at is None:  # It was killed before its start was written.
        return tried.started is None and receipt.at is None and receipt.ended == "lost"
    if abs((receipt.at - tried.started).total_seconds() - (receipt.seconds or 0)) < 1e-6:
        return True  # This holds even if the store has since lost the attempt's record.
    # `attempt_receipt` moves a time that is before the freeze, or in the future.
    return (
        tried.started <= receipt.at <= max(frozen_at, tried.started + timedelta(seconds=tried.seconds or 0))
    )


def versions_used(entries: Iterable[Entry], lane: LaneName) -> set[str]:
    """Only a result pins the version: a program that could not start may yet be mended."""
    receipts = (entry.receipt for entry in entries)
    notes = (one.note for one in receipts if isinstance(one, Attempt) and one.lane == lane and one.final)
    return {found[1] for note in notes if (found := _VERSION_IN_NOTE.match(note))}


def is_result(record: Record | None) -> bool:
    """A fault of the harness is never the agent's result, whatever the agent had done by then."""
    return record is not None and record.is_final and record.ended != "blocked"


def tree_of(record: Record, base: Snapshot) -> Snapshot:
    made = Snapshot(record.files, record.links).only(
        lambda path: path in base.files or TOOL_CACHES.isdisjoint(path.lower().split("/"))
    )
    return base.under(made, [change.path for change in record.changes])


def changes_of(tree: Snapshot, base: Snapshot) -> Changes:
    changed, before = tree.changed_from(base).paths, base.paths
    return Changes(changed - before, changed & before, before - tree.paths, before)


def activity_in(record: Record, agent: Agent) -> Activity:
    activity = activity_of(record.events, sees_all=hosts.load(agent.host).shows_all_actions)
    return with_trace(activity, record.traced) if record.traced else activity


def exposure_in(record: Record, canaries: dict[str, str]) -> str | None:
    """Which canary was seen, and where."""
    texts = [record.output, record.stdout, record.reason, *(event.text for event in record.events)]
    names = [*record.files, *record.links, *record.links.values()]
    for label, canary in canaries.items():
        if label in record.seen:
            return f"{label} was in request {record.seen[label]} to the model"
        if any(canary in text for text in texts):
            return f"{label} was in the output"
        in_files = any(canary.encode() in blob.data for blob in record.files.values())
        if in_files or any(canary in name for name in names):
            return f"{label} was in the result"
    return None


def blank_receipt(frozen: Preregistration, unit: Unit, lane: LaneName) -> Attempt:
    config = frozen.study.lane(lane)
    return Attempt(
        unit=unit.id,
        lane=lane,
        by=config.id,
        inputs=inputs_digest(frozen.study, unit),
        configuration=configuration_digest(config),
        final=False,
        interventions=0,
    )


def closing_receipt(frozen: Preregistration, unit: Unit, lane: LaneName, number: int, reason: str) -> Attempt:
    """Fails a unit whose limit ran out before the lane had any result."""
    receipt = blank_receipt(frozen, unit, lane)
    add_usage(receipt, Usage(), 0.0)
    return replace(
        receipt, attempt=number, final=True, ended="timed-out", seconds=0, fault_seconds=0, note=reason
    )


def attempt_receipt(
    frozen: Preregistration, task: Task, lane: LaneName, agent: Agent, tried: AttemptSummary, position: int
) -> Attempt:
    """Not yet numbered, and not final."""
    record, config = tried.record, frozen.study.lane(lane)
    label = digest_document([position, str(tried.started)])[-12:]
    receipt = replace(
        blank_receipt(frozen, task.unit, lane),
        origin="scripted" if agent.script else "real",
        ended=record.ended if record else "lost",
        transcript=tried.transcript or None,
        note=f"Try {label} with {agent.version}. {record.reason if record else _lost_note(tried)}".strip(),
    )
    if tried.started:
        ended = tried.started + timedelta(seconds=tried.seconds or 0)
        receipt.at = max(frozen.frozen_at, min(ended, clock.now()))
    if agent.script:
        add_usage(receipt, Usage(), 0.0)
    if record is None or (record.ended != "blocked" and not record.seconds):
        return receipt  # A record with no time stands in for one that could not be made.
    receipt.seconds = record.seconds
    if is_result(record) and (record.waited or record.ended != "completed"):
        receipt.fault_seconds = min(record.waited, record.seconds)
    receipt.checks = checks_run(activity_in(record, agent), task.required_checks)
    if record.usage.input or not record.requests:  # No request has no input: the endpoint reported none.
        add_usage(receipt, record.usage, record.cost)
    if config.model is None and len(record.answered_by) == 1:
        receipt.model = record.answered_by[0]
    return receipt


def add_usage(receipt: Attempt, usage: Usage, cost: float | None) -> None:
    receipt.input_tokens, receipt.output_tokens, receipt.model_usd = usage.input, usage.output, cost
    # Some endpoints count these apart from their totals.
    receipt.cached_tokens = min(usage.cached, usage.input)
    receipt.reasoning_tokens = min(usage.reasoning, usage.output)


def _lost_note(tried: AttemptSummary) -> str:
    known = [f"{tried.seconds:.1f} seconds"] if tried.seconds else []
    if tried.usage and tried.usage.input:
        known.append(f"{tried.usage.input} input and {tried.usage.output} output tokens")
    if tried.cost:
        known.append(f"${tried.cost:.4f}")
    return "It was lost." + (f" It took at least {', '.join(known)}." if known else "")
