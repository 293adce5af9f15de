"""A frozen study of one unit, with a manual baseline and a kept result for the candidate."""

import shutil
from datetime import UTC, datetime, timedelta
from functools import cache

from burden.capture import clock
from burden.capture.snapshots import Snapshot
from burden.capture.trial import Blob
from burden.cohort.lanes.results import keep_result
from burden.cohort.ledger.receipts import Attempt
from burden.cohort.ledger.run.recording import record_receipts
from burden.cohort.study.folder import read_cohort
from burden.cohort.study.model import configuration_digest, inputs_digest
from burden.cohort.study.run import freeze
from burden.cohort.units import verifier
from burden.cohort.units.task import load_task

from support.histories import CODE, make_study

START = datetime(2031, 1, 1, tzinfo=UTC)
PART, BROKEN, FIXED = "calc/part1.py", CODE.format(n=1, sign="-"), CODE.format(n=1, sign="+")
ASSESSORS = [("burden", "program"), ("reviewer-1", "person"), ("model-1", "model")]
DESIGN = '{"designVersion": 1, "method": "fixture", "units": 1, "chance": 0, "assumptions": {}, "seed": 1}'


@cache
def _original(root):
    folder, _, _ = make_study(
        root / "people",
        baseline={"id": "people", "kind": "manual"},
        constraints="Add no dependency.",
        assessors=[{"id": name, "kind": kind} for name, kind in ASSESSORS],
    )
    (folder / "design.json").write_text(DESIGN)
    return folder


class People:
    def __init__(self, tmp_path_factory, folder, monkeypatch):
        self.folder = shutil.copytree(_original(tmp_path_factory.getbasetemp()), folder)
        self._monkeypatch = monkeypatch
        self.set_clock()
        freeze(folder)
        frozen = read_cohort(folder).preregistration
        self.study, self.unit = frozen.study, frozen.units[0].id
        self.task = load_task(folder, frozen.units[0])

    def set_clock(self, **since_the_freeze):
        self._monkeypatch.setattr(clock, "now", lambda: START + timedelta(**since_the_freeze))

    def finish(self, lane, files=None):
        """A fixture: the receipts of a verified lane, with nothing run."""
        top = Snapshot({path: Blob(data) for path, data in (files or {PART: FIXED.encode()}).items()})
        base, agent = self.task.base, self.study.lane(lane)
        revision = keep_result(self.folder, self.unit, lane, base.under(top), base, "")
        attempt = Attempt(
            at=clock.now(),
            unit=self.unit,
            lane=lane,
            by=agent.id,
            inputs=inputs_digest(self.study, self.task.unit),
            revision=revision,
            configuration=configuration_digest(agent),
        )
        verified = verifier.Verified(self.task.criteria, [], True, 1.0)
        self.record(attempt, verifier.receipt(self.task, verified, lane, revision))
        return revision

    def record(self, *receipts):
        record_receipts(self.folder, receipts)

    def receipts(self, kind):
        return [entry.receipt for entry in read_cohort(self.folder).entries if type(entry.receipt) is kind]
