"""A sound study in memory, and the means to change one thing in it. It is never written or reported."""

from copy import copy
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from burden.cohort.ledger.index import R
from burden.cohort.ledger.receipts import Cohort, Entry, Receipt, unit_of
from burden.cohort.ledger.store import receipt_id
from burden.cohort.study.model import LaneName, Preregistration, Unit
from burden.cohort.study.order import draw_first_lanes
from burden.cohort.study.synthetic.made_up import (
    FLAWLESS,
    FROZEN_AT,
    OBSERVED_AT,
    made_up_receipts,
    made_up_study,
)
from burden.cohort.study.thresholds import LEAST_UNITS
from burden.cohort.verdict import judge
from burden.cohort.verdict.integrity import Anchors
from burden.core.digests import digest_bytes

FIRST = "task-001"


@dataclass
class SampleStudy:
    frozen: Preregistration
    receipts: list[Receipt]
    changed_sources: list[str] = field(default_factory=list)
    added_units: list[str] = field(default_factory=list)

    def copy(self) -> "SampleStudy":
        """Its parts are shared, so every change below replaces what it changes."""
        return SampleStudy(copy(self.frozen), list(self.receipts))

    def find(self, kind: type[R], unit: str | None = FIRST, lane: LaneName = "candidate") -> R:
        return next(
            one
            for one in self.receipts
            if isinstance(one, kind) and unit_of(one) == unit and getattr(one, "lane", lane) == lane
        )

    def change(self, receipt: Receipt, **values: Any) -> None:
        self.receipts = [replace(one, **values) if one is receipt else one for one in self.receipts]

    def remove(self, *receipts: Receipt) -> None:
        gone = set(map(id, receipts))
        self.receipts = [one for one in self.receipts if id(one) not in gone]

    def change_study(self, **values: Any) -> None:
        self.frozen.study = replace(self.frozen.study, **values)

    def set_units(self, units: list[Unit]) -> None:
        """As if they had been frozen so. A unit that goes takes its receipts with it."""
        self.frozen.units, self.frozen.first_lane = units, draw_first_lanes(self.frozen.study.seed, units)
        kept = {None, *self.frozen.first_lane}
        self.receipts = [one for one in self.receipts if unit_of(one) in kept]

    def cohort(self) -> Cohort:
        entries = [
            Entry(one, name := receipt_id(one), line, max(OBSERVED_AT, one.at or OBSERVED_AT), name)
            for line, one in enumerate(self.receipts, 2)
        ]
        digest = digest_bytes(msgspec.json.encode(self.frozen))
        return Cohort(self.frozen, digest, entries, (), self.changed_sources, self.added_units)

    def verdict(self) -> judge.Verdict:
        return anchored_verdict(self.cohort())


def anchored_verdict(cohort: Cohort) -> judge.Verdict:
    return judge.evaluate(cohort, Anchors(cohort.digest))


def sound_sample(size: int = LEAST_UNITS) -> SampleStudy:
    study, units, design = made_up_study(size, 1)
    study.synthetic = False
    frozen = Preregistration(1, FROZEN_AT, study, design, units, draw_first_lanes(study.seed, units), {})
    return SampleStudy(frozen, list(made_up_receipts(frozen, FLAWLESS)))
