"""skill-creator's benchmark.json. Each configuration is a lane, and only the runs are read."""

from contextlib import suppress
from typing import Annotated, Any

import msgspec

from burden.cohort.compare.model import Attempt, Request, Source
from burden.cohort.compare.read import harness
from burden.core.documents import Document
from burden.core.report import count
from burden.core.typed import convert

_UNDER_TEST = ("new_skill", "with_skill")


class _Result(msgspec.Struct, kw_only=True):
    pass_rate: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    total: int | None = None
    time_seconds: harness.Amount | None = None


class _Run(_Result, kw_only=True):
    """A file that a model wrote may have the result's keys in the run itself."""

    configuration: str
    eval_id: int | str | None = None
    eval_name: str | None = None
    result: _Result | None = None
    expectations: Any = None

    def grading(self) -> dict[str, str]:
        """A model copies out the expectations, so their order, case and spacing do not count."""
        listed = self.expectations if isinstance(self.expectations, list) else []
        texts = [one.get("text") if isinstance(one, dict) else one for one in listed]
        words = sorted(_plain(text) for text in texts if isinstance(text, str))
        known = {"expectations": words, "total": (self.result or self).total or len(listed)}
        return harness.grading({name: value for name, value in known.items() if value})


def _plain(text: str) -> str:
    # On Windows, the aggregating script reads a grader's UTF-8 as Windows-1252.
    with suppress(UnicodeError):
        text = text.encode("cp1252").decode()
    return " ".join(text.casefold().split()).rstrip(".")


class _Benchmark(msgspec.Struct):
    runs: list[_Run]


def is_skill_creator(value: Any) -> bool:
    """Also true of a summary with no runs, whose configurations must not be taken for units."""
    if not isinstance(value, dict):
        return False
    if not isinstance(runs := value.get("runs"), list):
        return "run_summary" in value or not value.keys().isdisjoint(_UNDER_TEST)
    return (not runs and "run_summary" in value) or any(
        isinstance(run, dict) and "configuration" in run and ("eval_id" in run or "eval_name" in run)
        for run in runs
    )


def read_skill_creator(document: Document, request: Request) -> Source:
    path = document.path
    harness.refuse_other_columns(request, (), "skill-creator's benchmark", path)
    if not document.value.get("runs"):
        message = (
            "This benchmark lists no `runs`, and a summary cannot be paired. "
            "Write it with skill-creator's scripts/aggregate_benchmark.py."
        )
        raise document.error((), message)
    runs = convert(document, _Benchmark).runs
    key = _unit_key(runs)
    attempts = []
    for index, run in enumerate(runs):
        if (unit := getattr(run, key)) is None:
            raise document.error(("runs", index), f"This run has no `{key}`. Add it.")
        result = run.result or run
        # The script writes 0 for whatever it did not find: a grade, or a time.
        ungraded = result.total == 0 and not result.pass_rate
        attempts.append(
            Attempt(
                str(unit),
                path,
                lane=run.configuration,
                success=result.pass_rate,
                time=result.time_seconds or None,
                inputs=run.eval_name if len(request.paths) > 1 else None,
                grading=run.grading(),
            ).left_out("no expectation was graded" if ungraded else None)
        )
    lanes, units = {one.lane for one in attempts}, {one.unit for one in attempts}
    # The script skips a run that has no grading.json.
    skipped = len(lanes) * len(units) - len({(one.lane, one.unit) for one in attempts})
    message = f"An eval has no run in a configuration, {count(skipped, 'time')}."
    return Source(
        attempts,
        {"unit": key, "success": "pass_rate", "time": "time_seconds"},
        [harness.RUN_INCOMPLETE.finding(message, path)] if skipped and len(request.paths) == 1 else [],
        under_test=next((name for name in _UNDER_TEST if name in lanes), None),
    )


def _unit_key(runs: list[_Run]) -> str:
    """The id, unless there is none, or evals with different names share one."""
    names = {(run.configuration, run.eval_id, run.eval_name) for run in runs if run.eval_name}
    shared = len({name[:2] for name in names}) < len(names)
    return "eval_name" if shared or all(run.eval_id is None for run in runs) else "eval_id"
