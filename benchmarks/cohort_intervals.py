"""A seeded simulation of the cohort's intervals at 200 units: coverage, and false passes at each floor.

    python benchmarks/cohort_intervals.py [--studies N] [--seed S] [--right-side-studies N]

Rates are not simulated: the sum over every count is exact. Time and cost are stopped at their limit, and the
truth is that of the stopped runs. It exits 1 if a wrong-side candidate passes over 3.5% of studies.
"""

import argparse
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from burden.cohort.study.limits import DEFAULT_BUDGETS
from burden.cohort.study.thresholds import LEAST_UNITS, STANDARD, MetricThreshold
from burden.cohort.verdict.statistics import bootstrap_ratios, rate_interval, worst_case_bounds
from burden.cohort.verdict.worst_case import worst_claims

UNITS = LEAST_UNITS
# How far on the wrong side of its floor a candidate "just under" it is.
MARGIN = 0.001
MOST_FALSE_PASSES = 0.035
TIME_LIMIT, COST_LIMIT = 8, DEFAULT_BUDGETS
"""Over the baseline's mean, and over the budget."""
RATES = {
    "verifiedSuccess": (0.9, 0.99, 0.999),
    "humanInterventions": (0.1,),
    "revertRate": (0.01, 0.005, 0.0008),
}


def skewed(random: np.random.Generator, spread: float, units: int) -> np.ndarray:
    """Lognormal, with mean 1."""
    return random.lognormal(-(spread**2) / 2, spread, units)


def times(random, level, units, *, tasks, lanes):
    size = skewed(random, tasks, units)
    return level * size * skewed(random, lanes, units), size * skewed(random, lanes, units)


def runaways(random, level, units):
    candidate, baseline = times(random, level, units, tasks=0.8, lanes=0.4)
    return candidate * np.where(random.random(units) < 0.01, 30, 1), baseline


def hangs(random, level, units):
    """The hardest case for a bound: little spread, and all the rest at the limit."""
    candidate, baseline = times(random, level, units, tasks=0.2, lanes=0.1)
    return np.where(random.random(units) < 0.02, np.inf, candidate), baseline


def costs(random, level, units):
    return level * skewed(random, 1, units), np.ones(units)


def scores(random, truth, units):
    return random.beta(8 * truth, 8 * (1 - truth), units), np.ones(units)


def rare_zeros(random, truth, units):
    score, ones = scores(random, truth / 0.98, units)
    return score * (random.random(units) < 0.98), ones


def single_claims(random, truth, units):
    claims = 1 + random.poisson(4, units)
    return random.binomial(claims, truth), claims


def whole_explanations(random, truth, units):
    claims = 1 + random.poisson(4, units)
    return claims * (random.random(units) < truth), claims


class Shape(NamedTuple):
    key: str
    name: str
    draw: Callable
    truths: Sequence[float]
    limit: float | None = None


MILD, HEAVY = partial(times, tasks=0.8, lanes=0.4), partial(times, tasks=1.5, lanes=0.8)
SHAPES = [
    Shape("elapsedTime", "mild skew", MILD, (0.75,), TIME_LIMIT),
    Shape("elapsedTime", "mild skew", MILD, (0.75,), 4 * TIME_LIMIT),
    Shape("elapsedTime", "heavy skew", HEAVY, (0.75,), TIME_LIMIT),
    Shape("elapsedTime", "1% of runs take 30 times as long", runaways, (0.75,), TIME_LIMIT),
    Shape("elapsedTime", "1% of runs take 30 times as long", runaways, (0.75,), 4 * TIME_LIMIT),
    Shape("elapsedTime", "2% of runs hang", hangs, (0.75,), TIME_LIMIT),
    Shape("tokensAndCost", "lognormal", costs, (0.8,), COST_LIMIT),
    Shape("changedLinesQuality", "beta scores", scores, (0.9,)),
    Shape("changedLinesQuality", "2% of units score 0", rare_zeros, (0.9,)),
    Shape("explanationFidelity", "claims fail singly", single_claims, (0.98, 0.999)),
    Shape("explanationFidelity", "a unit's claims fail together", whole_explanations, (0.98, 0.999)),
]


@cache
def level_for(shape: Shape, truth: float) -> float:
    """The level at which runs that are stopped at the limit have this mean. The denominator's is 1."""
    if shape.limit is None:
        return truth
    runs = shape.draw(np.random.default_rng(0), 1, 2_000_000)[0]
    low, high = 0.0, 10.0
    for _ in range(20):
        level = (low + high) / 2
        low, high = (level, high) if np.minimum(level * runs, shape.limit).mean() < truth else (low, level)
    return high


def worst_unit(shape: Shape, pairs: Sequence) -> tuple[float, float]:
    if shape.limit is not None:
        return shape.limit, 0 if shape.key == "elapsedTime" else 1
    return 0, worst_claims(pairs) if shape.key == "explanationFidelity" else 1


class Outcome(NamedTuple):
    chance: float
    interval_bound: float
    deciding_bound: float


def just_under(threshold: MetricThreshold) -> float:
    return threshold.floor + (-MARGIN if threshold.higher_is_better else MARGIN)


def every_count(threshold: MetricThreshold, rate: float) -> Iterator[Outcome]:
    for hits in range(UNITS + 1):
        interval = rate_interval(hits, UNITS)
        bound = interval.lower if threshold.higher_is_better else interval.upper
        yield Outcome(math.comb(UNITS, hits) * rate**hits * (1 - rate) ** (UNITS - hits), bound, bound)


def simulated(shape: Shape, truth: float, studies: int, seed: int) -> Iterator[Outcome]:
    random, level = np.random.default_rng(seed), level_for(shape, truth)
    for _ in range(studies // 20):
        # Twenty studies share their resamples, which is quicker and leaves each one's coverage as it is.
        drawn = (shape.draw(random, level, UNITS) for _ in range(20))
        batch = [
            np.column_stack([np.minimum(top, shape.limit or np.inf), bottom]).tolist()
            for top, bottom in drawn
        ]
        study_seed = int(random.integers(2**63))
        bounds = worst_case_bounds(batch, [worst_unit(shape, pairs) for pairs in batch], study_seed)
        for interval, bound in zip(bootstrap_ratios(batch, ["all"] * UNITS, study_seed), bounds, strict=True):
            end, worse = (
                (interval.lower, min) if STANDARD[shape.key].higher_is_better else (interval.upper, max)
            )
            yield Outcome(1 / (studies // 20 * 20), end, worse(end, bound))


def print_row(name: str, threshold: MetricThreshold, truth: float, outcomes: Sequence[Outcome]) -> bool:
    """Returns whether its false passes are few enough."""
    flatters = sum(one.chance for one in outcomes if not threshold.meets(truth, one.deciding_bound))
    alone = sum(one.chance for one in outcomes if threshold.meets(one.interval_bound, threshold.floor))
    clears = sum(one.chance for one in outcomes if threshold.meets(one.deciding_bound, threshold.floor))
    mark = "" if threshold.meets(truth, threshold.floor) else "**"
    print(f"| {name} | {truth:g} | {flatters:.1%} | {alone:.1%} | {mark}{clears:.1%}{mark} |", flush=True)
    return not mark or clears <= MOST_FALSE_PASSES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=4_000, help="for each wrong-side row, in twenties")
    parser.add_argument("--right-side-studies", type=int, default=400, help="for each other row")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print(
        "| Data | Truth | Deciding bound too kind | The interval alone clears the floor | Clears the floor |"
    )
    print("|---|---|---|---|---|")
    held = []
    for key, rates in RATES.items():
        threshold = STANDARD[key]
        for rate in (*rates, just_under(threshold)):
            held.append(print_row(f"`{key}`", threshold, rate, list(every_count(threshold, rate))))
    for shape in SHAPES:
        threshold = STANDARD[shape.key]
        name = f"`{shape.key}`, {shape.name}" + (f", limit {shape.limit:g}" if shape.limit else "")
        sizes = dict.fromkeys(shape.truths, arguments.right_side_studies)
        for truth, studies in (sizes | {just_under(threshold): arguments.studies}).items():
            held.append(
                print_row(name, threshold, truth, list(simulated(shape, truth, studies, arguments.seed)))
            )
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
