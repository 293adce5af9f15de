import pytest
from msgspec.structs import replace

from burden.cohort.ledger.receipts import (
    Attempt,
    Claim,
    Intervention,
    Merge,
    Observation,
    Revert,
    Review,
    Verification,
)
from burden.cohort.study.model import Prices, Weights
from burden.cohort.study.synthetic.selfcheck import FIRST
from burden.cohort.study.synthetic.simulate import FROZEN_AT, OBSERVED_AT
from burden.cohort.verdict.missing_evidence import MissingEvidence
from burden.cohort.verdict.outcomes import legs_of, tokens_of

from support.cohorts import sound
from support.pilots import DAY, OTHER, outcome, pilot


@pytest.mark.parametrize(
    ("kind", "lane", "values", "missing"),
    [
        (Attempt, "candidate", {"seconds": None}, [MissingEvidence.TIME, MissingEvidence.TOKENS]),
        (Attempt, "candidate", {"input_tokens": None, "model_usd": 1}, [MissingEvidence.TOKENS]),
        (Attempt, "candidate", {"output_tokens": None, "model_usd": 1}, [MissingEvidence.TOKENS]),
        (Attempt, "baseline", {"attempt": 2}, [MissingEvidence.EARLIER_ATTEMPTS]),
        (Claim, "candidate", {"assessor": None}, [MissingEvidence.CLAIMS]),
        (Claim, "candidate", {"verdict": "unreviewed", "evidence": None}, [MissingEvidence.CLAIMS]),
        (Attempt, "candidate", {"at": None}, []),
        (
            Merge,
            "candidate",
            {"at": OBSERVED_AT},
            [MissingEvidence.REVERT_WINDOW, MissingEvidence.DEFECT_WINDOW],
        ),
        (
            Attempt,
            "candidate",
            {"at": OBSERVED_AT},
            [MissingEvidence.REVERT_WINDOW, MissingEvidence.DEFECT_WINDOW],
        ),
    ],
)
def test_what_is_unknown_is_missing_evidence(kind, lane, values, missing):
    study = pilot()
    study.change(study.find(kind, lane=lane), **values)
    assert outcome(study).missing == missing


@pytest.mark.parametrize(
    ("kind", "missing"),
    [(Claim, MissingEvidence.CLAIMS), (Merge, MissingEvidence.MERGE), (Review, MissingEvidence.REVIEW)],
)
def test_what_is_absent_is_missing_evidence(kind, missing):
    study = pilot()
    study.remove(*(one for one in study.receipts if isinstance(one, kind)))
    assert (outcome(study).missing, outcome(study).reverted) == ([missing], None if kind is Merge else False)


def test_every_attempt_of_an_agent_has_its_configuration():
    study = pilot()
    study.receipts.append(replace(study.find(Attempt), attempt=2, configuration=None))
    assert outcome(study).missing == [MissingEvidence.CONFIGURATION]


def test_the_last_attempt_is_the_result():
    study = pilot()
    study.receipts.insert(0, replace(study.find(Attempt), attempt=2, final=False))
    assert outcome(study).missing == [MissingEvidence.CANDIDATE]


@pytest.mark.parametrize("values", [{"accepted": False}, {"criteria_passed": 2}, {"oracle": OTHER}])
def test_a_result_is_verified_only_if_accepted_in_full_by_its_own_oracle(values):
    study = pilot()
    study.change(study.find(Verification), **values)
    assert outcome(study).verified is False


def test_a_crash_is_a_failure_of_no_quality():
    study = pilot()
    study.change(study.find(Attempt), ended="crashed", revision=None)
    study.remove(*(one for one in study.receipts if isinstance(one, Claim)))
    assert (outcome(study).verified, outcome(study).quality, outcome(study).missing) == (False, 0, [])


def test_time_counts_both_verifications_and_a_doubled_baseline_at_its_shortest():
    study = pilot()
    study.receipts.append(replace(study.find(Attempt, lane="baseline"), seconds=500))
    assert (outcome(study).seconds, outcome(study).baseline_seconds) == (
        study.find(Attempt).seconds + study.find(Verification).seconds,
        500 + study.find(Verification, lane="baseline").seconds,
    )


def test_one_intervention_counts():
    study = pilot()
    assert outcome(study).intervened is False
    study.receipts.append(Intervention(unit=FIRST, by="operator-1", minutes=2))
    assert outcome(study).intervened is True


def test_one_revert_in_the_window_counts_beside_one_after_it():
    study = pilot()
    merged = study.find(Merge).at
    study.receipts += [Revert(at=merged + days * DAY, unit=FIRST) for days in (1, 15)]
    assert outcome(study).reverted is True


def test_only_a_supported_claim_counts_as_supported():
    study = pilot()
    claim = study.find(Claim)
    study.receipts += [replace(claim, text=one, verdict=one) for one in ("immaterial", "unsupported")]
    assert outcome(study).claims == (3, 4)


def test_a_cost_is_exact_and_unknown_without_its_price():
    study = sound(1)
    usage = {"input_tokens": 10**6, "cached_tokens": None, "output_tokens": 10**6, "seconds": 3600}
    attempt, prices = replace(study.find(Attempt), **usage), study.frozen.study
    assert (tokens_of(attempt), legs_of(attempt, prices)) == (
        2 * 10**6,
        {"model": 18, "tools": 0.01, "compute": 0.1},
    )
    assert legs_of(replace(attempt, cached_tokens=10**7), prices)["model"] == 15.3
    assert set(legs_of(attempt, replace(prices, prices=Prices())).values()) == {None}


@pytest.mark.parametrize("absent", [Merge, Observation])
def test_a_revert_is_known_before_its_window_is_closed(absent):
    study = pilot()
    study.receipts.append(Revert(at=study.find(Merge).at, unit=FIRST))
    study.remove(*(one for one in study.receipts if isinstance(one, absent)))
    assert outcome(study).reverted is True
    assert study.verdict().whole.metrics["escapedDefects"].status == "NOT TESTED"


def test_an_early_look_does_not_undo_a_late_one():
    study = pilot()
    study.receipts.append(replace(study.find(Observation, None), at=FROZEN_AT))
    assert outcome(study).missing == []


def test_a_free_leg_takes_nothing_off_the_cost():
    study = pilot()
    study.change_study(prices=Prices())
    study.change(study.find(Attempt), model_usd=3, tools_usd=0, compute_usd=0)
    assert outcome(study).usd == 3
    assert study.verdict().whole.metrics["tokensAndCost"].measure == (2, 2, 2)


@pytest.mark.parametrize(
    ("score", "quality"), [(0.79999999999999, 0.79999999999999), (0.799999999999998, 0.8)]
)
def test_quality_is_kept_to_fourteen_places(score, quality):
    study = pilot()
    study.change(study.find(Review), **dict.fromkeys(Weights.__struct_fields__, score))
    assert outcome(study).quality == quality


def test_an_extra_check_does_not_stand_for_a_required_one():
    study = pilot()
    study.change(study.find(Attempt), checks=["lint", "spelling"])
    assert outcome(study).checks == (1, 2)
