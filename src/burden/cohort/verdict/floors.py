"""Each metric against its floor and its target."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from burden.cohort.study.limits import in_words
from burden.cohort.study.model import Limits, MetricKey, Study
from burden.cohort.study.thresholds import LEAST_UNITS, MetricThreshold, thresholds_of
from burden.cohort.verdict.harness_faults import HARNESS_FAULT
from burden.cohort.verdict.metrics import BOOTSTRAPPED, Measure, Measures, measure, rate, worst_cases
from burden.cohort.verdict.outcomes import Outcome
from burden.cohort.verdict.reasons import Reason, remark, some_of
from burden.cohort.verdict.worst_case import is_over
from burden.core.findings import Rule
from burden.core.report import count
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
WORST_CASE_MISSED = Rule(
    "WORST-CASE-MISSED",
    "A metric's interval meets its floor, but one rare unit that the study did not see could undo that.",
    "Keep the baseline. A new cohort needs more units or tighter `limits`: ask `burden cohort design`.",
)
LIMIT_EXCEEDED = Rule(
    "LIMIT-EXCEEDED",
    "A unit went over a limit. It counts in full, and the success floor must be met without it.",
    "Stop the candidate at the study's `limits`, as `burden cohort run` does.",
    "warning",
)
LIMIT_ABSENT = Rule(
    "LIMIT-ABSENT",
    "The study was frozen with no limit for one unit, so its bounds cannot allow for a rare, very bad one.",
    "Its rule and its verdict stand. For a known error rate, freeze a new cohort.",
    "warning",
)


class Judged(NamedTuple):
    status: Status
    measure: Measure
    threshold: MetricThreshold
    worst_case: float | None = None
    """The bound under the study's limits, where it has them and the metric needs one."""

    @property
    def target_met(self) -> bool | None:
        estimate = self.measure.estimate
        return None if estimate is None else self.threshold.meets(estimate, self.threshold.target)


class Scope(NamedTuple):
    """The whole cohort, or one primary stratum."""

    metrics: dict[MetricKey, Judged]
    measures: Measures
    reasons: list[Reason]


def judge_scope(study: Study, limits: Limits | None, outcomes: Sequence[Outcome], where: str = "") -> Scope:
    """A floor is judged only on complete evidence: an interim look neither passes nor fails it."""
    measures = measure(study, outcomes)
    bounds = worst_cases(study, limits, outcomes) if limits else {}
    missing = {item for outcome in outcomes for item in outcome.missing}
    metrics, reasons = {}, []
    for key, threshold in thresholds_of(study).items():
        metric = Judged(Status.NOT_TESTED, measures.metrics[key], threshold)
        if metric.measure.estimate is not None:
            metric = metric._replace(worst_case=bounds.get(key))
        if not any(key in item.metrics or not item.metrics for item in missing):
            found = list(_against_threshold(key, metric, study, len(outcomes), where))
            if key in bounds and all(one.status is Status.PASS for one in found):
                found += _against_worst_case(key, metric, len(outcomes), where)
            if key == "verifiedSuccess" and all(one.status is Status.PASS for one in found):
                found += _without_second_chances(threshold, outcomes, where) or _within_limits(
                    threshold, limits, outcomes, where
                )
            metric = metric._replace(status=worst([Status.PASS, *(one.status for one in found)]))
            reasons += found
        metrics[key] = metric
    return Scope(metrics, measures, reasons)


def limit_remarks(limits: Limits | None, outcomes: Sequence[Outcome]) -> Iterator[Reason]:
    if limits is None:
        message = (
            "The bootstrap alone judges time, cost, quality and fidelity. If 1% of runs take 30 times as "
            "long, it passes a candidate that is no faster in one study of four."
        )
        yield remark(LIMIT_ABSENT, message)
    elif names := [one.unit.id for one in outcomes if is_over(limits, one)]:
        allowed = ", ".join(in_words(limits).values())
        yield remark(
            LIMIT_EXCEEDED, f"{count(len(names), 'unit')} went over a limit ({allowed}): {some_of(names)}."
        )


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


def _against_worst_case(key: MetricKey, metric: Judged, units: int, where: str) -> Iterator[Reason]:
    bound, floor = metric.worst_case, metric.threshold.floor
    if floor is None or (bound is not None and metric.threshold.meets(bound, floor)):
        return
    message = f"{key}{where}: with one worst-case unit, its bound of {_against(key, bound, 'floor', floor)}"
    if units < LEAST_UNITS:
        yield Reason(Status.NOT_TESTED, FLOOR_UNPROVEN.finding(message))
    else:
        yield Reason(Status.FAIL, WORST_CASE_MISSED.finding(message))


def _within_limits(
    threshold: MetricThreshold, limits: Limits | None, outcomes: Sequence[Outcome], where: str
) -> list[Reason]:
    """The bounds hold for a candidate that is stopped at its limits, and that one would not have finished."""
    names = [one.unit.id for one in outcomes if one.succeeded and is_over(limits, one)]
    lower = rate(one.succeeded and not one.restarted and not is_over(limits, one) for one in outcomes).lower
    if not names or threshold.meets(lower or 0, threshold.floor or 0):
        return []
    message = (
        f"verifiedSuccess{where} meets its floor only with units that went over a limit: {some_of(names)}."
    )
    return [Reason(Status.FAIL, LIMIT_EXCEEDED.finding(message, severity="error"))]


def _without_second_chances(
    threshold: MetricThreshold, outcomes: Sequence[Outcome], where: str
) -> list[Reason]:
    names = [one.unit.id for one in outcomes if one.restarted and one.succeeded]
    lower = rate(one.succeeded and not one.restarted for one in outcomes).lower
    if names and not threshold.meets(lower or 0, threshold.floor or 0):
        message = (
            f"verifiedSuccess{where} meets its floor only with the second tries that faults of the harness "
            f"gave the candidate, on {some_of(names)}."
        )
        fix = "Make the harness reliable, and run a new cohort with fresh units."
        return [Reason(Status.NOT_TESTED, HARNESS_FAULT.finding(message, fix=fix, severity="error"))]
    return []


def _against(key: MetricKey, value: float | None, name: str, level: float) -> str:
    """With as many digits as it takes to see the difference."""
    digits = next((n for n in range(3, 17) if shown(key, value, n) != shown(key, level, n)), 17)
    return f"{shown(key, value, digits)} misses the {name} of {shown(key, level)}."
