"""The limits for one unit, and the bound that rests on them."""

from pathlib import Path

import pytest
from scipy.stats import beta

from burden.cohort.ledger.receipts import Attempt, Verification
from burden.cohort.study.folder import read_cohort
from burden.cohort.study.model import Limits, StatedLimits, Threshold
from burden.cohort.verdict import resampling
from burden.cohort.verdict.statistics import worst_case_bounds
from burden.cohort.verdict.worst_case import worst_claims

from support.cohorts import PROMOTE, change_all, found, names, said, sound

GOLDEN = Path(__file__).parents[2] / "golden"


@pytest.mark.parametrize("bad", [0, 3, 40])
def test_on_events_it_is_the_clopper_pearson_bound(bad):
    events = [(int(unit < bad), 1) for unit in range(200)]
    upper, lower = worst_case_bounds([events, [(1 - x, 1) for x, _ in events]], [(1, 1), (0, 1)], 1)
    assert upper == pytest.approx(beta.ppf(0.975, bad + 1, 200 - bad), abs=0.002)
    assert lower == pytest.approx(1 - upper)


def test_the_bound_has_the_same_bits_everywhere(monkeypatch):
    pairs = [(1 / (unit + 3), (unit + 1) / 70) for unit in range(50)]
    assert worst_case_bounds([pairs], [(8, 0)], 7) == [1.876695585538227]
    monkeypatch.setattr(resampling, "DRAWS_PER_CHUNK", 999)
    assert worst_case_bounds([pairs, pairs[::-1]], [(8, 0), (0, 1)], 7)[0] == 1.876695585538227


def test_with_nothing_to_divide_by_there_is_no_bound():
    assert worst_case_bounds([[(1, 0)]], [(8, 0)], 1) == worst_case_bounds([[]], [(8, 0)], 1) == [None]


def timed(limit):
    """The candidate always takes 750 s, and the baseline 1,000 s."""
    study = sound()
    study.change_study(limits=StatedLimits(seconds=limit))
    for lane, seconds in (("candidate", 750), ("baseline", 1000)):
        change_all(study, Attempt, lane, seconds=seconds)
        change_all(study, Verification, lane, seconds=0)
    return study


def test_a_loose_limit_holds_what_a_tight_one_promotes_and_an_older_study_only_warns():
    tight, loose = timed(8_000).verdict(), timed(16_000)
    assert said(tight) == PROMOTE
    assert not found(tight, "LIMIT-ABSENT") + found(tight, "LIMIT-EXCEEDED")
    assert said(loose.verdict()) == (1, "WORST-CASE-MISSED")
    loose.frozen.limits = None
    older = loose.verdict()
    assert (said(older), len(found(older, "LIMIT-ABSENT"))) == (PROMOTE, 1)


def test_a_unit_over_the_limit_counts_in_full_and_becomes_the_worst_case():
    study = timed(1_000)
    study.change(study.find(Attempt), seconds=16_750)
    verdict = study.verdict()
    assert verdict.whole.metrics["elapsedTime"].measure.estimate == 0.83
    assert verdict.whole.metrics["elapsedTime"].worst_case > 1.2
    assert "task-001" in found(verdict, "LIMIT-EXCEEDED")[0].message


@pytest.mark.parametrize(("over", "expected"), [(28, PROMOTE), (29, (1, "LIMIT-EXCEEDED"))])
def test_the_success_floor_must_be_met_without_units_over_a_limit(over, expected):
    study = timed(750)
    for unit in names(study, over):
        study.change(study.find(Attempt, unit), seconds=751)
    assert said(study.verdict()) == expected


@pytest.mark.parametrize(
    "change",
    [
        {"limits": StatedLimits(tokens=10**8)},
        {"limits": StatedLimits(usd=500)},
        {"limits": StatedLimits(claims=30)},
        {"thresholds": {"explanationFidelity": Threshold(floor=0.99)}},
    ],
)
def test_cost_and_perfect_fidelity_allow_for_a_unit_that_was_not_seen(change):
    study = sound()
    study.change_study(**change)
    assert said(study.verdict()) == (1, "WORST-CASE-MISSED")


def test_a_stated_number_of_claims_can_only_make_the_worst_unit_worse():
    assert [worst_claims([(2, 2), (6, 6)], limit) for limit in (None, 1, 9)] == [5, 5, 9]
    assert worst_claims([(2, 2), (0, 6)]) == 6


def test_each_golden_study_keeps_its_rule(burden):
    assert read_cohort(GOLDEN / "cohort-v1").preregistration.limits is None
    frozen = read_cohort(GOLDEN / "cohort-limits-v1").preregistration
    assert frozen.limits == Limits(14_400, 2_000_000, 7.5)
    old, new = (
        burden("cohort", "evaluate", GOLDEN / one, "--json") for one in ("cohort-v1", "cohort-limits-v1")
    )
    assert "LIMIT-ABSENT" in old.codes - new.codes
    assert new.json["metrics"]["elapsedTime"]["worstCase"] == 33.32880013165227
