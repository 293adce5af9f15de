from fractions import Fraction
from itertools import product

import pytest
from scipy.stats import fisher_exact, hypergeom
from statsmodels.stats.proportion import confint_proportions_2indep

from burden.skill import statistics
from burden.skill.statistics import StoppingRule, Stratum

DEFAULT = StoppingRule(5, 0.8)


def outcomes(marks):
    return [mark == "x" for mark in marks]


def test_three_of_three_against_none_is_exactly_at_the_level():
    assert statistics.p_value([Stratum(3, 3, 0, 3)]) == Fraction(1, 20)
    assert statistics.shows_gain([Stratum(3, 3, 0, 3), *[Stratum(3, 3, 3, 3)] * 200])
    assert not statistics.shows_gain([Stratum(3, 3, 1, 3)])


@pytest.mark.parametrize("counts", [(4, 5, 1, 5), (0, 5, 5, 5), (7, 9, 2, 4), (830, 1000, 790, 1000)])
def test_one_stratum_agrees_with_fisher_and_newcombe(counts):
    one = Stratum(*counts)
    table = [[arm.passes, arm.runs - arm.passes] for arm in (one, one.swapped)]
    assert float(statistics.p_value([one])) == pytest.approx(fisher_exact(table, "greater").pvalue)
    assert statistics.gain([one])[1:] == pytest.approx(confint_proportions_2indep(*one, method="newcomb"))


def test_several_strata_agree_with_an_enumeration():
    strata = [Stratum(4, 5, 2, 5), Stratum(1, 3, 0, 4), Stratum(5, 5, 4, 5)]
    first, second, third = (
        hypergeom(one.runs + one.baseline_runs, one.passes + one.baseline_passes, one.runs).pmf(range(6))
        for one in strata
    )
    tail = sum(first[a] * second[b] * third[c] for a, b, c in product(range(6), repeat=3) if a + b + c >= 10)
    assert float(statistics.p_value(strata)) == pytest.approx(tail)


def test_harm_allows_for_the_number_of_tasks():
    worse, better = Stratum(1, 5, 5, 5), Stratum(5, 5, 0, 5)
    assert statistics.harmed([better, worse]) == [1]
    assert statistics.harmed([better, better, worse]) == []


@pytest.mark.parametrize(
    ("marks", "state", "runs"),
    [
        ("", "open", 5),
        ("xxxx.", "reached", 5),
        ("x....", "cannot", 5),
        ("xxx..", "open", 9),
        ("xxx..xxxxx", "reached", 10),
        ("xxx..xxxxx....", "reached", 10),
        ("xxx......", "cannot", 9),
    ],
)
def test_where_the_rule_stops(marks, state, runs):
    assert DEFAULT.progress(outcomes(marks)) == (state, runs)


@pytest.mark.parametrize("rule", [DEFAULT, StoppingRule(3, 0.6), StoppingRule(1, 0.8), StoppingRule(4, 1)])
def test_the_driver_makes_no_run_past_the_stop_or_the_cap(rule):
    cycles = [*product([True, False], repeat=7)]

    def run(wanted):
        return {case: [cycles[case][repeat % 7] for repeat in repeats] for case, repeats in wanted.items()}

    for made in rule.drive(len(cycles), run):
        state, runs = rule.progress(made)
        assert runs == len(made) <= rule.cap
        assert state == ("reached" if sum(made) / runs >= rule.rate else "cannot")
