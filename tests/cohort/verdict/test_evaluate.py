"""From `init` to PROMOTE, through the public commands."""

import re
from datetime import timedelta
from pathlib import Path

import msgspec
import pytest

from burden.capture import clock
from burden.cohort.ledger.receipts import Defect
from burden.cohort.study.folder import read_preregistration
from burden.cohort.study.synthetic.simulate import FROZEN_AT, NO_FAULTS, OBSERVED_AT, synthetic_receipts
from burden.cohort.study.units_table import units_bytes

from support.cohorts import sound

STUDY = Path("study")
WORK_RECORDED = FROZEN_AT + timedelta(days=21)
PRICES = """prices:
  models: {agent-1: {input: 3, output: 15, cached: 0.3}}
  computePerHour: 0
  toolsPerAttempt: 0
"""


class Owner:
    """Someone who runs a study from the command line."""

    def __init__(self, burden, monkeypatch):
        self.burden, self.now = burden, FROZEN_AT
        monkeypatch.setattr(clock, "now", lambda: self.now)

    def run(self, command, *words):
        return self.burden("cohort", command, STUDY, *words, "--json")

    def freeze(self):
        assert self.burden("cohort", "init", STUDY).exit == 0
        text = re.sub(r"seed: \d+", "seed: 1", (STUDY / "study.yaml").read_text())
        for key, value in {
            "host": "codex",
            "version": '"1"',
            "model": "agent-1",
            "tokens": 400000,
            "usd": 2,
        }.items():
            text = text.replace(f"{key}: FILL-IN", f"{key}: {value}")
        (STUDY / "study.yaml").write_text(text.replace("id: burden", "id: harness") + PRICES)
        units = [msgspec.structs.replace(unit, stratum="all") for unit in sound().frozen.units]
        (STUDY / "units.csv").write_bytes(units_bytes(units))
        rates = ("--success", 0.97, "--interventions", 0.03, "--reverts", 0, "--fidelity", 1)
        assert self.run("design", *rates).exit == 0
        self.digest = self.run("freeze").json["preregistrationSha256"]
        *self.work, self.observation = synthetic_receipts(read_preregistration(STUDY)[0], NO_FAULTS)

    def record(self, at, *receipts):
        self.now = at
        Path("receipts.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(receipts))
        recorded = self.run("record", "receipts.jsonl")
        assert recorded.exit == 0, recorded.out + recorded.err
        return recorded.json["ledgerSha256"]

    def evaluate(self, *words):
        return self.run("evaluate", "--trusted-preregistration-sha256", self.digest, *words)


@pytest.fixture
def owner(burden, monkeypatch):
    owner = Owner(burden, monkeypatch)
    owner.freeze()
    return owner


def verdict(result):
    return result.json["outcome"], result.exit, *sorted(result.errors)


def test_a_frozen_study_with_no_results_holds_and_states_no_figure(owner):
    result = owner.evaluate()
    assert verdict(result) == ("HOLD", 3, "METRIC-MISSING")
    metrics = result.json["metrics"].values()
    assert [(m["status"], m["estimate"], m["lower"], m["upper"]) for m in metrics] == [
        ("NOT TESTED", None, None, None)
    ] * 9
    status = owner.run("status")
    assert status.exit == 3
    assert {what: len(units) for what, units in status.json["owed"].items()} == {
        "candidate": 200,
        "baseline": 200,
    }
    assert "the baseline's final attempt" in owner.burden("cohort", "status", STUDY).out


def test_a_complete_study_is_promoted_only_with_its_windows_closed_and_its_anchors(owner):
    owner.record(WORK_RECORDED, *owner.work)
    waiting = owner.evaluate()
    assert verdict(waiting) == ("HOLD", 3, "WINDOW-OPEN")
    assert set(owner.run("status").json["owed"]) == {"revertWindow", "defectWindow"}
    assert owner.evaluate("--as-of", "2099-01-01T00:00Z").out == waiting.out

    head = owner.record(OBSERVED_AT, owner.observation)
    promoted = owner.evaluate()
    assert verdict(promoted) == ("PROMOTE", 0)
    assert (promoted.json["units"], promoted.json["ledgerSha256"]) == (200, head)
    assert owner.run("status").exit == 0
    assert owner.evaluate("--as-of", WORK_RECORDED.isoformat()).out == waiting.out
    assert owner.evaluate("--trusted-ledger-sha256", head).out == promoted.out
    assert verdict(owner.run("evaluate")) == ("HOLD", 3, "ANCHOR-MISSING")
    wrong = owner.run("evaluate", "--trusted-preregistration-sha256", "0" * 64)
    assert verdict(wrong) == ("HOLD", 1, "ANCHOR-MISMATCH")

    ledger = STUDY / "ledger.jsonl"
    before_the_defect = ledger.read_bytes()
    defect = Defect(unit="task-007", material=True, summary="It drops the last row.")
    later_head = owner.record(OBSERVED_AT + timedelta(days=1), defect)
    assert verdict(owner.evaluate()) == ("HOLD", 1, "DEFECT-ESCAPED")
    earlier = owner.evaluate("--as-of", OBSERVED_AT.isoformat())
    assert verdict(earlier) == ("HOLD", 1, "DEFECT-ESCAPED", "VERDICT-SUPERSEDED")
    assert "leaves out 1 later receipt" in earlier.err
    assert owner.evaluate("--as-of", WORK_RECORDED.isoformat()).exit == 1
    hidden = owner.evaluate("--as-of", OBSERVED_AT.isoformat(), "--trusted-ledger-sha256", later_head)
    assert verdict(hidden) == ("HOLD", 1, "ANCHOR-MISMATCH", "DEFECT-ESCAPED", "VERDICT-SUPERSEDED")

    ledger.write_bytes(ledger.read_bytes().replace(b'"material":true', b'"material":false'))
    assert verdict(owner.evaluate()) == ("HOLD", 1, "LEDGER-BROKEN")
    ledger.write_bytes(before_the_defect)
    (STUDY / "ledger.end").unlink()
    assert verdict(owner.evaluate("--trusted-ledger-sha256", later_head)) == ("HOLD", 1, "ANCHOR-MISMATCH")

    study = STUDY / "study.yaml"
    study.write_text(study.read_text().replace("usd: 2", "usd: 3"))
    assert verdict(owner.evaluate()) == ("HOLD", 1, "SOURCE-STALE")


@pytest.mark.parametrize(
    "words", [("--as-of", "2026-03-01"), ("--as-of", "soon"), ("--trusted-preregistration-sha256", "")]
)
def test_a_flag_that_cannot_be_read_is_a_usage_error(burden, words):
    result = burden("cohort", "evaluate", STUDY, *words)
    assert (result.exit, words[0] in result.err) == (2, True)


def test_status_tells_of_a_change_since_the_freeze(owner):
    study = STUDY / "study.yaml"
    study.write_text(study.read_text().replace("seed: 1", "seed: 2"))
    status = owner.run("status")
    assert (status.exit, [one["path"] for one in status.findings("SOURCE-STALE")]) == (1, [study.as_posix()])


def test_recording_an_edited_file_again_says_that_it_corrects_nothing(owner):
    first, second = (Defect(unit=unit, material=True, summary="x") for unit in ("task-001", "task-002"))
    owner.record(WORK_RECORDED, first, second)
    assert "`corrects`" not in owner.burden("cohort", "record", STUDY, "receipts.jsonl").out
    edited = Path("receipts.jsonl").read_text().replace("true", "false", 1)
    Path("receipts.jsonl").write_text(edited)
    assert "`corrects`" in owner.burden("cohort", "record", STUDY, "receipts.jsonl").out
