import pytest
from msgspec.structs import replace

from burden.cohort.ledger.receipts import Attempt, Claim, Verification

from support.cohorts import found
from support.pilots import DEFECT, EXPOSURE, held, pilot, with_reserves


@pytest.mark.parametrize("lane", ["candidate", "baseline"])
def test_no_lock_shows_a_result_that_is_still_sealed(lane):
    study = pilot()
    study.change(study.find(Attempt), checks=[], input_tokens=None)
    study.change(study.find(Claim), verdict="fabricated")
    study.change(study.find(Attempt, lane=lane), final=False)
    assert held(study) == (3, "LANE-UNPAIRED")


def test_a_retired_unit_keeps_its_harm_even_with_no_baseline():
    study = with_reserves("task-003")
    study.remove(study.find(Attempt, lane="baseline"))
    study.change(study.find(Claim), verdict="fabricated")
    study.receipts.insert(0, EXPOSURE)
    assert held(study) == (1, "CLAIM-FABRICATED", "METRIC-MISSING")


@pytest.mark.parametrize(("accepted", "escaped"), [([False], 0), ([False, True], 1)])
def test_a_defect_escapes_if_any_verification_accepted_the_result(accepted, escaped):
    study = pilot()
    verification = study.find(Verification)
    study.remove(verification)
    study.receipts += [*(replace(verification, accepted=one) for one in accepted), DEFECT]
    assert len(found(study.verdict(), "DEFECT-ESCAPED")) == escaped


def test_unknown_tokens_break_a_lock_even_where_the_cost_is_stated():
    study = pilot()
    study.change(study.find(Attempt), input_tokens=None, model_usd=1)
    assert held(study) == (1, "LEG-UNPRICED")
