"""The intervals and tests of a comparison: over clusters, for paired units, and for unpaired ones."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from burden.cohort.compare.model import ALPHA, Difference, Estimate, Observation, Track
from burden.cohort.verdict.resampling import DRAWS_PER_CHUNK, Floats, resampled_sums
from burden.cohort.verdict.statistics import (
    RESAMPLES,
    ROUNDING_NOISE,
    TAIL_RANK,
    mcnemar_exact,
    rate_interval,
    ratio_interval,
)
from burden.core.intervals import Z_95, wilson

SEED = 0
# Resampling within a stratum of n understates its variance by 1/n: with one unit, all of it.
SMALLEST_STRATUM = 5
_ENUMERATED_UP_TO = 16
# Sums of thirds and the like tie only up to rounding, which also differs by machine.
_DECIMALS = 12
# Past this, Student's distribution is all but normal, and its series is long.
_MOST_DEGREES = 1000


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
    places: dict[str, int] = {}
    owners = [places.setdefault(observation.cluster, len(places)) for observation in observations]
    values = np.array([[one[lane] for one in observations] for lane in (0, 1)], dtype=np.float64)
    indexes = np.array(owners, dtype=np.intp)
    sums, counts = (
        np.array([np.bincount(indexes, lane, len(places)) for lane in table], dtype=np.float64)
        for table in (np.nan_to_num(values), ~np.isnan(values))
    )
    strata: list[frozenset[str]] = [frozenset()] * len(places)
    joined = cache(lambda names, name: names | {name})
    for owner, observation in zip(owners, observations, strict=True):
        strata[owner] = joined(strata[owner], observation.stratum)
    in_both = (counts > 0).all(axis=0).any()
    lanes = [""] * len(places) if in_both else [str(count > 0) for count in counts[0]]
    cells = list(map(cache(lambda lane, names: f"{lane} {sorted(names)}"), lanes, strata))
    smallest = min(Counter(cells).values(), default=0)
    return Clusters(sums, counts, cells if smallest >= SMALLEST_STRATUM else lanes)


def resample_means(measures: Mapping[str, Clusters], track: Track) -> dict[str, Floats]:
    """For each measure, each lane's mean in each resample. Measures with the same strata share the draws."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for name, clusters in measures.items():
        alike.setdefault(tuple(clusters.strata), []).append(name)
    means: dict[str, Floats] = {}
    for strata, names in alike.items():
        table = np.concatenate([part for name in names for part in measures[name][:2]])
        # Most rows of counts are all 1, and have one sum whatever is drawn.
        varied = (table != 1).any(axis=1)
        sums = np.full((len(table), RESAMPLES), float(len(strata)))
        if varied.any():
            chunks = RESAMPLES // max(1, DRAWS_PER_CHUNK // len(strata))
            watch = partial(_watched, track, f"resampling {' and '.join(names)}", chunks)
            sums[varied] = resampled_sums(table[varied].tolist(), strata, SEED, RESAMPLES, watch)
        with np.errstate(all="ignore"):
            means |= {name: sums[4 * at :][:2] / sums[4 * at :][2:4] for at, name in enumerate(names)}
    return means


def _watched(track: Track, label: str, total: int, chunks: Iterable[Floats]) -> Iterable[Floats]:
    return track(chunks, label, total)


def bootstrap_rates(clusters: Clusters, resampled: Floats) -> list[Estimate]:
    """Each lane's success. Where every draw agrees, a bootstrap claims certainty, so Wilson stands in."""
    rates = []
    for lane, mean in enumerate(clusters.means):
        rows = clusters.sums[lane].tolist(), clusters.counts[lane].tolist()
        found = ratio_interval(*rows, *_tails(resampled[lane], TAIL_RANK))
        if found and found.lower < found.upper:
            rates.append(Estimate(*found))
        else:
            rates.append(Estimate(mean, *wilson(mean, clusters.fewest)))
    return rates


def ratio_of_means(clusters: Clusters, resampled: Floats | None) -> Estimate:
    """The candidate's over the baseline's. For pairs, this is the ratio of the totals."""
    if resampled is None or not clusters.means[0]:
        return Estimate()
    estimate = clusters.means[1] / clusters.means[0]
    if clusters.fewest == 1:
        return Estimate(estimate)
    with np.errstate(all="ignore"):
        lower, upper = _tails(resampled[1] / resampled[0], TAIL_RANK)
    if not np.isfinite(upper - lower):
        return Estimate(estimate)
    if upper - lower <= estimate * ROUNDING_NOISE:
        lower = upper = estimate
    return Estimate(estimate, lower, upper)


def _tails(values: Floats, rank: int) -> tuple[float, float]:
    """The values this far from each end. One that is undefined counts against both."""
    defined = np.isfinite(values)
    lower = np.sort(np.where(defined, values, -np.inf))[rank - 1]
    return float(lower), float(np.sort(np.where(defined, values, np.inf))[-rank])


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
    lower, upper = _bisect(fits, estimate, -1.0), _bisect(fits, estimate, 1.0)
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
    lower, upper = _tails(means, math.ceil(len(means) / 40))

    # A share of units this large can differ from all that were seen, so no interval is certain.
    unseen = wilson(0, len(table))[1]
    estimate = round(clusters.means[1] - clusters.means[0], _DECIMALS) + 0.0
    extremes = [-1.0, 1.0] if p_value >= ALPHA else [-estimate, math.copysign(1, estimate)]
    bounds = [lower, upper, *(estimate + unseen * (extreme - estimate) for extreme in extremes)]
    return Difference(estimate, max(-1.0, min(bounds)), min(1.0, max(bounds)), p_value, "paired permutation")


def _bisect(holds: Callable[[float], bool], inside: float, outside: float) -> float:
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
    half = error * _bisect(lambda t: _student_tails(t, degrees) >= ALPHA, 0.0, 20.0)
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
