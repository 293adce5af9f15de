"""The chance that a `better` or `no-worse` study passes, by simulation. Importing this imports NumPy."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from burden.cohort.study.design.paired import Counts, levels, outcome_at

STUDIES = 20_000
_SIGN = {"WORSE": -1, "HOLD": 0, "BETTER": 1, "NO-WORSE": 1}


class Rates(NamedTuple):
    """The shares of units that one lane alone solves. The test depends on nothing else."""

    only_candidate: float
    only_baseline: float

    @property
    def with_ties(self) -> list[float]:
        return [*self, max(0.0, 1 - sum(self))]


class Power(NamedTuple):
    looks: Sequence[int]
    """The last is the size."""
    chance: float
    worse: float
    mean_units: float


def rates_of(success: float, baseline: float, correlation: float) -> Rates:
    """With the nearest correlation that the two rates of success allow."""
    both = success * baseline + correlation * _spread(success, baseline)
    both = min(max(both, success + baseline - 1, 0), success, baseline)
    return Rates(success - both, baseline - both)


def correlation_of(success: float, baseline: float, both: float) -> float:
    spread = _spread(success, baseline)
    return round((both - success * baseline) / spread, 12) + 0.0 if spread else 0.0


def _spread(success: float, baseline: float) -> float:
    return math.sqrt(success * (1 - success) * baseline * (1 - baseline))


def power_of(rates: Rates, looks: Sequence[int], margin: float | None, seed: int) -> Power:
    random = np.random.default_rng([seed, looks[-1]])
    going = np.zeros((STUDIES, 3), dtype=np.int64)
    passed = worse = units_run = 0
    for before, look, level in zip([0, *looks], looks, levels(looks), strict=False):
        going += random.multinomial(look - before, rates.with_ties, len(going))
        units_run += (look - before) * len(going)
        signs = signs_at(look, going[:, 0], going[:, 1], level, margin)
        passed, worse = passed + int((signs > 0).sum()), worse + int((signs < 0).sum())
        going = going[signs == 0]
    return Power(looks, passed / STUDIES, worse / STUDIES, units_run / STUDIES)


def signs_at(
    units: int, wins: NDArray[np.int64], losses: NDArray[np.int64], level: float, margin: float | None
) -> NDArray[np.int64]:
    """1 for a pass, -1 for WORSE and 0 for HOLD. A further win never hurts, so bisection finds the edges."""
    signs = np.full_like(wins, -1)
    for lost in np.unique(losses).tolist():
        rows = losses == lost

        def sign(won: int, lost: int = lost) -> int:
            return _SIGN[outcome_at(Counts(units, won, lost), level, margin)]

        seen = range(wins[rows].min(), wins[rows].max() + 1)
        for step in (0, 1):
            signs[rows] += wins[rows] >= seen.start + bisect_left(seen, step, key=sign)
    return signs
