"""A seeded simulation of the cohort's intervals at 200 units: coverage, and false passes at each floor.

    python benchmarks/cohort_intervals.py [--studies N] [--seed S]

Rates are not simulated: the sum over every count is exact.
"""

import argparse
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from burden.cohort.study.thresholds import LEAST_UNITS, STANDARD, MetricThreshold
from burden.cohort.verdict.statistics import Interval, bootstrap_ratios, rate_interval

UNITS = LEAST_UNITS
# How far on the wrong side of its floor a candidate "just under" it is.
MARGIN = 0.001
RATES = {
    "verifiedSuccess": (0.9, 0.99, 0.999),
    "humanInterventions": (0.1,),
    "revertRate": (0.01, 0.005, 0.0008),
}


def skewed(random: np.random.Generator, spread: float) -> np.ndarray:
    """Lognormal, with mean 1."""
    return random.lognormal(-(spread**2) / 2, spread, UNITS)


def times(random, truth, *, tasks, lanes):
    size = skewed(random, tasks)
    return truth * size * skewed(random, lanes), size * skewed(random, lanes)


def runaways(random, truth):
    candidate, baseline = times(random, truth, tasks=0.8, lanes=0.4)
    return candidate * np.where(random.random(UNITS) < 0.01, 30, 1) / (0.99 + 0.01 * 30), baseline


def costs(random, truth):
    return truth * skewed(random, 1), np.ones(UNITS)


def scores(random, truth):
    return random.beta(8 * truth, 8 * (1 - truth), UNITS), np.ones(UNITS)


def single_claims(random, truth):
    claims = 1 + random.poisson(4, UNITS)
    return random.binomial(claims, truth), claims


def whole_explanations(random, truth):
    claims = 1 + random.poisson(4, UNITS)
    return claims * (random.random(UNITS) < truth), claims


SHAPES: list[tuple[str, str, Callable, Sequence[float]]] = [
    ("elapsedTime", "mild skew", partial(times, tasks=0.8, lanes=0.4), (0.75,)),
    ("elapsedTime", "heavy skew", partial(times, tasks=1.5, lanes=0.8), (0.75,)),
    ("elapsedTime", "1% of runs take 30 times as long", runaways, (0.75,)),
    ("tokensAndCost", "lognormal", costs, (0.8,)),
    ("changedLinesQuality", "beta scores", scores, (0.9,)),
    ("explanationFidelity", "claims fail singly", single_claims, (0.98, 0.999)),
    ("explanationFidelity", "a unit's claims fail together", whole_explanations, (0.98, 0.999)),
]


def just_under(threshold: MetricThreshold) -> float:
    return threshold.floor + (-MARGIN if threshold.higher_is_better else MARGIN)


def print_row(
    name: str, threshold: MetricThreshold, truth: float, outcomes: Sequence[tuple[float, Interval]]
) -> None:
    """Each outcome is a chance and its interval."""
    covers = sum(chance for chance, one in outcomes if one.lower <= truth <= one.upper)
    worse = [(chance, one.lower if threshold.higher_is_better else one.upper) for chance, one in outcomes]
    flatters = sum(chance for chance, bound in worse if not threshold.meets(truth, bound))
    clears = sum(chance for chance, bound in worse if threshold.meets(bound, threshold.floor))
    print(f"| {name} | {truth:g} | {covers:.1%} | {flatters:.1%} | {clears:.1%} |", flush=True)


def every_count(rate: float) -> Iterator[tuple[float, Interval]]:
    for hits in range(UNITS + 1):
        yield math.comb(UNITS, hits) * rate**hits * (1 - rate) ** (UNITS - hits), rate_interval(hits, UNITS)


def simulated(draw: Callable, truth: float, studies: int, seed: int) -> Iterator[tuple[float, Interval]]:
    random = np.random.default_rng(seed)
    for _ in range(studies // 20):
        # Twenty studies share their resamples, which is quicker and leaves each one's coverage as it is.
        batch = [np.column_stack(draw(random, truth)).tolist() for _ in range(20)]
        for interval in bootstrap_ratios(batch, ["all"] * UNITS, int(random.integers(2**63))):
            yield 1 / (studies // 20 * 20), interval


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=4_000, help="for each row, in twenties")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print("| Data | Truth | Covered | Deciding bound too kind | Clears the floor |\n|---|---|---|---|---|")
    for key, rates in RATES.items():
        threshold = STANDARD[key]
        for rate in (*rates, just_under(threshold)):
            print_row(f"`{key}`", threshold, rate, list(every_count(rate)))
    for key, shape, draw, truths in SHAPES:
        threshold = STANDARD[key]
        for truth in (*truths, just_under(threshold)):
            outcomes = list(simulated(draw, truth, arguments.studies, arguments.seed))
            print_row(f"`{key}`, {shape}", threshold, truth, outcomes)


if __name__ == "__main__":
    main()
