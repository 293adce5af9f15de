"""How many runs got through each step, where the others stalled, and what it took."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median
from typing import Any, NamedTuple

import msgspec

from burden.core.intervals import wilson
from burden.core.report import Table, count
from burden.core.status import Status, worst
from burden.scorecard.result import Effort, Result, RunOutcome

_ORDER = (Status.PASS, Status.FAIL, Status.NOT_TESTED, Status.BLOCKED)


class Tally(NamedTuple):
    passed: int
    failed: int
    not_tested: int
    blocked: int

    @classmethod
    def of(cls, statuses: Iterable[Status]) -> "Tally":
        seen = Counter(statuses)
        return cls(*(seen[one] for one in _ORDER))

    @property
    def judged(self) -> int:
        """A blocked run shows nothing either way, so it is in no rate."""
        return sum(self) - self.blocked

    @property
    def counts(self) -> list[tuple[Status, int]]:
        return [(status, times) for status, times in zip(_ORDER, self, strict=True) if times]

    @property
    def status(self) -> Status:
        return worst(status for status, _ in self.counts)

    @property
    def interval(self) -> tuple[float, float] | None:
        return wilson(self.passed / self.judged, self.judged) if self.judged else None

    def __str__(self) -> str:
        through = [f"{self.passed} of {self.judged}"] * bool(self.judged)
        return ", ".join(through + [f"{self.blocked} blocked"] * bool(self.blocked))

    def as_json(self) -> dict[str, Any]:
        return {
            "runs": sum(self),
            "passed": self.passed,
            "failed": self.failed,
            "blocked": self.blocked,
            "notTested": self.not_tested,
            "rate": self.passed / self.judged if self.judged else None,
            "interval": self.interval and list(self.interval),
        }


class Stage(NamedTuple):
    """One step, over all runs."""

    id: str
    tally: Tally
    stalled: list[int]
    """The runs in which it is the first step that did not pass, and that were not blocked there."""
    effort: Effort
    """The median, over the runs that passed it."""


def stages(result: Result) -> list[Stage]:
    counted = [_counted(result.steps, run) for run in result.runs]
    stalls = [next((name for name in result.steps if run[name] is not Status.PASS), None) for run in counted]
    return [
        Stage(
            name,
            Tally.of(run[name] for run in counted),
            [
                n
                for n, run in enumerate(counted, 1)
                if stalls[n - 1] == name and run[name] is not Status.BLOCKED
            ],
            _median([run.steps[name].effort for run in result.runs if run.steps[name].status is Status.PASS]),
        )
        for name in result.steps
    ]


def _counted(ids: Sequence[str], run: RunOutcome) -> dict[str, Status]:
    """A step that a block kept the run from reaching is not held against the repository."""
    statuses: dict[str, Status] = {}
    cause = None
    for name in ids:
        status = run.steps[name].status
        if status in (Status.FAIL, Status.BLOCKED):
            cause = cause or status
        was_kept_from = cause is Status.BLOCKED or (cause is None and run.unfinished)
        statuses[name] = Status.BLOCKED if status is Status.NOT_TESTED and was_kept_from else status
    return statuses


def _median(efforts: Sequence[Effort | None]) -> Effort:
    def middle(name: str) -> Any:
        known = [value for one in efforts if (value := getattr(one, name, None)) is not None]
        return round(median(known), 1 if name == "seconds" else None) if known else None

    return Effort(*map(middle, Effort.__struct_fields__))


def steps_json(result: Result) -> dict[str, Any]:
    """The status, attribution and notes of each step are those of its first worst run."""
    steps = {}
    for stage in stages(result):
        outcomes = [run.steps[stage.id] for run in result.runs]
        status = worst(one.status for one in outcomes)
        shown = next(one for one in outcomes if one.status is status)
        steps[stage.id] = {
            "status": status,
            "attribution": shown.attribution,
            "notes": shown.notes,
            "order": shown.order,
            "run": outcomes.index(shown) + 1,
            **stage.tally.as_json(),
            "stalled": stage.stalled,
            "toFirstSuccess": msgspec.to_builtins(stage.effort),
        }
    return steps


def funnel_table(result: Result) -> Table:
    rows = [
        (
            one.id,
            worst(run.steps[one.id].status for run in result.runs),
            str(one.tally),
            interval_text(one.tally),
            stalled_text(one),
            effort_text(one.effort),
        )
        for one in stages(result)
    ]
    return Table(("Step", "Status", "Got through", "95% interval", "Stalled here", "To first success"), rows)


def interval_text(tally: Tally) -> str:
    return "{:.0%} to {:.0%}".format(*tally.interval) if tally.interval else ""


def stalled_text(stage: Stage) -> str:
    numbers = stage.stalled
    if not 0 < len(numbers) <= 5:
        return count(len(numbers), "run") if numbers else ""
    return f"run{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def effort_text(effort: Effort) -> str:
    parts = [count(n, noun) for n, noun in ((effort.turns, "turn"), (effort.tokens, "token")) if n]
    return ", ".join(parts + [f"{effort.seconds} s"] * (effort.seconds is not None))
