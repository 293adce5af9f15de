"""Whether the data can tell the lanes apart, and how many units it would take."""

import math
from typing import NamedTuple

from burden.cohort.compare.analysis import Analysis
from burden.cohort.compare.model import Difference, Estimate
from burden.core.intervals import Z_95
from burden.core.report import count

# With fewer independent draws than this, a bootstrap's interval is too narrow to conclude from.
FEWEST_DRAWS = 10
_Z_POWER = 0.8416212335729143
"""The 80th percentile of the standard normal distribution."""
_SMALL_DIFFERENCE = 0.05
_SMALL_RATIO = 1.1


class Conclusion(NamedTuple):
    distinguishable: bool
    units_needed: int | None
    words: str


def conclude(analysis: Analysis, measure: str) -> Conclusion:
    units = analysis.units[measure]
    if measure == "success" and analysis.difference:
        return _of_success(analysis.difference, units)
    return _of_ratio(measure, analysis.ratios[measure], units, analysis.draws[measure])


def cannot_tell(measure: str) -> Conclusion:
    return Conclusion(False, None, f"The data cannot tell the two apart on {measure}.")


def _of_success(difference: Difference, units: int) -> Conclusion:
    estimate, lower, upper = difference[:3]
    if lower > 0 or upper < 0:
        words = f"the candidate succeeds {'more' if lower > 0 else 'less'} often, by {_points(estimate)}"
        return Conclusion(True, None, f"The data can tell the two apart: {words}.")
    if (lower, upper) == (-1, 1):
        return _too_little("success")
    size = abs(estimate) if abs(estimate) > 1e-9 else _SMALL_DIFFERENCE
    needed = _units_needed(units, estimate - lower if estimate > 0 else upper - estimate, size)
    return _in_doubt("success", needed, _points(size))


def _of_ratio(measure: str, ratio: Estimate, units: int, draws: int) -> Conclusion:
    estimate, lower, upper = ratio
    if estimate is None or lower is None or upper is None or draws < FEWEST_DRAWS:
        return _too_little(measure)
    if lower > 1 or upper < 1:
        words = f"the candidate's {measure} is {estimate:.3g} times the baseline's"
        return Conclusion(True, None, f"The data can tell the two apart: {words}.")
    if lower == upper or not estimate:
        return cannot_tell(measure)
    size = _SMALL_RATIO if math.isclose(estimate, 1) else estimate
    margin = estimate - lower if estimate > 1 else upper - estimate
    return _in_doubt(measure, _units_needed(units, margin, abs(size - 1)), f"{abs(size - 1) * 100:.3g}%")


def _units_needed(units: int, margin: float, size: float) -> int:
    """The interval's margin on the side of no difference shrinks with the square root of the units."""
    return max(units + 1, math.ceil(units * (margin / size * (Z_95 + _Z_POWER) / Z_95) ** 2))


def _in_doubt(measure: str, needed: int, size: str) -> Conclusion:
    words = (
        f"The data cannot tell the two apart on {measure}. "
        f"It would take about {count(needed, 'unit')} for an 80% chance to show a difference of {size}."
    )
    return Conclusion(False, needed, words)


def _too_little(measure: str) -> Conclusion:
    words = (
        f"The data cannot tell the two apart on {measure}: there is too little. "
        f"Start with at least {FEWEST_DRAWS} units a lane, or as many clusters if there are clusters."
    )
    return Conclusion(False, None, words)


def _points(difference: float) -> str:
    return f"{abs(difference) * 100:.3g} points"
