import pytest
from msgspec.structs import replace

from burden.cohort.ledger.receipts import Attempt, Observation, Opened, Verification
from burden.cohort.study.synthetic.selfcheck import FIRST
from burden.cohort.study.synthetic.simulate import FROZEN_AT, OBSERVED_AT

from support.cohorts import correct, found
from support.pilots import DEFECT, EXPOSURE, held, pilot, with_reserves


@pytest.mark.parametrize(
    "other",
    [
        replace(DEFECT, unit="task-002", material=False),
        Observation(at=OBSERVED_AT, by="x", looked_for=["defects"], unit=FIRST),
    ],
)
def test_a_receipt_of_another_unit_or_kind_corrects_nothing(other):
    study = pilot(2)
    study.receipts.append(DEFECT)
    study.receipts.append(replace(other, corrects=study.cohort().entries[-1].id, note="It was mistyped."))
    assert held(study) == (1, "DEFECT-ESCAPED")


def test_an_opening_cannot_be_corrected_away():
    study = pilot()
    study.receipts.append(Opened(at=FROZEN_AT, unit=FIRST, by="reviewer-1"))
    correct(study, study.find(Opened), at=OBSERVED_AT)
    verdict = study.verdict()
    assert (len(found(verdict, "BASELINE-LATE")), verdict.ledger_index.corrections) == (1, [])


def test_reserves_are_called_up_in_the_order_of_the_exposures():
    study = with_reserves("task-003")
    study.receipts[:0] = [replace(EXPOSURE, unit="task-002"), EXPOSURE]
    assert study.verdict().ledger_index.replacements == {"task-002": "task-003"}


def test_a_reserve_that_is_not_needed_stays_out_even_if_exposed():
    study = with_reserves("task-002", "task-003")
    study.receipts[:0] = [EXPOSURE, replace(EXPOSURE, unit="task-003")]
    assert held(study) == (3, "METRIC-MISSING")
    assert [one.severity for one in found(study.verdict(), "ANSWER-EXPOSED")] == ["warning"]


def test_an_exposed_reserve_is_replaced_in_its_turn():
    study = with_reserves("task-002", "task-003")
    study.receipts[:0] = [EXPOSURE, replace(EXPOSURE, unit="task-002")]
    assert [one.unit.id for one in study.verdict().outcomes] == ["task-003"]


def test_a_result_is_known_from_its_first_verification():
    study = with_reserves("task-003")
    study.receipts += [EXPOSURE, replace(study.find(Verification), note="Run again.")]
    assert held(study) == (1, "ANSWER-EXPOSED")


@pytest.mark.parametrize(
    ("revision", "days", "is_retired"), [(None, 1, False), (None, 0, True), ("unverified", 1, True)]
)
def test_a_crash_is_known_once_it_is_in_the_ledger(revision, days, is_retired):
    study = with_reserves("task-003")
    study.change(study.find(Attempt), ended="crashed", revision=revision)
    study.remove(study.find(Verification))
    study.receipts.append(EXPOSURE)
    assert ("ANSWER-EXPOSED" not in held(study, [(EXPOSURE, days)])) is is_retired
