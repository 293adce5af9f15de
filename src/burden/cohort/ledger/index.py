"""The ledger, sorted by unit and lane, with corrections applied."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median
from typing import Any, TypeVar

from burden.cohort.ledger.receipts import (
    UNCORRECTABLE,
    Attempt,
    Entry,
    Exposure,
    Receipt,
    Verification,
    unit_of,
)
from burden.cohort.study.model import LaneName, Preregistration, Unit

R = TypeVar("R", bound=Receipt)


class ReceiptsByKind:
    """Receipts by kind, each kind in the ledger's order."""

    __slots__ = ("_by_kind",)

    def __init__(self) -> None:
        self._by_kind: dict[type, list[Any]] = {}

    def add(self, receipt: Receipt) -> None:
        self._by_kind.setdefault(type(receipt), []).append(receipt)

    def all(self, kind: type[R]) -> Sequence[R]:
        return self._by_kind.get(kind, ())


class LaneReceipts(ReceiptsByKind):
    """One lane's receipts for one unit."""

    __slots__ = ()

    @property
    def result(self) -> Attempt | None:
        """The last attempt, once the lane is locked."""
        last = max(reversed(self.all(Attempt)), key=lambda attempt: attempt.attempt, default=None)
        return last if last and last.locks else None


@dataclass(slots=True)
class UnitReceipts:
    unit: Unit
    candidate: LaneReceipts = field(default_factory=LaneReceipts)
    baseline: LaneReceipts = field(default_factory=LaneReceipts)
    other: ReceiptsByKind = field(default_factory=ReceiptsByKind)
    """Receipts that have no lane."""

    def lane(self, name: LaneName) -> LaneReceipts:
        return self.candidate if name == "candidate" else self.baseline

    @property
    def is_paired(self) -> bool:
        """Until then the candidate's result is sealed, and no figure or finding shows it."""
        return self.baseline.result is not None and self.candidate.result is not None


class LedgerIndex:
    def __init__(self, preregistration: Preregistration, entries: Sequence[Entry]) -> None:
        self.preregistration, self.study = preregistration, preregistration.study
        self.by_unit = {unit.id: UnitReceipts(unit) for unit in preregistration.units}
        self.general = ReceiptsByKind()
        """Receipts that name no unit."""
        self.unregistered: list[Entry] = []
        """Receipts for units that were never preregistered."""
        self.corrections = _corrections(entries)
        self._entries = {id(entry.receipt): entry for entry in entries}
        corrected = {entry.receipt.corrects for entry in self.corrections}
        # Of two corrections of one receipt, the later stands.
        latest = {entry.receipt.corrects: entry for entry in self.corrections}
        corrected |= {entry.id for entry in self.corrections if latest[entry.receipt.corrects] is not entry}
        self._corrected = {entry.id: entry for entry in entries if entry.id in corrected}
        for entry in entries:
            if entry.id not in corrected:
                self._add(entry)
        self.replacements = self._replacements()
        """For each retired unit, the reserve unit that has its place."""
        substitutes = set(self.replacements.values())
        self.active = [
            unit_receipts
            for name, unit_receipts in self.by_unit.items()
            if name not in self.replacements and (not unit_receipts.unit.reserve or name in substitutes)
        ]

    @cached_property
    def verification_seconds(self) -> dict[str, float]:
        """For each paired unit, how long a verification takes, going by those that passed something."""
        times = {
            name: [
                one.seconds
                for receipts in (unit_receipts.candidate, unit_receipts.baseline)
                for one in receipts.all(Verification)
                if one.accepted or one.criteria_passed
            ]
            for name, unit_receipts in self.by_unit.items()
            if unit_receipts.is_paired
        }
        usual = median([seconds for found in times.values() for seconds in found] or [0])
        return {name: max([usual, *found]) for name, found in times.items()}

    def in_place_of(self, name: str) -> str:
        """The unit itself, or if it is retired the reserve that now has its place."""
        while name in self.replacements:
            name = self.replacements[name]
        return name

    def entry(self, receipt: Receipt) -> Entry:
        return self._entries[id(receipt)]

    def first_entry(self, receipt: Receipt) -> Entry:
        """A correction changes what was said of an event, not when the ledger first heard of it."""
        entry = self.entry(receipt)
        while (earlier := self._corrected.get(entry.receipt.corrects or "")) and earlier.line < entry.line:
            entry = earlier
        return entry

    def was_exposed_after_its_result(self, unit_receipts: UnitReceipts) -> bool:
        """To retire such a unit would let an owner drop the results that they do not like."""
        exposed = self.entry(unit_receipts.other.all(Exposure)[0])
        counted = [unit_receipts.candidate, *([] if self.study.promotes else [unit_receipts.baseline])]
        for result in (lane.result for lane in counted):
            if result and result.revision is None and self.first_entry(result).recorded < exposed.recorded:
                return True  # It failed with nothing to verify.
        return any(
            self.first_entry(one).line < exposed.line for lane in counted for one in lane.all(Verification)
        )

    def _add(self, entry: Entry) -> None:
        receipt, name = entry.receipt, unit_of(entry.receipt)
        if name is None:
            self.general.add(receipt)
        elif (unit_receipts := self.by_unit.get(name)) is None:
            self.unregistered.append(entry)
        else:
            lane: LaneName | None = getattr(receipt, "lane", None)
            (unit_receipts.lane(lane) if lane else unit_receipts.other).add(receipt)

    def _replacements(self) -> dict[str, str]:
        """Reserves are used in their preregistered order, so that nobody picks one."""
        reserves: defaultdict[str, deque[UnitReceipts]] = defaultdict(deque)
        exposed = []
        for unit_receipts in self.by_unit.values():
            if unit_receipts.unit.reserve:
                reserves[unit_receipts.unit.stratum].append(unit_receipts)
            elif unit_receipts.other.all(Exposure):
                exposed.append(unit_receipts)
        waiting = deque(sorted(exposed, key=lambda one: self.entry(one.other.all(Exposure)[0]).line))
        replacements = {}
        while waiting:
            unit_receipts = waiting.popleft()
            if reserves[unit_receipts.unit.stratum] and not self.was_exposed_after_its_result(unit_receipts):
                reserve = reserves[unit_receipts.unit.stratum].popleft()
                replacements[unit_receipts.unit.id] = reserve.unit.id
                if reserve.other.all(Exposure):
                    waiting.append(reserve)
        return replacements


def _corrections(entries: Sequence[Entry]) -> list[Entry]:
    """One that may not correct what it names corrects nothing, and both then count."""
    wanted = {entry.receipt.corrects for entry in entries}
    earlier: dict[str | None, Receipt] = {}
    corrections = []
    for entry in entries:
        new = entry.receipt
        old = earlier.get(new.corrects)
        if old and type(old) is type(new) and unit_of(old) == unit_of(new):
            corrections += [] if isinstance(old, UNCORRECTABLE) else [entry]
        if entry.id in wanted:
            earlier[entry.id] = new
    return corrections
