"""What a design assumes of the candidate. Each assumption is a flag of `burden cohort design`."""

from typing import NamedTuple

from burden.cohort.study.limits import DEFAULT_BUDGETS
from burden.cohort.study.model import MetricKey
from burden.cohort.study.thresholds import STANDARD

METRIC_OF: dict[str, MetricKey] = {
    "success": "verifiedSuccess",
    "interventions": "humanInterventions",
    "reverts": "revertRate",
    "quality": "changedLinesQuality",
    "timeRatio": "elapsedTime",
    "cost": "tokensAndCost",
    "tokens": "tokensAndCost",
    "fidelity": "explanationFidelity",
    "defects": "escapedDefects",
    "regressions": "changedLinesQuality",
    "missedChecks": "testSelection",
    "fabrications": "explanationFidelity",
}
"""By measure. Only a pilot tells tokens apart from cost."""


class Assumption(NamedTuple):
    key: str
    flag: str
    meaning: str
    default: float = 0
    least: float = 0
    most: float = 1


def _level(key: str, flag: str, meaning: str, most: float = 1) -> Assumption:
    return Assumption(key, flag, meaning, STANDARD[METRIC_OF[key]].target, 0, most)


LEVELS = (
    _level("success", "--success", "share of units verified"),
    _level("interventions", "--interventions", "share of units with an intervention"),
    _level("reverts", "--reverts", "share of verified results reverted"),
    _level("quality", "--quality", "mean review score"),
    _level("timeRatio", "--time-ratio", "candidate's time over the baseline's", 100),
    _level("cost", "--cost", "use over budget", 100),
    _level("fidelity", "--fidelity", "share of claims supported"),
)
SHAPES = {
    Assumption("qualitySpread", "--quality-spread", "SD of review scores", 0.1, 0, 0.5): "quality",
    Assumption("timeSpread", "--time-spread", "SD of log time, and of log ratio", 0.6, 0, 2): "timeRatio",
    Assumption("costSpread", "--cost-spread", "SD of log use", 0.6, 0, 2): "cost",
    Assumption("claims", "--claims", "material claims in a unit", 5, 1, 100): "fidelity",
}
"""How units vary, with the level that each belongs to."""
LOCKS = (
    Assumption("defects", "--defects", "share of units with an escaped defect"),
    Assumption("regressions", "--regressions", "share with a critical, security or privacy regression"),
    Assumption("missedChecks", "--missed-checks", "share that miss a required check"),
    Assumption("fabrications", "--fabrications", "share with a fabricated claim or a false success"),
)
LOCK_KEYS = tuple(lock.key for lock in LOCKS)
LIMITS = (
    Assumption("timeLimit", "--time-limit", "a unit's time limit over the baseline's mean time", 8, 1, 10**6),
    Assumption("costLimit", "--cost-limit", "a unit's limit over its budget", DEFAULT_BUDGETS, 1, 10**6),
)
ASSUMPTIONS = (*LEVELS, *SHAPES, *LOCKS, *LIMITS)

GAIN, CORRELATION = 0.2, 0.3
"""Unless stated, for `better` and `no-worse`. The gain is assumed for `better` alone."""
PAIRED = (
    Assumption("baselineSuccess", "--baseline-success", "share of units that the baseline solves", 0.5),
    Assumption("correlation", "--correlation", "of the two lanes' successes", CORRELATION, -1),
)
