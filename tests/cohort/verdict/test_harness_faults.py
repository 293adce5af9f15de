"""A fault of the harness is shown, and never helps the candidate."""

import pytest
from msgspec.structs import replace

from burden.cohort.ledger.receipts import Attempt, Verification
from burden.cohort.study.model import configuration_digest
from burden.cohort.study.synthetic.selfcheck import FIRST

from support.cohorts import PROMOTE, change_all, fail, found, names, said, sound

AGENT = {"kind": "agent", "model": "old"}


def slow_study():
    """The candidate takes 1.22 times as long as another agent."""
    study = sound()
    study.change_study(baseline=replace(study.frozen.study.baseline, **AGENT))
    configuration = configuration_digest(study.frozen.study.baseline)
    change_all(study, Attempt, "baseline", seconds=90, configuration=configuration)
    change_all(study, Attempt, seconds=112)
    for lane in ("candidate", "baseline"):
        change_all(study, Verification, lane, seconds=10)
    return study


def try_before(study, unit, lane, **values):
    last = study.find(Attempt, unit, lane)
    study.change(last, attempt=2)
    study.receipts.insert(0, replace(last, final=False, revision=None, **values))


def time_ratio(verdict):
    return verdict.whole.metrics["elapsedTime"].measure.estimate


@pytest.mark.parametrize("ended", ["timed-out", "blocked", "lost", "crashed"])
def test_an_outage_on_ten_baselines_promotes_nothing(ended):
    study = slow_study()
    for unit in names(study, 10):
        try_before(study, unit, "baseline", ended=ended, seconds=1800)
    verdict = study.verdict()
    assert (said(verdict), time_ratio(verdict)) == ((1, "FLOOR-MISSED"), pytest.approx(1.22))
    assert "18,000 s" in found(verdict, "HARNESS-FAULT")[0].message


@pytest.mark.parametrize(
    ("kind", "values", "seconds"),
    [
        (Attempt, {"ended": "timed-out"}, 10),
        (Attempt, {"ended": "timed-out", "fault_seconds": 0}, 1810),
        (Attempt, {"ended": "crashed"}, 1810),
        (Attempt, {"fault_seconds": 1700}, 110),
        (Verification, {"accepted": False, "criteria_passed": 0, "note": "It timed out."}, 90),
        (Verification, {"accepted": False, "criteria_passed": 0}, 90),
    ],
)
def test_a_baseline_is_credited_with_its_own_time_only(kind, values, seconds):
    study = slow_study()
    study.change(study.find(kind, lane="baseline"), seconds=1800, **values)
    verdict = study.verdict()
    assert verdict.outcomes[0].baseline_seconds == seconds
    assert bool(found(verdict, "HARNESS-FAULT")) == (seconds < 1800)


@pytest.mark.parametrize("note", ["", "wrong output"])
def test_a_baseline_that_fails_in_the_usual_time_is_no_fault(note):
    study = slow_study()
    study.change(
        study.find(Verification, lane="baseline"), seconds=15, accepted=False, criteria_passed=0, note=note
    )
    verdict = study.verdict()
    assert (verdict.outcomes[0].baseline_seconds, found(verdict, "HARNESS-FAULT")) == (105, [])


def test_the_candidate_is_charged_for_a_fault():
    study = slow_study()
    try_before(study, FIRST, "candidate", ended="blocked", seconds=600, fault_seconds=590)
    verdict = study.verdict()
    assert verdict.outcomes[0].seconds == 722
    assert "The candidate lost 600 s" in found(verdict, "HARNESS-FAULT")[0].message


@pytest.mark.parametrize("lane", ["candidate", "baseline"])
@pytest.mark.parametrize("ended", ["blocked", "lost"])
def test_a_fault_that_is_marked_final_is_no_result(lane, ended):
    study = sound()
    study.change(study.find(Attempt, lane=lane), ended=ended, revision=None)
    assert said(study.verdict()) == (3, "LANE-UNPAIRED")


@pytest.mark.parametrize(("ended", "expected"), [("blocked", (1, "CHECK-MISSED")), ("crashed", PROMOTE)])
def test_a_check_in_work_that_a_fault_threw_away_is_not_counted(ended, expected):
    study = sound()
    try_before(study, FIRST, "candidate", ended=ended)
    study.change(final_attempt(study), checks=[])
    assert said(study.verdict()) == expected


def final_attempt(study):
    tries = (one for one in study.receipts if isinstance(one, Attempt) and one.lane == "candidate")
    return next(one for one in tries if one.final)


@pytest.mark.parametrize(
    ("units", "tokens", "expected"), [(29, 5, (3, "HARNESS-FAULT")), (28, 5, PROMOTE), (29, 0, PROMOTE)]
)
def test_second_tries_cannot_carry_the_success_floor(units, tokens, expected):
    study = sound()
    for unit in names(study, units):
        used = {"input_tokens": tokens, "output_tokens": tokens, "cached_tokens": 0}
        try_before(study, unit, "candidate", ended="blocked", seconds=1, **used)
    assert said(study.verdict()) == expected


@pytest.mark.parametrize(("fault_seconds", "tokens"), [(None, 400_000), (0, 2)])
def test_a_timeout_that_may_be_a_stall_saves_the_candidate_nothing(fault_seconds, tokens):
    study = sound()
    fail(study, FIRST)
    used = {"input_tokens": 1, "output_tokens": 1, "cached_tokens": 0}
    study.change(study.find(Attempt), ended="timed-out", fault_seconds=fault_seconds, **used)
    assert study.verdict().outcomes[0].tokens == tokens
