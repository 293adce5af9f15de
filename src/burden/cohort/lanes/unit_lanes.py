"""One unit's agent lanes: each is run and locked, and only then are they verified."""

from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from burden.capture.environment import Environment
from burden.capture.runner import Runner, Tried
from burden.capture.trial import Agent, Record, Trial
from burden.cohort.lanes import attempts
from burden.cohort.lanes.claims.joining import claims_of
from burden.cohort.lanes.pending import PendingLanes
from burden.cohort.lanes.results import keep_result, load_result
from burden.cohort.ledger.index import UnitReceipts
from burden.cohort.ledger.receipts import Attempt, Exposure, Receipt
from burden.cohort.ledger.run.recording import Recorder
from burden.cohort.study.model import LaneName
from burden.cohort.units import verifier
from burden.cohort.units.environments import environment_of
from burden.cohort.units.material import Material, open_material
from burden.core.errors import InputError
from burden.core.findings import Finding


class Stopped(NamedTuple):
    """Why a unit was left unfinished."""

    unit: str
    what: str
    cause: str


class _Stop(Exception):  # noqa: N818 - control flow, not an error
    def __init__(self, stopped: Stopped | None) -> None:
        self.stopped = stopped


class UnitRunner:
    def __init__(self, recorder: Recorder, runner: Runner, agents: Mapping[LaneName, Agent]) -> None:
        self.recorder, self.runner, self.agents = recorder, runner, agents
        self.folder: Path = recorder.folder
        self.recorded: set[tuple[str, LaneName, str]] = set()
        """The unit, lane and mark of each attempt that the ledger has."""
        self.findings: list[Finding] = []
        self.added = 0
        self.exposed = False

    def run(self, turns: PendingLanes) -> Stopped | None:
        unit_receipts = turns.unit_receipts
        material = open_material(self.folder, unit_receipts.unit)
        try:
            environment = environment_of(material, self.runner)
        except InputError as error:  # Raised, it would cut short the attempts that are being paid for.
            return Stopped(unit_receipts.unit.id, "The environment", error.message)
        try:
            revisions = dict(turns.to_verify)
            for lane in turns.to_run:
                if revision := self._run_lane(unit_receipts, material, environment, lane):
                    revisions[lane] = revision
            for lane, revision in revisions.items():
                if lane not in turns.held_back:
                    self._verify(material, environment, lane, revision)
        except _Stop as stop:
            return stop.stopped
        return None

    def _run_lane(
        self, unit_receipts: UnitReceipts, material: Material, environment: Environment, lane: LaneName
    ) -> str | None:
        name, agent = unit_receipts.unit.id, self.agents[lane]
        history, last = self._settle(self._trial(material, environment, lane))
        number = max((one.attempt for one in unit_receipts.lane(lane).all(Attempt)), default=0)
        receipts: list[Receipt] = []
        seen, revision = [], None
        for position, tried in enumerate(history):
            mark = attempts.mark_of(tried, position, agent)
            if (name, lane, mark.name) in self.recorded:
                continue
            receipt = attempts.attempt_receipt(
                self.recorder.preregistration, material, lane, agent, tried, mark
            )
            receipt.attempt = number = number + 1
            receipts.append(receipt)
            if tried.record and (where := attempts.exposure_in(tried.record, material.canaries)):
                seen.append(f"In attempt {number} of the {lane}, a canary from {where}.")
            if tried.record and attempts.is_result(tried.record):
                receipts += self._lock(receipt, material, tried.record)
                revision = receipt.revision
                break
        self._record([*(Exposure(unit=name, summary=summary) for summary in seen[:1]), *receipts], agent)
        if seen and not unit_receipts.other.all(Exposure):
            self.exposed = True
            raise _Stop(None)  # The ledger now says whether a reserve takes its place.
        if not any(isinstance(one, Attempt) and one.final for one in receipts):
            cause = last.reason or "Its result is on record, but a correction has unlocked the lane."
            raise _Stop(Stopped(name, f"The {lane}", cause))
        return revision

    def _trial(self, material: Material, environment: Environment, lane: LaneName) -> Trial:
        constraints = self.recorder.preregistration.study.constraints.strip()
        prompt = f"{material.brief.rstrip()}\n\n{constraints}\n" if constraints else material.brief
        return Trial(
            self.agents[lane],
            (prompt,),
            files=material.base.files,
            links=material.base.links,
            look_for=material.canaries,
            stands=True,
            traces=self.agents[lane].host == "command",
            scope=f"{self.recorder.digest} {lane}",
            shared=environment.shared,
            env=environment.env,
        )

    def _settle(self, first: Trial) -> tuple[list[Tried], Record]:
        """A trial that a fault cut short after the agent had acted is settled, so it goes on as another."""
        history: list[Tried] = []
        for repeat in count():
            trial = replace(first, repeat=repeat)
            before = self.runner.history(trial)
            records = (tried.record for tried in before)
            if not any(one and one.is_final and not attempts.is_result(one) for one in records):
                break
            history += before
        last = self.runner.get_or_run(trial).record
        return [*history, *self.runner.history(trial)], last

    def _lock(self, receipt: Attempt, material: Material, record: Record) -> Sequence[Receipt]:
        """Makes the receipt final, and returns the claims that go with it."""
        receipt.final = True
        if receipt.seconds is None:
            return []  # Its workspace could not be recorded, so it has no result.
        name, lane, base = receipt.unit, receipt.lane, material.base
        tree = attempts.tree_of(record, base)
        receipt.revision = keep_result(self.folder, name, lane, tree, base, record.output)
        activity = attempts.activity_in(record, self.agents[lane])
        return claims_of(name, lane, record.output, activity, attempts.changes_of(tree, base))

    def _verify(self, material: Material, environment: Environment, lane: LaneName, revision: str) -> None:
        name = material.unit.id
        tree = load_result(self.folder, name, lane, revision, material.base).tree
        verified = verifier.verify(material, environment, tree, self.runner, f"{self.recorder.digest} {lane}")
        if verified.unjudged:
            raise _Stop(Stopped(name, f"The verifier of the {lane}", verified.unjudged))
        self._record([verifier.receipt(material, verified, lane, revision)], self.agents[lane])

    def _record(self, receipts: Sequence[Receipt], agent: Agent) -> None:
        if not receipts:
            return
        for receipt in receipts if agent.script else ():
            receipt.origin = "scripted"
        appended = self.recorder.record(receipts)
        self.findings += appended.findings
        self.added += appended.added
