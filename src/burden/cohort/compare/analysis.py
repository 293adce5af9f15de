"""Picks the method that the design calls for, and applies it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from burden.cohort.compare.model import MEASURES, Difference, Estimate, Observation
from burden.cohort.compare.statistics import (
    Clusters,
    bootstrap_rates,
    fisher_difference,
    jackknife_difference,
    mcnemar_difference,
    permutation_difference,
    ratio_of_means,
    totals,
)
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


def analyse(observations: Mapping[str, Sequence[Observation]], *, unpaired: bool, repeated: bool) -> Analysis:
    clusters = {name: totals(observations[name]) for name in MEASURES}
    success = clusters["success"]
    clustered = ((success.counts.sum(axis=0) if unpaired else success.counts) > 1).any()
    # Only one plain pass or fail for each independent unit has exact methods.
    resampled = bool(success.fewest and (repeated or clustered or (success.sums % 1).any()))
    rates, difference = _success(success, unpaired=unpaired, resampled=resampled)
    return Analysis(
        rates,
        resampled,
        difference,
        {name: ratio_of_means(clusters[name]) for name in ("time", "cost")},
        {name: len(observations[name]) for name in MEASURES},
        {name: clusters[name].fewest for name in MEASURES},
    )


def by_stratum(observations: Mapping[str, Sequence[Observation]]) -> dict[str, dict[str, list[Observation]]]:
    strata: dict[str, dict[str, list[Observation]]] = {}
    for measure, found in observations.items():
        for observation in found:
            stratum = strata.setdefault(observation.stratum, {name: [] for name in MEASURES})
            stratum[measure].append(observation)
    return {} if list(strata) == [""] else {name or "(none)": strata[name] for name in sorted(strata)}


def _success(
    clusters: Clusters, *, unpaired: bool, resampled: bool
) -> tuple[list[Estimate], Difference | None]:
    if not clusters.fewest:
        return [Estimate(), Estimate()], None
    sums, counts = clusters.sums, clusters.counts
    if resampled:
        method = jackknife_difference if unpaired else permutation_difference
        return bootstrap_rates(clusters), method(clusters)
    hits, units = ([int(total) for total in table.sum(axis=1)] for table in (sums, counts))
    rates = [Estimate(*interval) for interval in map(rate_interval, hits, units)]
    if unpaired:
        return rates, fisher_difference(hits, units)
    return rates, mcnemar_difference(int((sums[0] > sums[1]).sum()), int((sums[1] > sums[0]).sum()), units[0])
