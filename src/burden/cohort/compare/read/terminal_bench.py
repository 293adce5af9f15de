"""A Terminal-Bench run's results.json. Its `resolved_ids` are of trials, so only the trials are read."""

from datetime import datetime
from typing import Any

import msgspec

from burden.cohort.compare.model import Attempt, Request, Source
from burden.cohort.compare.read import harness
from burden.core.documents import Document
from burden.core.typed import convert


class _Trial(msgspec.Struct):
    task_id: str
    is_resolved: bool | None
    failure_mode: str | None = None
    agent_started_at: Any = msgspec.UNSET
    trial_started_at: datetime | None = None
    trial_ended_at: datetime | None = None

    def started(self) -> bool:
        """When a container does not start, the harness writes `unknown_agent_error` and no times."""
        if self.failure_mode == "agent_installation_failed":
            return bool(self.is_resolved)
        if self.failure_mode == "unknown_agent_error" and not self.is_resolved:
            # Some agents' files have no times at all. There, only a verdict shows that tests ran.
            timed = self.agent_started_at is not msgspec.UNSET
            return self.agent_started_at is not None if timed else self.is_resolved is not None
        return self.is_resolved is not None or self.agent_started_at is not None


class _Run(msgspec.Struct):
    results: list[_Trial]


def is_terminal_bench(value: Any) -> bool:
    trials = value.get("results") if isinstance(value, dict) else None
    return isinstance(trials, list) and any(
        isinstance(trial, dict) and {"task_id", "is_resolved"} <= trial.keys() for trial in trials
    )


def read_terminal_bench(document: Document, request: Request) -> Source:
    harness.refuse_other_columns(request, (), "Terminal-Bench results", document.path)
    attempts = [
        Attempt(
            trial.task_id,
            document.path,
            success=float(bool(trial.is_resolved)),
            time=harness.seconds_between(trial.trial_started_at, trial.trial_ended_at),
            crashed=trial.is_resolved is None,
        ).left_out(None if trial.started() else harness.NEVER_STARTED)
        for trial in convert(document, _Run).results
    ]
    return Source(
        attempts, {"unit": "task_id", "success": "is_resolved", "time": "trial_started_at to trial_ended_at"}
    )
