import importlib
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import beta, binomtest, dirichlet
from statsmodels.stats.contingency_tables import mcnemar

from burden.cohort.study.design.paired import Counts, levels, lower_bound, outcome_at, p_value
from burden.cohort.study.design.paired_power import Rates, power_of, signs_at

WIN, LOSS, BOTH = (True, False), (False, True), (True, True)


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[4] / "benchmarks")
    return importlib.import_module("cohort_looks")


@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (0, 4), (6, 0), (12, 3), (40, 41), (5200, 5000)])
@pytest.mark.parametrize("ties", [0, 300])
def test_with_no_margin_it_is_the_exact_mcnemar_test(wins, losses, ties):
    found = p_value(Counts(wins + losses + ties, wins, losses), 0)
    assert found == pytest.approx(binomtest(wins, wins + losses, alternative="greater").pvalue, rel=1e-9)
    if wins > losses:
        assert 2 * found == pytest.approx(mcnemar([[ties, wins], [losses, 0]]).pvalue, rel=1e-9)


@pytest.mark.parametrize("losses", [0, 1, 7, 29])
def test_where_only_two_kinds_of_unit_occur_the_bound_is_clopper_pearsons(losses):
    most = beta.ppf(0.975, losses + 1, 30 - losses)
    for wins, bound in ((0, -most), (30 - losses, 1 - 2 * most)):
        lower = lower_bound(Counts(30, wins, losses), 0.025)
        assert bound - 1e-6 <= lower <= bound


@pytest.mark.parametrize("difference", [-0.1, 0.1, 0.3])
def test_the_closed_form_is_the_dirichlet_chance(difference):
    weights = dirichlet.rvs([9, 17, 4 + 1], 200_000, random_state=1)
    drawn = np.mean(weights @ [1, 0, -1] <= difference)
    assert p_value(Counts(30, 9, 4), difference) == pytest.approx(drawn, abs=0.004)


@pytest.mark.parametrize(("looks", "look"), [([20], 20), ([10, 20], 10), ([5, 10, 15, 20], 10)])
def test_twenty_units_that_one_lane_alone_solves_decide(benchmark_module, looks, look):
    assert benchmark_module.decide([WIN] * 20, looks, None) == ("BETTER", look)
    assert benchmark_module.decide([LOSS] * 20, looks, None) == ("WORSE", look)
    assert benchmark_module.decide([WIN] * 20, looks, 0.1)[0] == "BETTER"
    assert benchmark_module.decide([LOSS] * 20, looks, 0.1)[0] == "WORSE"


@pytest.mark.parametrize(
    ("pair", "margin", "least"), [(WIN, None, 6), (BOTH, 0.2, 17), (BOTH, 0.1, 36), (BOTH, 0.05, 72)]
)
def test_one_unit_under_the_least_size_holds(benchmark_module, pair, margin, least):
    assert benchmark_module.decide([pair] * least, [least], margin)[0] == ("NO-WORSE" if margin else "BETTER")
    assert benchmark_module.decide([pair] * least, [least - 1], margin)[0] == "HOLD"


def test_a_candidate_behind_by_less_than_the_margin_is_never_worse():
    outcomes = [outcome_at(Counts(200, 0, 10), 0.025, margin) for margin in (None, 0.01, 0.06, 0.1)]
    assert outcomes == ["WORSE", "WORSE", "HOLD", "NO-WORSE"]


def test_the_levels_are_those_that_frozen_studies_rely_on():
    assert levels([9]) == [0.025]
    assert levels([3, 6, 9]) == [0.0025, 0.0025, 0.02]


@pytest.mark.parametrize("margin", [None, 0.15])
def test_the_bounds_and_the_simulations_shortcut_agree_with_every_outcome(margin):
    tables = [(wins, losses) for wins, losses in product(range(15), repeat=2) if wins + losses <= 14]
    edge = -(margin or 0)
    for (wins, losses), sign in zip(tables, signs_at(14, *np.array(tables).T, 0.025, margin), strict=True):
        counts = Counts(14, wins, losses)
        lower, upper = lower_bound(counts, 0.025), -lower_bound(counts.swapped, 0.025)
        assert lower <= (wins - losses) / 14 <= upper
        assert sign == (lower >= edge) - (upper <= edge)
        assert (
            outcome_at(counts, 0.025, margin) == ["HOLD", "NO-WORSE" if margin else "BETTER", "WORSE"][sign]
        )


@pytest.mark.parametrize("margin", [None, 0.1, 0.3])
def test_looks_keep_the_error_rate_at_every_discordance(benchmark_module, margin):
    cells = benchmark_module.at_the_edge(margin or 0)
    worst = max(
        benchmark_module.exact_passes(one, margin, cells).max() for one in benchmark_module.schedules(40)
    )
    assert 0.015 < worst <= 0.025


def test_the_exact_sum_and_the_stated_power_match_every_order_of_outcomes(benchmark_module):
    looks, rates, chance = [5, 7], Rates(0.7, 0.1), 0
    for order in product(range(3), repeat=7):
        outcomes = (
            outcome_at(Counts(look, order[:look].count(0), order[:look].count(1)), level, 0.4)
            for look, level in zip(looks, levels(looks), strict=True)
        )
        if next((one for one in outcomes if one != "HOLD"), None) == "NO-WORSE":
            chance += np.take(rates.with_ties, order).prod()
    assert benchmark_module.exact_passes(looks, 0.4, [rates]) == pytest.approx([chance])
    assert power_of(rates, looks, 0.4, 0).chance == pytest.approx(chance, abs=0.011)
