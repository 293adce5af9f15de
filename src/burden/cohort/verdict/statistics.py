"""The intervals and the test behind a cohort's verdict. Every interval is two-sided 95%."""

import decimal
import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from burden.core.intervals import wilson

if TYPE_CHECKING:
    from burden.cohort.verdict.resampling import Floats

RESAMPLES = 10_000
# Each bound is the resample this far from its end, so no interpolation rule is involved.
TAIL_RANK = RESAMPLES // 40
# A bound this close to the estimate differs from it by rounding alone.
ROUNDING_NOISE = 1e-14


class Interval(NamedTuple):
    estimate: float
    lower: float
    upper: float


def rate_interval(hits: int, units: int) -> Interval:
    """A rate and its Wilson bounds. There must be at least one unit."""
    return Interval(hits / units, *wilson(hits / units, units))


def bootstrap_ratios(
    ratios: Sequence[Sequence[tuple[float, float]]], strata: Sequence[str], seed: int
) -> list[Interval | None]:
    """Percentile intervals of sum(numerators) / sum(denominators), all from the same resamples.

    Each entry of `ratios` holds one finite (numerator, denominator) for each unit of `strata`. A mean is
    a ratio with denominator 1. A resample with no denominator counts against both bounds. The answer is
    None when nothing is measured, or so little that those resamples leave the ratio unbounded.
    """
    if not strata or not ratios:
        return [None] * len(ratios)

    import numpy as np

    from burden.cohort.verdict.resampling import resampled_sums

    columns = [column for pairs in ratios for column in zip(*pairs, strict=True)]
    with np.errstate(all="ignore"):
        sums = resampled_sums(columns, strata, seed, RESAMPLES)
        resampled = sums[0::2] / sums[1::2]
    defined = np.isfinite(resampled)
    lowers = np.sort(np.where(defined, resampled, -np.inf))[:, TAIL_RANK - 1]
    uppers = np.sort(np.where(defined, resampled, np.inf))[:, -TAIL_RANK]
    return list(map(ratio_interval, columns[0::2], columns[1::2], lowers.tolist(), uppers.tolist()))


def worst_case_bounds(
    ratios: Sequence[Sequence[tuple[float, float]]], worst: Sequence[tuple[float, float]], seed: int
) -> list[float | None]:
    """Each ratio's 97.5% bound on its bad side, given the worst unit that there could be.

    That unit joins the others, and all get flat Dirichlet weights. A worst unit with no numerator asks for a
    lower bound, and any other for an upper one. The answer is None where the ratio is unbounded.
    """
    import numpy as np

    from burden.cohort.verdict.resampling import dirichlet_sums

    columns = [
        column for pairs, unit in zip(ratios, worst, strict=True) for column in zip(*pairs, unit, strict=True)
    ]
    with np.errstate(all="ignore"):
        sums = dirichlet_sums(columns, seed, RESAMPLES)
        resampled = sums[0::2] / sums[1::2]
    return [
        _bound(values, TAIL_RANK, is_upper=bool(numerator))
        for values, (numerator, _) in zip(resampled, worst, strict=True)
    ]


def ratio_of_ratios_bound(
    units: Sequence[tuple[float, float, float, float]], level: float, seed: int
) -> float | None:
    """The upper bound of (sum a / sum b) / (sum c / sum d), as above. The worst unit is among `units`."""
    import numpy as np

    from burden.cohort.verdict.resampling import dirichlet_sums

    with np.errstate(all="ignore"):
        a, b, c, d = dirichlet_sums(list(zip(*units, strict=True)), seed, RESAMPLES)
        values = a * d / (b * c)
    rank = int(round(level * RESAMPLES, 6))
    return _bound(values, rank, is_upper=True) if rank else None


def _bound(values: "Floats", rank: int, *, is_upper: bool) -> float | None:
    """The value of this rank from one end. A resample with no ratio lies beyond that end."""
    import numpy as np

    ordered = np.sort(np.where(np.isfinite(values), values, np.inf if is_upper else -np.inf))
    bound = float(ordered[-rank if is_upper else rank - 1])
    return bound if math.isfinite(bound) else None


def mcnemar_exact(only_baseline: int, only_candidate: int) -> float:
    """The two-sided p-value, from the counts of pairs in which only one lane succeeded."""
    discordant = only_baseline + only_candidate
    ways = tail = 1
    for count in range(min(only_baseline, only_candidate)):
        ways = ways * (discordant - count) // (count + 1)
        tail += ways
    return min(1.0, 2 * tail / (1 << discordant))


def ratio_interval(
    numerators: Sequence[float], denominators: Sequence[float], lower: float, upper: float
) -> Interval | None:
    total = _written_sum(denominators)
    if not total or math.isinf(lower) or math.isinf(upper):
        return None
    estimate = float(_written_sum(numerators) / total)
    lower, upper = (
        estimate if math.isclose(bound, estimate, rel_tol=ROUNDING_NOISE) else bound
        for bound in (lower, upper)
    )
    return Interval(estimate, lower, upper)


def _written_sum(values: Iterable[float]) -> Fraction:
    """The exact sum of the numbers as written. In binary, even fsum puts 0.85 + 0.95 under 1.8."""
    with decimal.localcontext(prec=decimal.MAX_PREC):
        return Fraction(sum(map(decimal.Decimal, map(str, values))))
