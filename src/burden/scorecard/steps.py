"""What came of each of a protocol's own steps."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from burden.core.status import Status
from burden.scorecard.model import Attribution

DEFAULT_ATTRIBUTION = "The attribution is a default to review."


class StepResult(NamedTuple):
    status: Status
    attribution: Attribution | None
    """None where nothing went wrong, or the step was not reached."""
    notes: str
    order: int | None = None
    """Of the decisive event."""
    reached: bool = True
    """False if an earlier step stopped the run."""


def came_back(own: Mapping[str, StepResult], runs: Sequence[Mapping[str, StepResult]]) -> dict[str, int]:
    """For each step, how many of the runs gave the same status."""
    return {name: sum(run[name].status is step.status for run in runs) for name, step in own.items()}
