"""The test of a `better` or `no-worse` study: paired successes, at preregistered looks.

A frozen study is judged by these levels and this test, so a change to either needs a new name in the study.
"""

import math
from bisect import bisect
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

LEVEL = 0.025
"""The chance of a wrong decision in one direction, over all looks."""
INTERIM_LEVEL = 0.005
"""The part of it that the interim looks share."""

Outcome = Literal["BETTER", "NO-WORSE", "WORSE", "HOLD"]


class Counts(NamedTuple):
    units: int
    only_candidate: int
    only_baseline: int

    @property
    def swapped(self) -> "Counts":
        return Counts(self.units, self.only_baseline, self.only_candidate)


def levels(looks: Sequence[int]) -> list[float]:
    """They add up to `LEVEL`, so the error rate holds however the looks depend on each other."""
    interim = len(looks) - 1
    return [INTERIM_LEVEL / interim] * interim + [LEVEL - INTERIM_LEVEL] if interim else [LEVEL]


def outcome_at(counts: Counts, level: float, margin: float | None) -> Outcome:
    if p_value(counts, -(margin or 0.0)) <= level:
        return "BETTER" if margin is None else "NO-WORSE"
    return "WORSE" if p_value(counts.swapped, margin or 0.0) <= level else "HOLD"


def p_value(counts: Counts, difference: float) -> float:
    """Against a true difference of at most this. At 0 it is the exact one-sided McNemar test.

    This is the worst-case bound of the other metrics, without resampling: add one unit that only the
    baseline solves, give all units flat Dirichlet weights, and ask how often their mean is this low.
    """
    units, wins, losses = counts
    ties = units - wins - losses
    if abs(difference) >= 1:
        return float(difference > 0)
    if difference <= 0:
        return _at_most(losses, wins, ties, -difference)
    return max(0.0, 1 - _at_most(wins - 1, losses + 1, ties, difference))


def _at_most(most: int, opposed: int, ties: int, shift: float) -> float:
    """Dirichlet weights are waits in a Poisson process, so their race is a sum of two negative binomials."""
    if most < 0:
        return 0.0
    first = _negative_binomial(most, opposed, (1 + shift) / 2)
    return min(1.0, float(first @ _negative_binomial(most, ties, shift).cumsum()[::-1]))


def _negative_binomial(most: int, successes: int, failure: float) -> "NDArray[float64]":
    """The chances of 0 to `most` failures before this many successes."""
    import numpy as np

    steps = np.arange(most)
    with np.errstate(divide="ignore"):
        logs = np.log(np.append(1.0, failure * (successes + steps) / (steps + 1)))
    chances: NDArray[float64] = np.exp(logs.cumsum() + successes * math.log1p(-failure))
    return chances


def lower_bound(counts: Counts, level: float) -> float:
    """Rounded down to a millionth, by bisection."""
    steps = range(-(10**6), 10**6)
    return steps[bisect(steps, level, key=lambda step: p_value(counts, step / 10**6)) - 1] / 10**6
