"""The difference in success between lanes that had different units."""

import math

import numpy as np

from burden.cohort.compare.clusters import Clusters
from burden.cohort.compare.model import ALPHA, Difference
from burden.cohort.compare.paired import edge
from burden.cohort.verdict.statistics import rate_interval
from burden.core.intervals import Z_95, wilson

# Past this, Student's distribution is all but normal, and its series is long.
_MOST_DEGREES = 1000


def fisher_difference(hits: list[int], units: list[int]) -> Difference:
    """Fisher's exact test, with Newcombe's score interval. The baseline comes first in each list."""
    baseline, candidate = map(rate_interval, hits, units)
    estimate = candidate.estimate - baseline.estimate
    lower = estimate - math.hypot(candidate.estimate - candidate.lower, baseline.upper - baseline.estimate)
    upper = estimate + math.hypot(candidate.upper - candidate.estimate, baseline.estimate - baseline.lower)
    total = sum(hits)
    tables = range(max(0, total - units[1]), min(total, units[0]) + 1)
    all_ways = _log_ways(sum(units), total)
    chances = {
        first: math.exp(_log_ways(units[0], first) + _log_ways(units[1], total - first) - all_ways)
        for first in tables
    }
    # Twice the smaller tail, since the interval has two equal tails too.
    below = math.fsum(chance for first, chance in chances.items() if first <= hits[0])
    above = math.fsum(chance for first, chance in chances.items() if first >= hits[0])
    p_value = min(1.0, 2 * below, 2 * above)
    return Difference(estimate, lower, upper, p_value, "Fisher's exact").reaching_zero_in_doubt()


def jackknife_difference(clusters: Clusters) -> Difference:
    """A t test whose error comes from leaving out each cluster in turn, which is cautious with few."""
    estimate = clusters.means[1] - clusters.means[0]
    if clusters.fewest < 2:
        return Difference(estimate, -1.0, 1.0, 1.0, "jackknife t")
    sums, counts = (table.sum(axis=1, keepdims=True) - table for table in (clusters.sums, clusters.counts))
    without = sums[1] / counts[1] - sums[0] / counts[0]
    error = math.sqrt((len(without) - 1) * float(np.var(without)))
    # Units that all agree show no spread, but are no proof that the next would.
    unseen = [wilson(0, int(units))[1] for units in clusters.counts.sum(axis=1)]
    error = max(error, math.hypot(*unseen) / Z_95)
    degrees = min(clusters.fewest - 1, _MOST_DEGREES)
    half = error * edge(lambda t: _student_tails(t, degrees) >= ALPHA, 0.0, 20.0)
    p_value = _student_tails(abs(estimate) / error, degrees)
    return Difference(estimate, max(-1.0, estimate - half), min(1.0, estimate + half), p_value, "jackknife t")


def _log_ways(size: int, chosen: int) -> float:
    return math.lgamma(size + 1) - math.lgamma(chosen + 1) - math.lgamma(size - chosen + 1)


def _student_tails(t: float, degrees: int) -> float:
    """The chance of a value beyond t on either side, from the finite series for whole degrees of freedom."""
    angle = math.atan(t / math.sqrt(degrees))
    odd = degrees % 2
    series, term = 0.0, math.cos(angle) ** odd
    for power in range(odd, degrees - 1, 2):
        series += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    within = math.sin(angle) * series
    return max(0.0, 1 - (2 / math.pi * (angle + within) if odd else within))
