"""The chance that a study of a given size is promoted, by simulation. Importing this imports NumPy."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from burden.cohort.study.design.assumptions import LOCK_KEYS, METRIC_OF
from burden.cohort.study.model import MetricKey, Study
from burden.cohort.study.thresholds import LEAST_UNITS, STANDARD, MetricThreshold, thresholds_of
from burden.cohort.verdict.resampling import Floats
from burden.cohort.verdict.statistics import RESAMPLES, TAIL_RANK, rate_interval
from burden.core.intervals import Z_95

Pairs: TypeAlias = Sequence[tuple[float, float]]
"""A numerator and a denominator for each kind of unit."""

# Gauss-Hermite points that stand for a normal distribution. Nine give its first 17 moments.
NORMAL_POINTS = 9
STUDIES = 2_000
RATES = ("success", "interventions", "reverts")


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


class Requirements(NamedTuple):
    thresholds: Mapping[MetricKey, MetricThreshold] = STANDARD
    targets_decide: bool = False
    primaries: Sequence[int] = ()
    """The least size of each stratum that must meet the floors by itself."""
    least_units: int = LEAST_UNITS
    study: Study | None = None
    limits: Mapping[str, float] = {}
    """By measure: over the baseline's mean time, over the budget, or in claims."""


class Chance(NamedTuple):
    units: int
    promote: float
    by_measure: Mapping[str, float]
    """Of meeting that one alone."""

    @property
    def binding(self) -> str | None:
        """The measure that holds the most studies."""
        name = min(self.by_measure, key=self.by_measure.__getitem__)
        return name if self.by_measure[name] < 1 else None


def requirements_of(study: Study) -> Requirements:
    primaries = [max(one.minimum, LEAST_UNITS) for one in study.strata if one.primary]
    least = sum(primaries) + sum(one.minimum for one in study.strata if not one.primary)
    return Requirements(
        thresholds_of(study), study.combination != "floors", primaries, max(least, LEAST_UNITS), study
    )


def chance_at(units: int, populations: Sequence[Population], requirements: Requirements, seed: int) -> Chance:
    """Where two populations have the same measure, the later one's counts."""
    random = np.random.default_rng([seed, units])
    sizes = [units * least // requirements.least_units for least in requirements.primaries]
    *primaries, rest = (
        {name: sums for one in populations for name, sums in one.draw(random, STUDIES, size).items()}
        for size in (*sizes, units - sum(sizes))
    )
    met = {}
    for name, sums in rest.items():
        own = [primary[name] for primary in primaries]
        checks = [
            _meets(name, sum(own, sums), units, requirements),
            *(_clears_floor(name, one, size, requirements) for one, size in zip(own, sizes, strict=True)),
        ]
        met[name] = np.all(checks, axis=0)
    promote = np.all(list(met.values()), axis=0).mean() if units >= requirements.least_units else 0
    return Chance(units, float(promote), {name: float(studies.mean()) for name, studies in met.items()})


def _meets(name: str, sums: Floats, units: int, requirements: Requirements) -> Floats:
    met = _clears_floor(name, sums, units, requirements)
    if requirements.targets_decide and name not in LOCK_KEYS:
        threshold = requirements.thresholds[METRIC_OF[name]]
        with np.errstate(all="ignore"):
            met = met * _reaches(threshold, sums[0] / sums[1], threshold.target)
    return met


def _clears_floor(name: str, sums: Floats, units: int, requirements: Requirements) -> Floats:
    threshold = requirements.thresholds[METRIC_OF[name]]
    if name in LOCK_KEYS or threshold.floor is None:
        return np.where(sums[0] == 0, 1.0, 0.0)
    lower, upper = _wilson_bounds(sums) if name in RATES else _normal_bounds(sums)
    met = _reaches(threshold, lower if threshold.higher_is_better else upper, threshold.floor)
    if name in RATES:
        return met
    return met * _clears_worst_case(name, sums, units, threshold.floor, requirements.limits.get(name, 0))


def _clears_worst_case(name: str, sums: Floats, units: int, floor: float, limit: float) -> Floats:
    """In place of 10,000 resamples: the units' weighted excess over the floor is taken to be normal, and
    the worst unit's weight is exponential.
    """
    x, y, xx, xy, yy = sums
    with np.errstate(all="ignore"):
        if name == "timeRatio":
            excess, worst = x - floor * y, limit * y / units
        elif name in ("cost", "tokens"):
            excess, worst = x - floor * y, (limit - floor) * y / units
        else:
            excess, worst = floor * y - x, floor * np.maximum(limit, yy / y)
        spread = np.sqrt(np.maximum(0, xx - 2 * floor * xy + floor**2 * yy - excess**2 / units))
        mean, gap = excess * (1 + 1 / units), np.maximum(worst - excess / units, 1e-12)
        points = np.linspace(-5, 5, 101)
        beyond = np.exp(np.minimum(0, (mean + np.outer(points, spread)) / gap))
        chance = np.average(beyond, axis=0, weights=np.exp(-(points**2) / 2))
    return np.where(chance <= TAIL_RANK / RESAMPLES, 1.0, 0.0)


def _reaches(threshold: MetricThreshold, values: Floats, level: float) -> Floats:
    # Rounded, so that noise in the sums does not decide a value that is exactly at the level.
    return np.array([threshold.meets(value, level) for value in values.round(7).tolist()], dtype=np.float64)


def _wilson_bounds(sums: Floats) -> Floats:
    counts = list(zip(*sums[:2].astype(int).tolist(), strict=True))
    bounds = {pair: rate_interval(*pair)[1:] if pair[1] else (np.nan, np.nan) for pair in set(counts)}
    return np.array([bounds[pair] for pair in counts]).T


def _normal_bounds(sums: Floats) -> Floats:
    """The delta method, in place of 10,000 resamples of each simulated study. NaN meets no threshold."""
    x, y, xx, xy, yy = sums
    with np.errstate(all="ignore"):
        ratio = x / y
        half = Z_95 * np.sqrt(np.maximum(0, xx - 2 * ratio * xy + ratio**2 * yy)) / y
        return np.array([ratio - half, ratio + half])
