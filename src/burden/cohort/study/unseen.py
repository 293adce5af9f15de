"""The units that a lane's model may have met in its training."""

from collections.abc import Iterable, Iterator
from datetime import date

from burden.cohort.study.model import LANES, Study, Unit
from burden.cohort.verdict.reasons import Reason, of_study, some_of
from burden.core.findings import Rule
from burden.core.report import count
from burden.core.status import Status

UNIT_SEEN = Rule(
    "UNIT-SEEN",
    "A model may have been trained on a unit's fix, so solving it may show memory and not skill.",
    "Use units whose `dated` is after each lane's `trainingCutoff`.",
)


def cutoff_of(study: Study) -> date | None:
    return max(filter(None, (study.lane(name).training_cutoff for name in LANES)), default=None)


def may_be_seen(study: Study, unit: Unit) -> bool:
    cutoff = cutoff_of(study)
    return cutoff is not None and (unit.dated is None or unit.dated <= cutoff)


def seen_reasons(study: Study, units: Iterable[Unit]) -> Iterator[Reason]:
    """They hold a study that promotes. Any other shows them apart."""
    if names := [unit.id for unit in units if may_be_seen(study, unit)]:
        message = (
            f"{count(len(names), 'unit')} {'are' if names[1:] else 'is'} not dated after the training cutoff "
            f"of {cutoff_of(study)}: {some_of(names)}."
        )
        held = of_study(UNIT_SEEN, message, "/units", Status.NOT_TESTED)
        yield held if study.promotes else Reason(Status.PASS, held.finding._replace(severity="warning"))
