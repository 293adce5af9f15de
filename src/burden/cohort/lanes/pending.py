"""Which lanes of which units can be run or verified now."""

from collections.abc import Collection
from typing import NamedTuple

from burden.cohort.ledger.index import LedgerIndex, UnitReceipts
from burden.cohort.ledger.receipts import Verification
from burden.cohort.study.model import LANES, LaneName
from burden.cohort.study.order import lanes_in_order
from burden.cohort.verdict.looks import Comparison


class PendingLanes(NamedTuple):
    unit_receipts: UnitReceipts
    to_run: list[LaneName]
    """In the preregistered order."""
    to_verify: dict[LaneName, str]
    """The revision of each lane that is locked already."""
    held_back: list[LaneName]
    """Not to be verified while an agent has yet to run: an exposure found later could not retire the unit."""
    waits_for: LaneName | None
    """A lane that goes first, and is not among those asked for."""

    @property
    def unit_id(self) -> str:
        return self.unit_receipts.unit.id

    @property
    def has_work(self) -> bool:
        return bool(self.to_run or self.to_verify.keys() - self.held_back)


def pending_lanes(
    index: LedgerIndex, units: Collection[str], lanes: Collection[LaneName]
) -> list[PendingLanes]:
    """For the named units, or for all. To name a retired unit is to name the reserve in its place."""
    wanted = set(map(index.in_place_of, units))
    chosen = [one for one in index.active if not wanted or one.unit.id in wanted]
    return [_of_unit(index, one, lanes) for one in chosen]


def due_now(
    pending: list[PendingLanes], comparison: Comparison | None, *, are_named: bool
) -> list[PendingLanes]:
    """Those of the next look, in order. Named units may run ahead of it, and none once the study ends."""
    if comparison and comparison.next_size is None:
        return []
    if comparison is None or are_named:
        return pending
    by_unit = {one.unit_id: one for one in pending}
    return [by_unit[pair.unit.id] for pair in comparison.needed if pair.unit.id in by_unit]


def _of_unit(index: LedgerIndex, unit_receipts: UnitReceipts, asked: Collection[LaneName]) -> PendingLanes:
    order = lanes_in_order(index.preregistration, unit_receipts.unit.id)
    unlocked = [lane for lane in order if unit_receipts.lane(lane).result is None]
    to_run = [lane for lane in unlocked if lane in asked]
    waits_for = unlocked[0] if to_run and unlocked[0] not in asked else None
    to_verify = {}
    for lane in order:
        lane_receipts = unit_receipts.lane(lane)
        revision = lane_receipts.result and lane_receipts.result.revision
        if (
            lane in asked
            and revision
            and all(one.revision != revision for one in lane_receipts.all(Verification))
        ):
            to_verify[lane] = revision
    to_come = [lane for lane in unlocked if lane not in asked and index.study.lane(lane).kind == "agent"]
    counted = ("candidate",) if index.study.promotes else LANES
    held_back = [lane for lane in LANES if lane in counted and to_come and lane not in to_come]
    return PendingLanes(unit_receipts, [] if waits_for else to_run, to_verify, held_back, waits_for)
