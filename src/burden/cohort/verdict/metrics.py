"""The nine metrics, from units' outcomes."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from burden.cohort.study.model import Limits, MetricKey, Study
from burden.cohort.verdict.outcomes import Outcome
from burden.cohort.verdict.statistics import bootstrap_ratios, rate_interval, worst_case_bounds
from burden.cohort.verdict.worst_case import worst_units

LEAST_RESAMPLED = 10
"""Smaller strata are resampled together. Alone they would hide their spread: one unit has none."""

Ratio = list[tuple[float, float]]


class Measure(NamedTuple):
    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None


class Measures(NamedTuple):
    metrics: dict[MetricKey, Measure]
    tokens: Measure
    dollars: Measure


BOOTSTRAPPED: tuple[MetricKey, ...] = (
    "changedLinesQuality",
    "elapsedTime",
    "tokensAndCost",
    "explanationFidelity",
)


def measure(study: Study, outcomes: Sequence[Outcome], *, intervals: bool = True) -> Measures:
    """A unit adds to a metric only what is known of it."""
    ratios = _ratios(study, outcomes)
    if intervals:
        sizes = Counter(one.unit.stratum for one in outcomes)
        strata = [one.unit.stratum if sizes[one.unit.stratum] >= LEAST_RESAMPLED else "" for one in outcomes]
        found = [Measure(*one or ()) for one in bootstrap_ratios(ratios, strata, study.seed)]
    else:
        found = [_share(ratio) for ratio in ratios]
    quality, time, tokens, dollars, fidelity = found
    defects = [one.defects for one in outcomes if one.defects is not None]
    metrics: dict[MetricKey, Measure] = {
        "verifiedSuccess": rate(one.succeeded for one in outcomes),
        "humanInterventions": rate(one.intervened for one in outcomes),
        "escapedDefects": Measure(sum(defects) if defects else None),
        "revertRate": rate(one.reverted for one in outcomes),
        "changedLinesQuality": quality,
        "elapsedTime": time,
        "tokensAndCost": _worse(tokens, dollars),
        "testSelection": _share([one.checks for one in outcomes if one.checks]),
        "explanationFidelity": fidelity,
    }
    return Measures(metrics, tokens, dollars)


def worst_cases(study: Study, limits: Limits, outcomes: Sequence[Outcome]) -> dict[MetricKey, float | None]:
    """For each bootstrapped metric, the bound that allows for a unit as bad as the limits let it be."""
    quality, time, tokens, dollars, fidelity = worst_case_bounds(
        _ratios(study, outcomes), worst_units(study, limits, outcomes), study.seed
    )
    use = None if tokens is None or dollars is None else max(tokens, dollars)
    return dict(zip(BOOTSTRAPPED, (quality, time, use, fidelity), strict=True))


def rate(values: Iterable[bool | None]) -> Measure:
    known = [value for value in values if value is not None]
    return Measure(*rate_interval(sum(known), len(known))) if known else Measure()


def _ratios(study: Study, outcomes: Sequence[Outcome]) -> list[Ratio]:
    def pair(over: float | None, under: float | None) -> tuple[float, float]:
        return (0, 0) if over is None or under is None else (over, under)

    def is_timed(one: Outcome) -> bool:
        return one.verified is not None and one.baseline_verified is not None

    return [
        [pair(one.quality, 1) for one in outcomes],
        [pair(one.seconds, one.baseline_seconds if is_timed(one) else None) for one in outcomes],
        [pair(one.tokens, study.budgets.tokens) for one in outcomes],
        [pair(one.usd, study.budgets.usd) for one in outcomes],
        [one.claims or (0, 0) for one in outcomes],
    ]


def _share(ratio: Sequence[tuple[float, float]]) -> Measure:
    whole = math.fsum(under for _, under in ratio)
    return Measure(math.fsum(over for over, _ in ratio) / whole if whole else None)


def _worse(tokens: Measure, dollars: Measure) -> Measure:
    """Both must be within budget, and both must be known."""
    return Measure(
        *(None if a is None or b is None else max(a, b) for a, b in zip(tokens, dollars, strict=True))
    )
