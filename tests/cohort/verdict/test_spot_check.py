"""The spot check, on the shared made-up cohort."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from burden.cohort.ledger.index import LedgerIndex
from burden.cohort.ledger.receipts import Claim, Review
from burden.cohort.study.assessors import judge_problems
from burden.cohort.study.model import Assessor, SpotCheck, Threshold, Weights
from burden.cohort.verdict.spot_check import samples_of, unchecked

from support.cohorts import PROMOTE, change_all, correct, found, said, sound

JUDGE = Assessor("judge", "model", "a-judge", calibration="calibration.json")
DISAGREES, MISSING = (1, "SPOT-CHECK-DISAGREES"), (3, "SPOT-CHECK-MISSING")


def scores(value):
    return dict.fromkeys(Weights.__struct_fields__, value)


def assessed(judge=JUDGE, **changes):
    """A model has passed everything."""
    study = sound()
    study.change_study(assessors=[*study.frozen.study.assessors, judge], **changes)
    change_all(study, Review, reviewer="judge", **scores(1.0))
    change_all(study, Claim, assessor="judge")
    return study


def index_of(study):
    return LedgerIndex(study.frozen, study.cohort().entries)


def drawn(study):
    return [[one.item.key for one in sample] for sample in samples_of(index_of(study)).values()]


def checked(study, score=1.0, failed=0, immaterial=0):
    """People give each review `score`, fail the first `failed` claims, and find some `immaterial`."""
    given = [item.given[0] for item in unchecked(index_of(study))]
    claims = [replace(one, assessor="reviewer-1") for one in given if isinstance(one, Claim)]
    for one in claims[len(claims) - immaterial :]:
        one.verdict = "immaterial"
    study.receipts += [
        replace(one, reviewer="reviewer-1", **scores(score)) for one in given if isinstance(one, Review)
    ]
    study.receipts += [*(replace(one, verdict="unsupported") for one in claims[:failed]), *claims[failed:]]
    return study


def test_a_models_work_promotes_only_once_all_of_the_sample_is_checked():
    study = assessed()
    assert said(study.verdict()) == MISSING
    assert said(checked(study).verdict()) == PROMOTE
    study.receipts.pop()
    assert said(study.verdict()) == MISSING


def test_a_model_that_is_only_named_needs_no_check_unless_the_study_asks():
    named = Assessor("judge", "model")
    assert said(assessed(named).verdict()) == PROMOTE
    assert said(assessed(named, spot_check=SpotCheck(30)).verdict()) == MISSING


def test_the_sample_depends_on_the_freeze_and_on_no_result():
    study = assessed()
    first = drawn(study)
    assert [len(one) for one in first] == [30, 90]
    change_all(study, Claim, verdict="unsupported")
    study.receipts.reverse()
    assert drawn(study) == first
    study.frozen.frozen_at -= timedelta(seconds=1)
    assert drawn(study) != first
    assert [len(one) for one in drawn(assessed(spot_check=SpotCheck(40)))] == [40, 120]


def test_to_keep_the_model_off_the_sampled_units_escapes_no_check():
    study = assessed()
    units = {unit for unit, _, _ in drawn(study)[0]}
    for one in list(study.receipts):
        if isinstance(one, Review) and one.unit in units:
            study.change(one, reviewer="reviewer-1")
    assert sum(one.claim is None for one in unchecked(index_of(study))) == 15


@pytest.mark.parametrize(
    ("people", "expected"),
    [({"score": 0.9}, PROMOTE), ({"score": 0.89}, DISAGREES), ({"failed": 1}, PROMOTE)],
)
def test_too_much_overrating_holds(people, expected):
    assert said(checked(assessed(), **people).verdict()) == expected


def test_claims_that_people_fail_hold_past_five_in_a_hundred():
    (finding,) = found(checked(assessed(), failed=5).verdict(), "SPOT-CHECK-DISAGREES")
    assert finding.message.endswith("explanationFidelity by 0.056. The most is 0.05.")


@pytest.mark.parametrize(
    ("unsupported", "people", "expected"),
    [
        (10, {}, PROMOTE),
        (10, {"immaterial": 5}, PROMOTE),
        (10, {"immaterial": 80}, DISAGREES),
        (10, {"immaterial": 90}, DISAGREES),
        (0, {"immaterial": 90}, PROMOTE),
        (0, {"immaterial": 80, "failed": 1}, DISAGREES),
    ],
)
def test_padding_holds_only_where_it_hides_unsupported_claims(unsupported, people, expected):
    study = assessed()
    sampled = {unit for unit, _, _ in drawn(study)[0]}
    others = {one.unit: one for one in study.receipts if isinstance(one, Claim) and one.unit not in sampled}
    for one in [*others.values()][:unsupported]:
        study.change(one, verdict="unsupported")
    assert said(checked(study, **people).verdict()) == expected


def test_a_floor_that_is_met_by_less_than_the_overrating_holds():
    study = assessed(thresholds={"changedLinesQuality": Threshold(0.95, 0.95)})
    assert said(checked(study.copy(), score=0.99).verdict()) == PROMOTE
    assert said(checked(study, score=0.95).verdict()) == DISAGREES


def test_a_second_opinion_or_one_persons_correction_lifts_no_disagreement():
    study = checked(assessed(), failed=5)
    failed = [one for one in study.receipts if isinstance(one, Claim) and one.verdict == "unsupported"]
    again = study.copy()
    again.receipts += [replace(one, verdict="supported") for one in failed]
    assert "SPOT-CHECK-DISAGREES" in said(again.verdict())
    for one in failed:
        correct(study, one, verdict="supported")
    assert said(study.verdict()) == (3, "CORRECTION-UNAPPROVED")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"calibration": None}, "no `calibration`"),
        ({"model": None}, "no `model`"),
        ({"model": "Made-up-model"}, "its own work"),
        ({"host": "codex"}, "api or claude-code"),
        ({"kind": "person"}, "only `kind: model`"),
    ],
)
def test_a_judge_that_could_never_assess_is_named(change, words):
    assert not list(judge_problems(assessed().frozen.study))
    message, pointer = next(judge_problems(assessed(replace(JUDGE, **change)).frozen.study))
    assert (words in message, pointer) == (True, "/assessors/2")
