"""Each interval against its floor and its target, for a page."""

from collections.abc import Iterator, Sequence
from typing import Any

from burden.cohort.study.model import MetricKey
from burden.cohort.verdict.floors import Judged, Scope, shown
from burden.core.figures import Figure, Interval, Intervals, Level
from burden.core.report import Table


def figures(scopes: dict[str, Scope], tables: Sequence[Table]) -> Iterator[Figure]:
    """`tables` start with one for each scope."""
    note = (
        "The 95% interval and any worst case must clear the floor. The estimate is held against the target."
    )
    for (title, scope), table in zip(scopes.items(), tables, strict=False):
        rows = [_interval(key, judged) for key, judged in scope.metrics.items()]
        yield Figure(title, note, Intervals(rows), replaces=table)
        note = ""


def look_figures(looks: Sequence[dict[str, Any]], margin: float | None, synthetic: bool) -> Iterator[Figure]:
    """`looks` are as the JSON report has them."""
    floor = (
        Level("floor", -margin, f"margin of {100 * margin:g} points")
        if margin
        else Level("floor", 0, "no difference")
    )
    rows = []
    for one in looks:
        values = one["difference"], one["lower"], one["upper"]
        text = "{:+.1f} points ({:+.1f} to {:+.1f})".format(*(100 * value for value in values))
        rows.append(Interval(f"At {one['units']:,} units", *values, text, [floor], None, True, (-1, 1)))
    title = "Success, less the baseline's" + (" (synthetic)" if synthetic else "")
    yield Figure(title, "The whole interval must clear the line. Results in doubt widen it.", Intervals(rows))


def _interval(key: MetricKey, judged: Judged) -> Interval:
    (estimate, lower, upper), threshold = judged.measure, judged.threshold
    sign = "≥" if threshold.higher_is_better else "≤"
    if threshold.floor is None:
        levels = [Level("floor", threshold.target, f"hard lock {sign} {shown(key, threshold.target)}")]
    else:
        met = {True: ", met", False: ", missed", None: ""}[judged.target_met]
        levels = [
            Level("floor", threshold.floor, f"floor {sign} {shown(key, threshold.floor)}"),
            Level("target", threshold.target, f"target {sign} {shown(key, threshold.target)}{met}"),
        ]
    text = "not measured" if estimate is None else shown(key, estimate)
    text += "" if lower is None else f" ({shown(key, lower)} to {shown(key, upper)})"
    text += "" if judged.worst_case is None else f", worst case {shown(key, judged.worst_case)}"
    return Interval(
        threshold.title, estimate, lower, upper, text, levels, judged.status, threshold.higher_is_better
    )
