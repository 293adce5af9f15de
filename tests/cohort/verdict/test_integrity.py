import pytest
from msgspec.structs import replace

from burden.cohort.ledger.receipts import Attempt, Closure, Figure, Observation
from burden.cohort.study.model import Prerequisite
from burden.cohort.study.synthetic.simulate import OBSERVED_AT
from burden.cohort.verdict.integrity import Anchors, open_prerequisites, seal_reasons
from burden.cohort.verdict.judge import evaluate
from burden.core.findings import Finding

from support.cohorts import found
from support.pilots import DEFECT, OTHER, SECOND, held, pilot


def seals(cohort, *anchors):
    return [(one.status, one.finding.severity) for one in seal_reasons(cohort, Anchors(*anchors))]


def test_each_seal_holds_by_itself():
    cohort, failed = pilot().cohort(), [("FAIL", "error")]
    assert seals(cohort, cohort.digest, cohort.entries[-1].head) == []
    assert seals(cohort._replace(entries=[]), cohort.digest, cohort.digest) == []
    assert seals(cohort) == [("BLOCKED", "error")]
    assert seals(cohort, OTHER) == failed
    for head in (OTHER, cohort.digest, cohort.entries[0].head, cohort.entries[-2].head):
        assert seals(cohort, cohort.digest, head) == failed
    for status, severity in (("FAIL", "error"), ("PASS", "warning")):
        flawed = cohort._replace(ledger_findings=[Finding("LEDGER-BROKEN", severity, "", "")])
        assert seals(flawed, cohort.digest) == [(status, severity)]


def test_as_of_leaves_out_only_what_was_recorded_later():
    cohort = pilot().cohort()
    counts = [len(evaluate(cohort, Anchors(), OBSERVED_AT - n * SECOND).cohort.entries) for n in (0, 1)]
    assert counts == [len(cohort.entries), 0]


@pytest.mark.parametrize("lane", ["candidate", "baseline"])
def test_a_scripted_lane_makes_the_study_synthetic(lane):
    study = pilot()
    study.change_study(**{lane: replace(study.frozen.study.lane(lane), model_script="script.yaml")})
    assert [one.pointer for one in found(study.verdict(), "RESULT-SYNTHETIC")] == ["/study"]


def test_a_receipt_is_not_dated_after_the_ledger_took_it():
    study = pilot()
    assert held(study, [(study.find(Observation, None), -1)]) == (1, "RECEIPT-MISDATED")


def test_one_attempt_by_one_lane_bypasses_an_open_prerequisite():
    study = pilot(2)
    study.change_study(prerequisites=[Prerequisite("hidden", "No lane sees an oracle.", "open")])
    study.receipts = [study.find(Attempt)]
    assert held(study)[0] == 1
    study.receipts = [Closure(prerequisite="hidden")]
    assert [one.status for one in open_prerequisites(study.verdict().ledger_index)] == ["BLOCKED", "FAIL"]


def test_a_figure_is_true_of_the_ledger_now_or_when_it_was_stated():
    study = pilot()
    early, late = (Figure(metric="verifiedSuccess", value=1, note=note) for note in ("Early.", "Late."))
    study.receipts += [early, DEFECT]
    assert held(study, [(DEFECT, 1)]) == (1, "DEFECT-ESCAPED")
    study.receipts.append(late)
    assert held(study, [(DEFECT, 1), (late, 1)]) == (1, "DEFECT-ESCAPED", "MEASUREMENT-FABRICATED")


def test_a_figure_may_come_true_after_it_was_stated():
    study = pilot()
    study.receipts += [Figure(metric="verifiedSuccess", value=0), DEFECT]
    assert held(study, [(DEFECT, 1)]) == (1, "DEFECT-ESCAPED")


@pytest.mark.parametrize(("value", "errors"), [(0.9949999999999, 0), (0.994999999999, 1)])
def test_a_figure_is_compared_to_twelve_places(value, errors):
    study = pilot()
    study.receipts.append(Figure(metric="verifiedSuccess", value=value))
    assert len(found(study.verdict(), "MEASUREMENT-FABRICATED")) == errors


def test_a_figure_with_nothing_behind_it_is_fabricated():
    study = pilot()
    study.receipts = [Figure(metric="escapedDefects", value=0)]
    assert held(study) == (1, "MEASUREMENT-FABRICATED", "METRIC-MISSING")
