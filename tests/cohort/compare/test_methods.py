import itertools

import numpy as np
import pytest
from scipy import optimize, stats
from statsmodels.stats.proportion import confint_proportions_2indep

from burden.cohort.compare.analysis import analyse
from burden.cohort.compare.conclusion import conclude
from burden.cohort.compare.model import Observation
from burden.cohort.compare.statistics import (
    fisher_difference,
    jackknife_difference,
    mcnemar_difference,
    permutation_difference,
    totals,
)
from burden.cohort.verdict.statistics import mcnemar_exact


def time_ratio(observed):
    return analyse({"success": [], "time": observed, "cost": []}, unpaired=False, repeated=False).ratios[
        "time"
    ]


def pairs(baseline, candidate, per_cluster=1):
    values = enumerate(zip(baseline, candidate, strict=True))
    return [Observation(old, new, "", str(at // per_cluster)) for at, (old, new) in values]


def apart(baseline, candidate):
    values = [(old, None) for old in baseline] + [(None, new) for new in candidate]
    return [Observation(*value, "", str(at)) for at, value in enumerate(values)]


def assert_consistent(difference):
    assert -1 <= difference.lower <= difference.estimate <= difference.upper <= 1
    assert difference.lower < difference.upper
    assert (difference.p_value < 0.05) == (difference.lower > 0 or difference.upper < 0)


@pytest.mark.parametrize("units", [1, 6, 25, 500])
def test_mcnemar_and_its_interval_never_disagree(units):
    for counts in itertools.product(range(30), repeat=2):
        if sum(counts) <= units:
            assert_consistent(mcnemar_difference(*counts, units))


@pytest.mark.parametrize("units", [[1, 1], [5, 5], [3, 40], [30, 20]])
def test_fisher_and_its_interval_never_disagree(units):
    for hits in itertools.product(range(units[0] + 1), range(units[1] + 1)):
        assert_consistent(fisher_difference(list(hits), units))


@pytest.mark.parametrize("units", [1, 5, 6, 12, 30])
def test_tests_for_repeats_and_their_intervals_never_disagree(units):
    random = np.random.default_rng(units)
    for rates in [(0, 0), (0, 1), (1, 0), (0.95, 1), *random.random((15, 2))]:
        lanes = [random.binomial(3, rate, units) / 3 for rate in rates]
        assert_consistent(permutation_difference(totals(pairs(*lanes))))
        assert_consistent(jackknife_difference(totals(apart(*lanes))))


def test_tango_bounds_are_where_a_numerical_score_test_rejects():
    difference = mcnemar_difference(8, 25, 120)
    for bound in (difference.lower, difference.upper):
        share = optimize.brentq(lambda q, d=bound: 8 / q + 25 / (q + d) - 174 / (1 - 2 * q - d), 1e-9, 0.3)
        score = (17 - 120 * bound) / np.sqrt(120 * (2 * share + bound * (1 - bound)))
        assert abs(score) == pytest.approx(stats.norm.ppf(0.975), abs=1e-8)


def test_fisher_and_newcombe_agree_with_scipy_and_statsmodels():
    difference = fisher_difference([20, 45], [50, 70])
    one_side = stats.fisher_exact([[20, 30], [45, 25]], alternative="less").pvalue
    assert difference.p_value == pytest.approx(2 * one_side, abs=1e-9)
    assert difference[1:3] == pytest.approx(confint_proportions_2indep(45, 70, 20, 50, method="newcomb"))


@pytest.mark.parametrize(("units", "tolerance"), [(12, 1e-9), (40, 0.025)])
def test_permutation_agrees_with_scipy(units, tolerance):
    random = np.random.default_rng(3)
    old, new = (random.binomial(4, rate, units) / 4 for rate in (0.5, 0.62))
    expected = stats.permutation_test((new - old,), np.mean, permutation_type="samples", rng=random).pvalue
    assert permutation_difference(totals(pairs(old, new))).p_value == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("units", [40, 41])
def test_jackknife_agrees_with_students_distribution(units):
    random = np.random.default_rng(4)
    old, new = random.binomial(2, 0.4, units) / 2, random.binomial(2, 0.6, units) / 2
    error = np.sqrt((old.var(ddof=1) + new.var(ddof=1)) / (units - 1) * (2 * units - 1) / (2 * units))
    difference = jackknife_difference(totals(apart(old, new)))
    law = stats.t(units - 1, new.mean() - old.mean(), error)
    assert difference[1:3] == pytest.approx(law.interval(0.95))
    assert difference.p_value == pytest.approx(2 * law.cdf(0))


@pytest.mark.parametrize("paired", [True, False])
def test_ratio_agrees_with_scipy(paired):
    random = np.random.default_rng(5)
    old = random.lognormal(3, 0.6, 80)
    new = old * random.lognormal(-0.2, 0.3, 80)
    expected = stats.bootstrap(
        (old, new), lambda a, b, axis: b.mean(axis) / a.mean(axis), paired=paired, method="percentile", rng=1
    ).confidence_interval
    found = time_ratio((pairs if paired else apart)(old, new))
    assert found == pytest.approx((new.sum() / old.sum(), *expected), rel=0.015)


def test_copies_within_a_cluster_add_no_certainty():
    old, new = [0, 1, 0, 0, 1, 0, 0, 1], [1, 1, 1, 0, 0, 1, 1, 1]
    copied = totals(pairs(np.repeat(old, 20), np.repeat(new, 20), per_cluster=20))
    assert permutation_difference(copied).p_value == mcnemar_exact(1, 4)


def test_strata_of_one_do_not_make_a_ratio_certain():
    plain = pairs(range(1, 13), [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8])
    alone = [observation._replace(stratum=observation.cluster) for observation in plain]
    assert time_ratio(alone) == time_ratio(plain)


def test_the_units_said_to_be_needed_have_about_the_power_promised():
    observed = pairs([1] * 8 + [0] * 14 + [1] * 78, [0] * 8 + [1] * 92)
    analysis = analyse({"success": observed, "time": [], "cost": []}, unpaired=False, repeated=False)
    needed = conclude(analysis, "success").units_needed
    studies = np.random.default_rng(6).multinomial(needed, [0.08, 0.14, 0.78], 2000).tolist()
    assert 0.75 < np.mean([mcnemar_exact(lost, won) < 0.05 for lost, won, _ in studies]) < 0.88


def test_a_measure_has_one_interval_whichever_others_share_its_draws():
    time, cost = pairs(range(1, 31), range(5, 35)), pairs(range(2, 62, 2), range(30, 0, -1))
    for other in (cost, cost[1:]):
        both = analyse({"success": [], "time": time, "cost": other}, unpaired=False, repeated=False)
        assert both.ratios == {"time": time_ratio(time), "cost": time_ratio(other)}
