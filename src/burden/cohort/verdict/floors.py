"""Each metric against its floor and its target."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from burden.cohort.study.model import MetricKey, Study
from burden.cohort.study.thresholds import LEAST_UNITS, MetricThreshold, thresholds_of
from burden.cohort.verdict.harness_faults import HARNESS_FAULT
from burden.cohort.verdict.metrics import BOOTSTRAPPED, Measure, Measures, measure, rate
from burden.cohort.verdict.outcomes import Outcome
from burden.cohort.verdict.reasons import Reason, remark, some_of
from burden.core.findings import Rule
from burden.core.status import Status, worst

FLOOR_MISSED = Rule(
    "FLOOR-MISSED",
    "The worse end of a metric's 95% interval is on the wrong side of its floor.",
    "Keep the baseline. A better candidate, or a larger study, is a new cohort with fresh units.",
)
FLOOR_UNPROVEN = Rule(
    "FLOOR-UNPROVEN",
    "An estimate meets its floor, but a pilot has too few units for its whole interval to do so.",
    "Size a full study with `burden cohort design --pilot`.",
    "warning",
)
TARGET_MISSED = Rule(
    "TARGET-MISSED",
    "An estimate misses its target. It holds the candidate if `combination` is floors-and-targets.",
    "Weigh it before you promote. A better candidate is a new cohort with fresh units.",
    "warning",
)
METRIC_MISSING = Rule(
    "METRIC-MISSING",
    "All nine metrics are required, on every unit. One that is not measured is not met.",
    "Record the receipts that `burden cohort status` lists.",
)
BOOTSTRAP_FLAT = Rule(
    "BOOTSTRAP-ZERO-WIDTH",
    "Every resample gave the same value, so the interval shows no uncertainty although there is some.",
    "Read the bound as no variation seen in these units, not as certainty.",
    "warning",
)


class Judged(NamedTuple):
    status: Status
    measure: Measure
    threshold: MetricThreshold

    @property
    def target_met(self) -> bool | None:
        estimate = self.measure.estimate
        return None if estimate is None else self.threshold.meets(estimate, self.threshold.target)


class Scope(NamedTuple):
    """The whole cohort, or one primary stratum."""

    metrics: dict[MetricKey, Judged]
    measures: Measures
    reasons: list[Reason]


def judge_scope(study: Study, outcomes: Sequence[Outcome], where: str = "") -> Scope:
    """A floor is judged only on complete evidence: an interim look neither passes nor fails it."""
    measures = measure(study, outcomes)
    missing = {item for outcome in outcomes for item in outcome.missing}
    metrics, reasons = {}, []
    for key, threshold in thresholds_of(study).items():
        metric = Judged(Status.NOT_TESTED, measures.metrics[key], threshold)
        if not any(key in item.metrics or not item.metrics for item in missing):
            found = list(_against_threshold(key, metric, study, len(outcomes), where))
            if key == "verifiedSuccess" and all(one.status is Status.PASS for one in found):
                found += _without_second_chances(threshold, outcomes, where)
            metric = metric._replace(status=worst([Status.PASS, *(one.status for one in found)]))
            reasons += found
        metrics[key] = metric
    return Scope(metrics, measures, reasons)


def shown(key: MetricKey, value: float | None, digits: int = 3) -> str:
    if value is None:
        return "-"
    if key == "escapedDefects":
        return f"{value:,.0f}"
    return f"{value:.{digits}f}" if key in ("elapsedTime", "tokensAndCost") else f"{value:.{digits - 2}%}"


def _against_threshold(
    key: MetricKey, metric: Judged, study: Study, units: int, where: str
) -> Iterator[Reason]:
    (estimate, lower, upper), threshold = metric.measure, metric.threshold
    if estimate is None:
        fix = "No unit gave anything to measure it on. A new cohort needs units that do."
        yield Reason(Status.NOT_TESTED, METRIC_MISSING.finding(f"{key}{where} has no value.", fix=fix))
        return
    if threshold.floor is None:
        return
    end, bound = ("lower", lower) if threshold.higher_is_better else ("upper", upper)
    if bound is None or not threshold.meets(bound, threshold.floor):
        # A pilot's wide interval shows too little, which is not the same as showing a fault.
        if units < LEAST_UNITS and threshold.meets(estimate, threshold.floor):
            message = (
                f"{key}{where}: its estimate of {shown(key, estimate)} meets the floor of "
                f"{shown(key, threshold.floor)}, but its interval reaches {shown(key, bound)}."
            )
            yield Reason(Status.NOT_TESTED, FLOOR_UNPROVEN.finding(message))
        else:
            message = f"{key}{where}: its {end} bound of {_against(key, bound, 'floor', threshold.floor)}"
            yield Reason(Status.FAIL, FLOOR_MISSED.finding(message))
    elif not metric.target_met:
        message = f"{key}{where}: its estimate of {_against(key, estimate, 'target', threshold.target)}"
        if study.combination == "floors":
            yield remark(TARGET_MISSED, message)
        else:
            yield Reason(Status.FAIL, TARGET_MISSED.finding(message, severity="error"))
    if key in BOOTSTRAPPED and lower == upper:
        yield remark(BOOTSTRAP_FLAT, f"{key}{where} was {shown(key, lower)} in every resample.")


def _without_second_chances(
    threshold: MetricThreshold, outcomes: Sequence[Outcome], where: str
) -> Iterator[Reason]:
    names = [one.unit.id for one in outcomes if one.restarted and one.succeeded]
    lower = rate(one.succeeded and not one.restarted for one in outcomes).lower
    if names and not threshold.meets(lower or 0, threshold.floor or 0):
        message = (
            f"verifiedSuccess{where} meets its floor only with the second tries that faults of the harness "
            f"gave the candidate, on {some_of(names)}."
        )
        fix = "Make the harness reliable, and run a new cohort with fresh units."
        yield Reason(Status.NOT_TESTED, HARNESS_FAULT.finding(message, fix=fix, severity="error"))


def _against(key: MetricKey, value: float | None, name: str, level: float) -> str:
    """With as many digits as it takes to see the difference."""
    digits = next((n for n in range(3, 17) if shown(key, value, n) != shown(key, level, n)), 17)
    return f"{shown(key, value, digits)} misses the {name} of {shown(key, level)}."
