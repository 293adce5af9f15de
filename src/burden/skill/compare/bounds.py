"""Intervals for a change. A claim of "no worse" rests on them, so they must hold near 100% too."""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean, variance
from typing import NamedTuple

from burden.core.intervals import Z_95


class Interval(NamedTuple):
    estimate: float
    lower: float
    upper: float


def change(old: int, new: int, runs: int, level: float = 0.04) -> Interval:
    """Of the pass rate, from each arm's passes: their Clopper-Pearson limits at `level`, by square and add.

    Joining them loses a little, so it takes 4% to keep the lower end's error under 5% at every margin that
    is allowed. Wilson's limits, which serve for a gain, are too short near 100%. Cases that differ in
    difficulty only make the passes vary less than is assumed here.
    """

    def below(passes: int) -> float:
        return passes / runs - _least_rate(passes, runs, level)

    estimate = (new - old) / runs
    return Interval(
        estimate,
        estimate - math.hypot(below(new), below(runs - old)),
        estimate + math.hypot(below(runs - new), below(old)),
    )


@lru_cache(maxsize=16384)
def _least_rate(passes: int, runs: int, level: float) -> float:
    """The rate at which this many passes or more have the chance `level`."""
    if not passes:
        return 0.0
    ways = math.lgamma(runs + 1) - math.lgamma(passes + 1) - math.lgamma(runs - passes + 1)
    low, high = 0.0, passes / runs
    for _ in range(40):
        rate = (low + high) / 2
        term = tail = math.exp(ways + passes * math.log(rate) + (runs - passes) * math.log1p(-rate))
        for done in range(passes, runs):
            term *= (runs - done) / (done + 1) * rate / (1 - rate)
            tail += term
            if term <= tail * 1e-12:
                break
        low, high = (rate, high) if tail < level else (low, rate)
    return low


def ratio(old: Sequence[Sequence[float]], new: Sequence[Sequence[float]]) -> Interval | None:
    """New over old, of the sums of each case's mean, with an approximate 95% interval (delta method).

    None with a single run of some case, or with nothing measured.
    """
    if not old or min(map(len, (*old, *new))) < 2:
        return None
    totals = [math.fsum(map(fmean, arm)) for arm in (old, new)]
    if not all(totals):
        return None
    parts = [
        (variance(case) / len(case) / total**2, len(case) - 1)
        for arm, total in zip((old, new), totals, strict=True)
        for case in arm
    ]
    spread, estimate = math.fsum(part for part, _ in parts), totals[1] / totals[0]
    if not spread:
        return Interval(estimate, estimate, estimate)
    # Student's quantile by its series in 1/df, at Welch's degrees of freedom.
    z, df = Z_95, spread**2 / math.fsum(part**2 / free for part, free in parts)
    t = z + (z**3 + z) / (4 * df) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * df**2)
    factor = math.exp(t * math.sqrt(spread))
    return Interval(estimate, estimate / factor, estimate * factor)
