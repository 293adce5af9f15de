"""The evidence that a unit can still lack."""

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Protocol

from burden.cohort.study.model import MetricKey, Unit


class MissingEvidence(Enum):
    """Each has its words, and the metrics that are incomplete without it. No metric means all of them."""

    CANDIDATE = ("the candidate's final attempt", ())
    BASELINE = ("the baseline's final attempt", ())
    EARLIER_ATTEMPTS = ("the attempts before the last", ("elapsedTime", "tokensAndCost"))
    CONFIGURATION = ("each agent attempt's configuration digest", ("verifiedSuccess",))
    VERIFICATION = (
        "a verification of the candidate's final revision",
        ("verifiedSuccess", "escapedDefects", "revertRate", "elapsedTime", "testSelection"),
    )
    BASELINE_VERIFICATION = ("a verification of the baseline's final revision", ("elapsedTime",))
    TIME = ("each attempt's seconds", ("elapsedTime",))
    TOKENS = ("each candidate attempt's tokens and prices", ("tokensAndCost",))
    COST = ("each attempt's tokens and prices, in both lanes", ("tokensAndCost",))
    INTERVENTIONS = ("a count of interventions, and a receipt for each", ("humanInterventions",))
    CHECKS = ("each attempt's `checks`, and a verification's `requiredChecks`", ("testSelection",))
    REVIEW = ("a review of the candidate's final revision", ("changedLinesQuality",))
    CLAIMS = ("a verdict on each of the candidate's claims", ("explanationFidelity",))
    MERGE = ("the merge that opens the window", ("escapedDefects", "revertRate"))
    REVERT_WINDOW = ("a look for reverts after the window", ("revertRate",))
    DEFECT_WINDOW = ("a look for defects after the window", ("escapedDefects",))

    def __init__(self, words: str, metrics: tuple[MetricKey, ...]) -> None:
        self.words, self.metrics = words, metrics

    @property
    def key(self) -> str:
        first, *rest = self.name.lower().split("_")
        return first + "".join(word.title() for word in rest)


WINDOW = (MissingEvidence.MERGE, MissingEvidence.REVERT_WINDOW, MissingEvidence.DEFECT_WINDOW)


class _Owing(Protocol):
    @property
    def unit(self) -> Unit: ...

    @property
    def missing(self) -> Sequence[MissingEvidence]: ...


def missing_by_kind(outcomes: Iterable[_Owing]) -> dict[MissingEvidence, list[str]]:
    missing_units: dict[MissingEvidence, list[str]] = {item: [] for item in MissingEvidence}
    for outcome in outcomes:
        for item in outcome.missing:
            missing_units[item].append(outcome.unit.id)
    return {item: names for item, names in missing_units.items() if names}
