"""One small, good study on disk, for the tests of `freeze`, `record` and the ledger."""

import json
from datetime import UTC, datetime, timedelta

from burden.capture import clock
from burden.cohort.study.folder import read_cohort
from burden.core.digests import digest_bytes

FROZEN_AT = datetime(2030, 1, 1, 12, tzinfo=UTC)
DIGEST = digest_bytes(b"any")
STUDY = """\
studyVersion: 1
id: small
seed: 7
candidate: {id: new, kind: agent, host: codex, version: "1.0", model: m}
baseline: {id: manual, kind: manual}
strata: [{id: all, minimum: 3}]
budgets: {tokens: 1000, usd: 2}
limits: {seconds: 800, tokens: 5000, usd: 10}
assessors: [{id: burden, kind: program}, {id: rev-1, kind: person}]
"""
DESIGN = {"designVersion": 1, "method": "fixture", "units": 3, "chance": 0, "assumptions": {}, "seed": 1}
HEADER = "id,author,stratum,base,brief,oracle,requiredChecks,criteria,reserve\n"


def unit_row(number, checks="lint; test"):
    oracle = digest_bytes(b"oracle %d" % number)
    return f"task-{number},author-{number},all,{'a' * 40},briefs/{number}.md,{oracle},{checks},2,\n"


def write_small_study(folder):
    (folder / "briefs").mkdir(parents=True)
    for number in range(1, 5):
        (folder / "briefs" / f"{number}.md").write_text(f"Do job {number}.\n")
    (folder / "study.yaml").write_text(STUDY)
    (folder / "design.json").write_text(json.dumps(DESIGN))
    (folder / "units.csv").write_text(HEADER + "".join(map(unit_row, (1, 2, 3))))
    return folder


def set_clock(monkeypatch, **since_the_freeze):
    monkeypatch.setattr(clock, "now", lambda: FROZEN_AT + timedelta(**since_the_freeze))


def frozen_study(burden, folder, monkeypatch):
    """Frozen a year ago."""
    set_clock(monkeypatch)
    assert burden("cohort", "freeze", write_small_study(folder)).exit == 0
    set_clock(monkeypatch, days=365)
    return folder


def edit(path, old, new):
    data = path.read_bytes()
    assert old.encode() in data
    path.write_bytes(data.replace(old.encode(), new.encode(), 1))


def receipts_in(folder):
    return [entry.receipt for entry in read_cohort(folder).entries]
