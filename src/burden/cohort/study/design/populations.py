"""The units that simulated studies are drawn from. Importing this module imports NumPy."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from burden.cohort.study.design.assumptions import LOCK_KEYS
from burden.cohort.verdict.resampling import Floats

Pairs: TypeAlias = Sequence[tuple[float, float]]
"""A numerator and a denominator for each kind of unit."""

# Gauss-Hermite points that stand for a normal distribution. Nine give its first 17 moments.
NORMAL_POINTS = 9


class Population:
    """Kinds of unit, each with a weight. A unit is drawn whole, so its measures keep their dependence."""

    def __init__(self, measures: Mapping[str, Pairs], weights: Sequence[float] | Floats) -> None:
        self.names = list(measures)
        self.weights = np.divide(weights, np.sum(weights))
        top, bottom = np.array(list(measures.values()), dtype=np.float64).T
        moments = np.stack([top, bottom, top * top, top * bottom, bottom * bottom], axis=-1)
        self.moments = moments.reshape(len(self.weights), -1)

    def draw(self, random: np.random.Generator, studies: int, units: int) -> dict[str, Floats]:
        """For each measure, five rows over the studies: the sums of x, y, xx, xy and yy."""
        if units < len(self.weights) // 2:
            cuts = np.cumsum(self.weights)[:-1]
            kinds = (np.searchsorted(cuts, np.sort(random.random(units)), "right") for _ in range(studies))
            sums = np.array([np.ones(units) @ self.moments.take(drawn, axis=0) for drawn in kinds])
        else:
            batches = np.array_split(np.full(studies, units), 10)
            sums = np.concatenate([random.multinomial(one, self.weights) @ self.moments for one in batches])
        return dict(zip(self.names, sums.T.reshape(len(self.names), 5, studies), strict=True))


def assumed_populations(values: Mapping[str, float]) -> list[Population]:
    """Independent of each other, except that only a verified result can be reverted."""
    success, reverts = values["success"], values["reverts"]
    verified = {"success": [(0, 1), (1, 1), (1, 1)], "reverts": [(0, 0), (0, 1), (1, 1)]}
    return [
        Population(verified, [1 - success, success * (1 - reverts), success * reverts]),
        _scores(values["quality"], values["qualitySpread"]),
        _times(values["timeRatio"], values["timeSpread"]),
        _costs({name: values[name] for name in ("cost", "tokens") if name in values}, values["costSpread"]),
        _events("fidelity", values["fidelity"], round(values["claims"])),
        *(_events(key, values[key], 1) for key in ("interventions", *LOCK_KEYS)),
    ]


def _events(name: str, rate: float, tries: int) -> Population:
    counts = range(tries + 1)
    weights = [math.comb(tries, hits) * rate**hits * (1 - rate) ** (tries - hits) for hits in counts]
    return Population({name: [(hits, tries) for hits in counts]}, weights)


def _scores(mean: float, spread: float) -> Population:
    """Full marks or one lower score, with this mean and as much of this spread as 0 to 1 has room for."""
    short = 1 - mean
    drop = min(1, short + spread**2 / short) if short else 1
    return Population({"quality": [(1 - drop, 1), (1, 1)]}, [short / drop, 1 - short / drop])


def _times(ratio: float, spread: float) -> Population:
    sizes, weights = _lognormal(spread)
    pairs = [(ratio * size * luck, size) for size in sizes for luck in sizes]
    return Population({"timeRatio": pairs}, np.outer(weights, weights).ravel())


def _costs(means: Mapping[str, float], spread: float) -> Population:
    sizes, weights = _lognormal(spread)
    return Population({name: [(mean * size, 1) for size in sizes] for name, mean in means.items()}, weights)


def _lognormal(spread: float) -> tuple[Floats, Floats]:
    """Values with mean 1, and their weights."""
    points, weights = hermegauss(NORMAL_POINTS)
    values = np.exp(spread * points)
    return values / np.average(values, weights=weights), weights
