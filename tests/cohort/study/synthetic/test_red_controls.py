import pytest

from burden.cohort.study.synthetic import selfcheck
from burden.cohort.study.synthetic.selfcheck import FAULTS
from burden.cohort.verdict import judge
from burden.core.status import Status

from support.pilots import NOTHING_BROKEN, held, pilot

CODES = """METRIC-MISSING MEASUREMENT-FABRICATED PREREQUISITE-OPEN UNIT-REPEATED ANSWER-EXPOSED LANE-UNPAIRED
BASELINE-LATE THRESHOLD-WEAK LEG-UNPRICED CHECK-MISSED CLAIM-FABRICATED DESIGN-MISSING COHORT-UNDERSIZED
SAMPLE-EXPANDED RESULT-SYNTHETIC SOURCE-STALE VERIFIER-NOT-DISTINCT WORST-CASE-MISSED LIMIT-EXCEEDED"""


def test_every_fault_holds_with_its_code_and_the_sound_study_is_clean_after_each(burden):
    result = burden("cohort", "selfcheck", "--json")
    assert (result.exit, result.codes) == (0, set())
    cases = result.json["cases"]
    assert {code for case in cases for code in case["codes"]} == set(CODES.split())
    assert {(case["outcome"], len(case["codes"]), case["cleanAfter"]) for case in cases} == {
        ("HOLD", 1, True)
    }


@pytest.mark.parametrize(
    ("name", "sabotage", "message"),
    [
        ("broken_locks", lambda _: [], "The case check-missed gave PROMOTE"),
        ("worst", lambda _: Status.PASS, "The case check-missed gave PROMOTE"),
        ("worst", lambda _: Status.FAIL, "After check-missed, the sound study gave HOLD"),
    ],
)
def test_selfcheck_fails_when_the_evaluator_is_sabotaged(burden, monkeypatch, name, sabotage, message):
    monkeypatch.setattr(selfcheck, "FAULTS", [one for one in FAULTS if one.name == "check-missed"])
    monkeypatch.setattr(judge, name, sabotage)
    result = burden("cohort", "selfcheck", "--json")
    assert result.exit == 1
    assert result.findings("SELFCHECK-FAILED")[0]["message"].startswith(message)


def test_a_sound_pilot_breaks_nothing():
    assert held(pilot()) == held(pilot(3)) == NOTHING_BROKEN


@pytest.mark.parametrize(
    "fault",
    [
        one
        for one in FAULTS
        if one.code not in ("COHORT-UNDERSIZED", "DESIGN-MISSING") and "limit" not in one.name
    ],
    ids=lambda one: one.name,
)
def test_a_red_control_fails_a_pilot_too(fault):
    study = pilot()
    fault.change(study)
    exit_code, *codes = held(study)
    assert exit_code == (3 if fault.name in ("metric-missing", "no-partner") else 1)
    assert fault.code in codes
