"""The difference in success between lanes that faced the same units."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from burden.cohort.compare.clusters import SEED, Clusters, tails
from burden.cohort.compare.model import ALPHA, Difference
from burden.cohort.verdict.resampling import DRAWS_PER_CHUNK, Floats
from burden.cohort.verdict.statistics import RESAMPLES, mcnemar_exact
from burden.core.intervals import Z_95, wilson

_ENUMERATED_UP_TO = 16
# Sums of thirds and the like tie only up to rounding, which also differs by machine.
_DECIMALS = 12


def mcnemar_difference(only_baseline: int, only_candidate: int, units: int) -> Difference:
    """McNemar's exact test, with Tango's score interval."""
    estimate = (only_candidate - only_baseline) / units

    def fits(difference: float) -> bool:
        # The likeliest share of baseline-only pairs, given this difference, solves a quadratic.
        linear = difference * (2 * units - only_candidate + only_baseline) - only_baseline - only_candidate
        constant = -only_baseline * difference * (1 - difference)
        share = (math.sqrt(max(0, linear**2 - 8 * units * constant)) - linear) / (4 * units)
        variance = (2 * share + difference * (1 - difference)) / units
        return (estimate - difference) ** 2 <= Z_95**2 * variance

    p_value = mcnemar_exact(only_baseline, only_candidate)
    lower, upper = edge(fits, estimate, -1.0), edge(fits, estimate, 1.0)
    return Difference(estimate, lower, upper, p_value, "exact McNemar").reaching_zero_in_doubt()


def permutation_difference(clusters: Clusters) -> Difference:
    """Swap the lanes of whole clusters. The interval is every difference that this test does not reject.

    Swapping a subset makes the result more extreme exactly when the subset's own mean difference is on
    the other side, so the subsets' means give both the p-value and the bounds.
    """
    table = np.array([clusters.sums[1] - clusters.sums[0], clusters.counts[0]]).T
    sums = np.concatenate([subsets @ table for subsets in _subsets(len(table))]).T
    with np.errstate(all="ignore"):
        means = np.round(sums[0] / sums[1], _DECIMALS) + 0.0
    # The empty subset is the data as seen. Its mean is NaN, which these count on both sides.
    extreme = len(means) - max(int((means > 0).sum()), int((means < 0).sum()))
    p_value = min(1.0, 2 * extreme / len(means))
    lower, upper = tails(means, math.ceil(len(means) / 40))

    # A share of units this large can differ from all that were seen, so no interval is certain.
    unseen = wilson(0, len(table))[1]
    estimate = round(clusters.means[1] - clusters.means[0], _DECIMALS) + 0.0
    extremes = [-1.0, 1.0] if p_value >= ALPHA else [-estimate, math.copysign(1, estimate)]
    bounds = [lower, upper, *(estimate + unseen * (extreme - estimate) for extreme in extremes)]
    return Difference(estimate, max(-1.0, min(bounds)), min(1.0, max(bounds)), p_value, "paired permutation")


def edge(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """Where a condition stops holding, by bisection."""
    for _ in range(60):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside


def _subsets(size: int) -> Iterator[Floats]:
    """Rows of 0 and 1, in chunks: every subset, or the empty one and a seeded sample."""
    if size <= _ENUMERATED_UP_TO:
        yield (np.arange(1 << size)[:, None] >> np.arange(size) & 1).astype(np.float64)
        return
    yield np.zeros((1, size))
    generator = np.random.PCG64(SEED)
    rows = max(1, DRAWS_PER_CHUNK // size)
    for done in range(1, RESAMPLES, rows):
        words = generator.random_raw((min(rows, RESAMPLES - done), (size + 63) // 64)).astype("<u8")
        yield np.unpackbits(words.view(np.uint8), axis=1, count=size).astype(np.float64)
