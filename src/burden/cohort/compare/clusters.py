"""Totals for each independent draw, and the bootstraps over them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from burden.cohort.compare.model import Estimate, Observation
from burden.cohort.verdict.resampling import Floats, resampled_sums
from burden.cohort.verdict.statistics import RESAMPLES, ROUNDING_NOISE, TAIL_RANK, bootstrap_ratios
from burden.core.intervals import wilson

SEED = 0
# Resampling within a stratum of n understates its variance by 1/n: with one unit, all of it.
SMALLEST_STRATUM = 5


class Clusters(NamedTuple):
    """One column for each cluster. In `sums` and `counts`, the baseline's row comes first."""

    sums: Floats
    counts: Floats
    strata: list[str]

    @property
    def means(self) -> list[float]:
        return [float(mean) for mean in self.sums.sum(axis=1) / self.counts.sum(axis=1)]

    @property
    def fewest(self) -> int:
        """The number of independent draws in the lane that has fewer."""
        return int((self.counts > 0).sum(axis=1).min())


def totals(observations: Sequence[Observation]) -> Clusters:
    strata: dict[str, set[str]] = {}
    for observation in observations:
        strata.setdefault(observation.cluster, set()).add(observation.stratum)
    places = {cluster: place for place, cluster in enumerate(strata)}
    owners = np.array([places[observation.cluster] for observation in observations], dtype=np.intp)
    values = np.array([observation[:2] for observation in observations], dtype=np.float64).reshape(-1, 2).T
    sums, counts = (
        np.array([np.bincount(owners, lane, len(places)) for lane in table], dtype=np.float64)
        for table in (np.nan_to_num(values), ~np.isnan(values))
    )
    in_both = (counts > 0).all(axis=0).any()
    lanes = ["" if in_both else str(count > 0) for count in counts[0]]
    cells = [f"{lane} {sorted(names)}" for lane, names in zip(lanes, strata.values(), strict=True)]
    smallest = min(Counter(cells).values(), default=0)
    return Clusters(sums, counts, cells if smallest >= SMALLEST_STRATUM else lanes)


def bootstrap_rates(clusters: Clusters) -> list[Estimate]:
    """Each lane's success. Where every draw agrees, a bootstrap claims certainty, so Wilson stands in."""
    lanes = [list(zip(*rows, strict=True)) for rows in np.stack(clusters[:2], axis=1).tolist()]
    return [
        Estimate(*found)
        if found and found.lower < found.upper
        else Estimate(mean, *wilson(mean, clusters.fewest))
        for mean, found in zip(clusters.means, bootstrap_ratios(lanes, clusters.strata, SEED), strict=True)
    ]


def ratio_of_means(clusters: Clusters) -> Estimate:
    """The candidate's over the baseline's. For pairs, this is the ratio of the totals."""
    if not clusters.fewest or not clusters.means[0]:
        return Estimate()
    estimate = clusters.means[1] / clusters.means[0]
    if clusters.fewest == 1:
        return Estimate(estimate)
    sums = resampled_sums(
        [*clusters.sums.tolist(), *clusters.counts.tolist()], clusters.strata, SEED, RESAMPLES
    )
    with np.errstate(all="ignore"):
        lower, upper = tails((sums[1] / sums[3]) / (sums[0] / sums[2]), TAIL_RANK)
    if not np.isfinite(upper - lower):
        return Estimate(estimate)
    if upper - lower <= estimate * ROUNDING_NOISE:
        lower = upper = estimate
    return Estimate(estimate, lower, upper)


def tails(values: Floats, rank: int) -> tuple[float, float]:
    """The values this far from each end. One that is undefined counts against both."""
    defined = np.isfinite(values)
    lower = np.sort(np.where(defined, values, -np.inf))[rank - 1]
    return float(lower), float(np.sort(np.where(defined, values, np.inf))[-rank])
