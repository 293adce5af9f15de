"""Timing a person's lane. Its start and its end are receipts, so no file outside the ledger can move them."""

from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from burden.capture import clock
from burden.cohort.lanes.manual.folder import (
    BRIEF_FILE,
    brief_with_constraints,
    expect_fresh_folder,
    from_folder,
    from_patch,
    lay_out,
)
from burden.cohort.lanes.results import keep_result
from burden.cohort.ledger.index import LedgerIndex, UnitReceipts
from burden.cohort.ledger.receipts import Attempt, Exposure, Started
from burden.cohort.ledger.run.locked_ledger import locked_ledger, receipts_of_unit
from burden.cohort.ledger.run.recording import Recorder, record_receipts
from burden.cohort.study.model import Time, inputs_digest
from burden.cohort.study.rules import same_name
from burden.cohort.units.material import open_material
from burden.core.digests import digest_document
from burden.core.documents import json_bytes, read_document
from burden.core.errors import InputError
from burden.core.files import write_bytes
from burden.core.typed import StrictModel, convert_versioned


class Wait(StrictModel):
    since: Time
    until: Time | None


class Timer(StrictModel):
    timer_version: Literal[1]
    unit: str
    work: str | None
    """The working folder."""
    waits: list[Wait]

    @property
    def is_paused(self) -> bool:
        return bool(self.waits) and self.waits[-1].until is None


def start(folder: Path, unit_id: str, by: str, work: Path) -> list[str]:
    with locked_ledger(folder) as ledger_index:
        unit_receipts = _manual_lane(ledger_index, unit_id)
        _expect_startable(ledger_index, unit_receipts, by)
        expect_fresh_folder(work, folder, "--work")
        material, recorder = open_material(folder, unit_receipts.unit), Recorder(folder)
        recorder.check([Started(at=clock.now(), unit=unit_id, by=by)])
        lay_out(work.absolute(), material.base, brief_with_constraints(material.brief, ledger_index.study))
        _save(folder, Timer(1, unit_id, str(work.resolve()), []))
        recorder.record([Started(at=clock.now(), unit=unit_id, by=by)])
    lines = [f"The clock is running for {unit_id}. Work in {work}; the task is in {BRIEF_FILE} there."]
    if (
        ledger_index.preregistration.first_lane.get(unit_id) == "candidate"
        and unit_receipts.candidate.result is None
    ):
        lines.append("The drawn order has the candidate first: run it before you stop, or get LANE-ORDER.")
    return lines


def set_paused(folder: Path, unit_id: str, *, paused: bool) -> str:
    with locked_ledger(folder) as ledger_index:
        _start_of(_manual_lane(ledger_index, unit_id))
        timer = read_timer(folder, unit_id)
        if timer.is_paused == paused:
            state = "is already paused. Use `resume`" if paused else "is not paused. Use `pause`"
            raise InputError("USAGE", f"{unit_id} {state} or `stop`.")
        if paused:
            timer.waits.append(Wait(clock.now(), None))
        else:
            timer.waits[-1].until = clock.now()
        _save(folder, timer)
    return f"{unit_id} is {'waiting for a decision' if paused else 'resumed'}. A wait counts in its time."


def lock(folder: Path, unit_id: str, work: Path | None, patch: Path | None, *, give_up: bool) -> Attempt:
    """Whatever fails here, the clock runs on and the work is untouched."""
    with locked_ledger(folder) as ledger_index:
        now, unit_receipts = clock.now(), _manual_lane(ledger_index, unit_id)
        started, timer = _start_of(unit_receipts), read_timer(folder, unit_id)
        if now < started.at:
            raise InputError(
                "USAGE", f"This machine's clock is before the start, {started.at}. Set it right."
            )
        base = open_material(folder, unit_receipts.unit).base
        if patch:
            tree = from_patch(patch, base)
        elif where := work or timer.work:
            tree = from_folder(Path(where), base)
        else:
            raise InputError(
                "USAGE", "The timer's file is gone. Say where the work is, with --work or --patch."
            )
        if not give_up and (tree == base or tree.paths.isdisjoint(base.paths)):
            what = "is the same as" if tree == base else "has no file of"
            message = f"This work {what} the base. Check --work or --patch, or lock it so with --give-up."
            raise InputError("USAGE", message, patch or work or timer.work)
        seconds = (now - started.at).total_seconds()
        attempt = Attempt(
            at=now,
            unit=unit_id,
            lane="baseline",
            by=started.by,
            inputs=inputs_digest(ledger_index.study, unit_receipts.unit),
            seconds=seconds,
            wait_seconds=min(seconds, _waited(timer, now)) if timer.work or timer.waits else None,
            revision=keep_result(folder, unit_id, "baseline", tree, base, ""),
        )
        record_receipts(folder, [attempt])
    return attempt


def read_timer(folder: Path, unit_id: str) -> Timer:
    path = timer_path(folder, unit_id)
    if not path.exists():
        return Timer(1, unit_id, None, [])
    return convert_versioned(read_document(path), Timer, "timerVersion")


def timer_path(folder: Path, unit_id: str) -> Path:
    return folder / "timers" / f"{digest_document(unit_id)[-16:]}.json"


def _save(folder: Path, timer: Timer) -> None:
    write_bytes(timer_path(folder, timer.unit), json_bytes(msgspec.to_builtins(timer)), force=True)


def _waited(timer: Timer, now: datetime) -> float:
    return sum(max(0.0, ((wait.until or now) - wait.since).total_seconds()) for wait in timer.waits)


def _manual_lane(ledger_index: LedgerIndex, unit_id: str) -> UnitReceipts:
    unit_receipts = receipts_of_unit(ledger_index, unit_id)
    if ledger_index.study.baseline.kind != "manual":
        raise InputError("USAGE", "This study's baseline is an agent. Run it with `burden cohort run`.")
    if unit_receipts.baseline.result:
        raise InputError("USAGE", f"The baseline of {unit_id} is locked, and takes no more time or work.")
    return unit_receipts


def _start_of(unit_receipts: UnitReceipts) -> Started:
    if not unit_receipts.other.all(Started):
        raise InputError(
            "USAGE", f"{unit_receipts.unit.id} was not started. Use `burden cohort manual start`."
        )
    return unit_receipts.other.all(Started)[0]


def _expect_startable(ledger_index: LedgerIndex, unit_receipts: UnitReceipts, by: str) -> None:
    name = unit_receipts.unit.id
    for started in unit_receipts.other.all(Started):
        message = f"{started.by} started {name} at {started.at:%Y-%m-%d %H:%M %Z}, and a clock starts once."
        raise InputError("USAGE", f"{message} End it with `burden cohort manual stop`.")
    if unit_receipts.baseline.all(Attempt):
        raise InputError("USAGE", f"The baseline of {name} was begun elsewhere. Finish it with `record`.")
    if unit_receipts.other.all(Exposure) or not any(one is unit_receipts for one in ledger_index.active):
        raise InputError("USAGE", f"{name} was exposed, or is a reserve that replaces nothing. Pick another.")
    if same_name(by, unit_receipts.unit.author):
        raise InputError("USAGE", f"{by} wrote {name} and knows its answer. Someone else must do the lane.")
