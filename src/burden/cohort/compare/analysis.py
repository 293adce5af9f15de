"""Picks the method that the design calls for, and applies it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from burden.cohort.compare.model import MEASURES, Difference, Estimate, Observation, Track, untracked
from burden.cohort.compare.statistics import (
    Clusters,
    bootstrap_rates,
    fisher_difference,
    jackknife_difference,
    mcnemar_difference,
    permutation_difference,
    ratio_of_means,
    resample_means,
    totals,
)
from burden.cohort.compare.units import Unit, are_repeated, observe
from burden.cohort.verdict.statistics import rate_interval


class Analysis(NamedTuple):
    rates: list[Estimate]
    """The baseline's success, then the candidate's."""
    resampled_rates: bool
    difference: Difference | None
    ratios: dict[str, Estimate]
    units: dict[str, int]
    draws: dict[str, int]
    """For each measure, the clusters, or else the units, of the lane that has fewer."""

    @property
    def leading(self) -> str | None:
        """The first measure that could be compared."""
        if self.difference:
            return "success"
        return next((name for name, ratio in self.ratios.items() if ratio.estimate is not None), None)


def analyse(
    observations: Mapping[str, Sequence[Observation]],
    track: Track = untracked,
    *,
    unpaired: bool,
    repeated: bool,
) -> Analysis:
    clusters = {name: totals(observations[name]) for name in MEASURES}
    success = clusters["success"]
    resampled = _needs_resampling(success, unpaired=unpaired, repeated=repeated)
    drawn = {name: one for name, one in clusters.items() if one.fewest and (resampled or name != "success")}
    means = resample_means(drawn, track)
    rates = [Estimate(), Estimate()]
    if resampled:
        rates = bootstrap_rates(success, means["success"])
    elif success.fewest:
        rates = [Estimate(*interval) for interval in map(rate_interval, *_hits_and_units(success))]
    return Analysis(
        rates,
        resampled,
        _success_difference(success, unpaired=unpaired, repeated=repeated),
        {name: ratio_of_means(clusters[name], means.get(name)) for name in ("time", "cost")},
        {name: len(observations[name]) for name in MEASURES},
        {name: clusters[name].fewest for name in MEASURES},
    )


def by_stratum(observations: Mapping[str, Sequence[Observation]]) -> dict[str, dict[str, list[Observation]]]:
    strata: dict[str, dict[str, list[Observation]]] = {}
    for measure, found in observations.items():
        for observation in found:
            if observation.stratum not in strata:
                strata[observation.stratum] = {name: [] for name in MEASURES}
            strata[observation.stratum][measure].append(observation)
    return {} if list(strata) == [""] else {name or "(none)": strata[name] for name in sorted(strata)}


def difference_among(
    units: list[Unit], unknown: tuple[float | None, float | None] = (None, None), *, unpaired: bool
) -> Difference | None:
    """The difference in success alone. `unknown` is the score of an unknown attempt in each lane."""
    clusters = totals(observe(units, ["success"], unknown)["success"])
    return _success_difference(clusters, unpaired=unpaired, repeated=are_repeated(units))


def _success_difference(clusters: Clusters, *, unpaired: bool, repeated: bool) -> Difference | None:
    if not clusters.fewest:
        return None
    if _needs_resampling(clusters, unpaired=unpaired, repeated=repeated):
        return jackknife_difference(clusters) if unpaired else permutation_difference(clusters)
    if unpaired:
        return fisher_difference(*_hits_and_units(clusters))
    old, new = clusters.sums
    return mcnemar_difference(int((old > new).sum()), int((new > old).sum()), len(old))


def _needs_resampling(success: Clusters, *, unpaired: bool, repeated: bool) -> bool:
    """Only one plain pass or fail for each independent unit has exact methods."""
    clustered = ((success.counts.sum(axis=0) if unpaired else success.counts) > 1).any()
    return bool(success.fewest and (repeated or clustered or (success.sums % 1).any()))


def _hits_and_units(clusters: Clusters) -> list[list[int]]:
    return [[int(total) for total in table.sum(axis=1)] for table in (clusters.sums, clusters.counts)]
