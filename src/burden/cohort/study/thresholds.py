"""What each metric must reach. A study may tighten these, and nothing can loosen them."""

from typing import NamedTuple

from burden.cohort.study.model import MetricKey, Study, Threshold

LEAST_UNITS = 200
LEAST_WINDOW_DAYS = 14


class MetricThreshold(NamedTuple):
    title: str
    higher_is_better: bool
    target: float
    """For the estimate."""
    floor: float | None
    """For the worse end of the interval. None where a hard lock allows nothing short of the target."""

    def meets(self, value: float, level: float) -> bool:
        return value >= level if self.higher_is_better else value <= level

    def tighter(self, standard: float, asked: float | None) -> float:
        return asked if asked is not None and self.meets(asked, standard) else standard


STANDARD: dict[MetricKey, MetricThreshold] = {
    "verifiedSuccess": MetricThreshold("Verified success", True, 0.90, 0.80),
    "humanInterventions": MetricThreshold("Human interventions", False, 0.10, 0.20),
    "escapedDefects": MetricThreshold("Escaped defects", False, 0, None),
    "revertRate": MetricThreshold("Revert rate", False, 0.01, 0.05),
    "changedLinesQuality": MetricThreshold("Changed-lines quality", True, 0.90, 0.80),
    "elapsedTime": MetricThreshold("Time over the baseline's", False, 0.75, 1.00),
    "tokensAndCost": MetricThreshold("Use over budget", False, 0.80, 1.00),
    "testSelection": MetricThreshold("Test selection", True, 1.00, None),
    "explanationFidelity": MetricThreshold("Explanation fidelity", True, 0.98, 0.95),
}


def thresholds_of(study: Study) -> dict[MetricKey, MetricThreshold]:
    thresholds = {}
    for key, threshold in STANDARD.items():
        asked = study.thresholds.get(key, Threshold())
        floor = None if threshold.floor is None else threshold.tighter(threshold.floor, asked.floor)
        thresholds[key] = threshold._replace(
            target=threshold.tighter(threshold.target, asked.target), floor=floor
        )
    return thresholds


def window_days(study: Study) -> int:
    return max(study.window_days, LEAST_WINDOW_DAYS)
