"""The chance that a study of a given size is promoted. Importing this module imports NumPy."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from burden.cohort.study.design.assumptions import LOCK_KEYS, METRIC_OF
from burden.cohort.study.design.populations import Population
from burden.cohort.study.model import MetricKey, Study
from burden.cohort.study.thresholds import LEAST_UNITS, STANDARD, MetricThreshold, thresholds_of
from burden.cohort.verdict.resampling import Floats
from burden.cohort.verdict.statistics import rate_interval
from burden.core.intervals import Z_95

STUDIES = 2_000
RATES = ("success", "interventions", "reverts")


class Demands(NamedTuple):
    """What a study must show."""

    thresholds: Mapping[MetricKey, MetricThreshold] = STANDARD
    targets_decide: bool = False
    primaries: Sequence[int] = ()
    """The least size of each stratum that must meet the floors by itself."""
    least_units: int = LEAST_UNITS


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


def demands_of(study: Study) -> Demands:
    primaries = [max(one.minimum, LEAST_UNITS) for one in study.strata if one.primary]
    least = sum(primaries) + sum(one.minimum for one in study.strata if not one.primary)
    return Demands(thresholds_of(study), study.combination != "floors", primaries, max(least, LEAST_UNITS))


def chance_at(units: int, populations: Sequence[Population], demands: Demands, seed: int) -> Chance:
    """Where two populations have the same measure, the later one's counts."""
    random = np.random.default_rng([seed, units])
    sizes = [units * least // demands.least_units for least in demands.primaries]
    *primaries, rest = (
        {name: sums for one in populations for name, sums in one.draw(random, STUDIES, size).items()}
        for size in (*sizes, units - sum(sizes))
    )
    met = {}
    for name, sums in rest.items():
        own = [primary[name] for primary in primaries]
        checks = [_meets(name, sum(own, sums), demands), *(_clears_floor(name, one, demands) for one in own)]
        met[name] = np.all(checks, axis=0)
    promote = np.all(list(met.values()), axis=0).mean() if units >= demands.least_units else 0
    return Chance(units, float(promote), {name: float(studies.mean()) for name, studies in met.items()})


def _meets(name: str, sums: Floats, demands: Demands) -> Floats:
    met = _clears_floor(name, sums, demands)
    if demands.targets_decide and name not in LOCK_KEYS:
        threshold = demands.thresholds[METRIC_OF[name]]
        with np.errstate(all="ignore"):
            met = met * _reaches(threshold, sums[0] / sums[1], threshold.target)
    return met


def _clears_floor(name: str, sums: Floats, demands: Demands) -> Floats:
    threshold = demands.thresholds[METRIC_OF[name]]
    if name in LOCK_KEYS or threshold.floor is None:
        return np.where(sums[0] == 0, 1.0, 0.0)
    lower, upper = _wilson_bounds(sums) if name in RATES else _normal_bounds(sums)
    return _reaches(threshold, lower if threshold.higher_is_better else upper, threshold.floor)


def _reaches(threshold: MetricThreshold, values: Floats, level: float) -> Floats:
    # Rounded, so that noise in the sums does not decide a value that is exactly at the level.
    return np.array([threshold.meets(value, level) for value in values.round(7).tolist()], dtype=np.float64)


def _wilson_bounds(sums: Floats) -> Floats:
    counts = list(zip(*sums[:2].astype(int).tolist(), strict=True))
    bounds = {pair: rate_interval(*pair)[1:] if pair[1] else (np.nan, np.nan) for pair in set(counts)}
    return np.array([bounds[pair] for pair in counts]).T


def _normal_bounds(sums: Floats) -> Floats:
    """The delta method, in place of 10,000 resamples of each simulated study. NaN meets no bar."""
    x, y, xx, xy, yy = sums
    with np.errstate(all="ignore"):
        ratio = x / y
        half = Z_95 * np.sqrt(np.maximum(0, xx - 2 * ratio * xy + ratio**2 * yy)) / y
        return np.array([ratio - half, ratio + half])
