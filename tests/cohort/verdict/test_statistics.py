import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import bootstrap
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

from burden.cohort.verdict import resampling
from burden.cohort.verdict.statistics import Interval, bootstrap_ratios, mcnemar_exact, rate_interval


def times(units=200, seed=1):
    """Skewed pairs, made with arithmetic that is the same on every machine."""
    draw = random.Random(seed).random
    baselines = [60 / (0.05 + draw()) for _ in range(units)]
    return [(baseline * (0.2 + draw()), baseline) for baseline in baselines]


def interval_of(pairs, strata=None, seed=7):
    return bootstrap_ratios([pairs], strata or ["all"] * len(pairs), seed)[0]


@pytest.mark.parametrize("units", [1, 7, 200, 2_000])
def test_wilson_agrees_with_statsmodels(units):
    lowers, uppers = proportion_confint(np.arange(units + 1), units, method="wilson")
    for hits in range(units + 1):
        expected = (hits / units, lowers[hits], uppers[hits])
        assert rate_interval(hits, units) == pytest.approx(expected, rel=0, abs=1e-9)


def test_mcnemar_agrees_with_statsmodels():
    small = [(first, second) for first in range(14) for second in range(14)]
    for first, second in [*small, (0, 200), (480, 530), (5_100, 4_900), (3, 2_000)]:
        expected = mcnemar([[5, first], [second, 5]], exact=True).pvalue
        assert mcnemar_exact(first, second) == pytest.approx(expected, rel=1e-9, abs=1e-300)


@pytest.mark.parametrize("sizes", [[201], [150, 40, 11]])
def test_bootstrap_agrees_with_scipy_within_resampling_error(sizes):
    pairs = times(sum(sizes))
    table = np.array(pairs)

    def ratio(*members, axis):
        totals = table[np.concatenate(members, axis=axis).astype(int)].sum(axis=-2)
        return totals[..., 0] / totals[..., 1]

    members = np.split(np.arange(len(pairs)), np.cumsum(sizes)[:-1])
    theirs = bootstrap(members, ratio, n_resamples=10_000, method="percentile", rng=1)
    ours = interval_of(pairs, [str(size) for size in sizes for _ in range(size)])
    # A 2.5% quantile of 10,000 resamples is uncertain by 0.027 standard errors, and two differ by 0.038.
    assert ours[1:] == pytest.approx(tuple(theirs.confidence_interval), abs=0.15 * theirs.standard_error)


def test_the_bounds_are_pinned_to_the_bit():
    pinned = Interval(0.6801070304476735, 0.6199096412669277, 0.7417337393900367)
    assert interval_of(times(), ["a", "b", "b", "c"] * 50) == pinned


def test_another_seed_moves_the_bounds_and_not_the_estimate():
    first, second = (interval_of(times(), seed=seed) for seed in (7, -7))
    assert first.estimate == second.estimate
    assert first.lower != second.lower


def test_the_size_of_a_chunk_changes_nothing(monkeypatch):
    expected = interval_of(times(51))
    monkeypatch.setattr(resampling, "DRAWS_PER_CHUNK", 1_000)
    assert interval_of(times(51)) == expected


def test_statistics_share_their_resamples_and_do_not_disturb_each_other():
    pairs = times()
    inverse = [(baseline, candidate) for candidate, baseline in pairs]
    nothing, forward, backward = bootstrap_ratios([[(0, 0)] * 200, pairs, inverse], ["all"] * 200, 7)
    assert nothing is None
    assert forward == interval_of(pairs)
    assert forward.upper == pytest.approx(1 / backward.lower, rel=1e-12)


def test_units_are_resampled_within_their_stratum():
    pairs = [(0.1, 1), (0.7, 1), (0.7, 1)] * 20
    assert interval_of(pairs, ["easy", "hard", "hard"] * 20) == Interval(0.5, 0.5, 0.5)
    pooled = interval_of(pairs)
    assert pooled.lower < 0.45 < 0.55 < pooled.upper


@pytest.mark.parametrize("units", [1, 3, 199, 201])
@pytest.mark.parametrize(
    ("pair", "ratio"), [((0.8, 1), 0.8), ((0.56, 0.7), 0.8), ((0.1, 0.1), 1.0), ((19, 20), 0.95), ((0, 3), 0)]
)
def test_identical_units_give_exactly_their_ratio(units, pair, ratio):
    assert interval_of([pair] * units) == Interval(ratio, ratio, ratio)


def test_units_of_different_sizes_with_one_ratio_give_exactly_that_ratio():
    assert interval_of([(8 * size / 100, size / 10) for size in range(1, 201)]) == Interval(0.8, 0.8, 0.8)


def test_the_estimate_is_that_of_the_numbers_as_written():
    assert interval_of([(0.85, 1), (0.95, 1)] * 100).estimate == 0.9


def test_a_hair_over_the_edge_is_not_rounded_away():
    assert interval_of([(100.000001, 100)] + [(100, 100)] * 199).upper > 1


def test_negative_values_give_the_mirror_image():
    pairs = times()
    estimate, lower, upper = interval_of(pairs)
    assert interval_of([(-top, bottom) for top, bottom in pairs]) == (-estimate, -upper, -lower)


def test_nothing_measured_is_none():
    assert bootstrap_ratios([[], []], [], 7) == [None, None]
    assert interval_of([(3, 0)] * 10) is None


def test_resamples_with_no_denominator_never_narrow_the_interval():
    # With three such units, 4.9% of resamples have none of them. With four, 1.8%.
    assert interval_of([(1, 1)] * 3 + [(0, 0)] * 197) is None
    assert interval_of([(1, 1)] * 4 + [(0, 0)] * 196) == Interval(1, 1, 1)


@pytest.mark.parametrize("pairs", [[(1, 1)], [(1, 1), (math.nan, 1)], [(1, 1), (1, math.inf)]])
def test_misaligned_or_infinite_values_are_refused(pairs):
    with pytest.raises(ValueError, match="one finite value"):
        interval_of(pairs, ["all"] * 2)


@given(st.lists(st.floats(0, 1e300), min_size=1, max_size=30))
def test_sums_lose_nothing_whatever_the_range_of_the_values(values):
    # A stratum of one unit always draws that unit, so every resample is the sample.
    sums = resampling.resampled_sums([values], [str(unit) for unit in range(len(values))], 7, 2)
    assert sums[0].tolist() == pytest.approx([math.fsum(values)] * 2, rel=1e-15, abs=0)
