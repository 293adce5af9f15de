"""`cohort run`: every agent lane that a frozen study still owes."""

from collections.abc import Mapping, Sequence
from contextlib import chdir, nullcontext
from pathlib import Path
from typing import NamedTuple

from burden.capture.runner import Planned, Runner, open_runner
from burden.capture.settings import Settings
from burden.capture.trial import Agent
from burden.cohort.lanes.agents import agent_of, why_not_startable
from burden.cohort.lanes.attempts import marks_in
from burden.cohort.lanes.pending import PendingLanes, turns_of
from burden.cohort.lanes.refusals import study_refusals, version_refusals
from burden.cohort.lanes.report import Ending, lanes_report, refusal_report
from burden.cohort.lanes.unit_lanes import Stopped, UnitRunner
from burden.cohort.ledger.admission import no_such_unit
from burden.cohort.ledger.index import LedgerIndex
from burden.cohort.ledger.receipts import Cohort
from burden.cohort.ledger.run.recording import Recorder
from burden.cohort.ledger.run.study_lock import study_lock
from burden.cohort.study.folder import read_cohort, read_preregistration
from burden.cohort.study.model import LANES, LaneName, Study
from burden.cohort.units.material import open_material
from burden.core.errors import InputError
from burden.core.report import Report
from burden.core.state import STATE_FOLDER

_WAITING = "Another `burden cohort run` has this study. Waiting for it to end.\n"


class Asked(NamedTuple):
    lane: LaneName | None = None
    units: Sequence[str] = ()


def run(folder: Path, asked: Asked, settings: Settings, *, dry: bool = False) -> Report | list[Planned]:
    if settings.no_sandbox:
        message = (
            "Without the sandbox a lane could read the oracle and the other lane. Leave out --no-sandbox."
        )
        raise InputError("USAGE", message)
    home = folder.resolve()
    lanes = _lanes(read_preregistration(folder)[0].study, asked.lane)
    with nullcontext() if dry else study_lock(home, "run", _WAITING):
        cohort = read_cohort(folder)
        ledger_index = LedgerIndex(cohort.preregistration, cohort.entries)
        _check_units(ledger_index, asked.units)
        if refused := list(study_refusals(cohort, ledger_index)):
            return refusal_report(folder, refused)
        with chdir(home):
            agents = {
                lane: agent_of(ledger_index.study.lane(lane), lane, folder, settings.machine)
                for lane in lanes
            }
        if refused := list(version_refusals(cohort, agents)):
            return refusal_report(folder, refused)
        turns = _turns(ledger_index, asked, lanes)
        if dry:
            return [_planned(turns, lane, agent) for lane, agent in agents.items()]
        for one in turns:
            if one.has_work:
                open_material(folder, one.unit_receipts.unit)
        return _run(folder, cohort, asked, agents, settings)


def _run(
    folder: Path, cohort: Cohort, asked: Asked, agents: Mapping[LaneName, Agent], settings: Settings
) -> Report:
    home, lanes = folder.resolve(), list(agents)
    stopped: dict[str, Stopped] = {}
    # A `command` lane names its files from the study's folder.
    with open_runner(settings, cohort.digest, root=home / STATE_FOLDER) as runner, chdir(home):
        units = UnitRunner(Recorder(home), runner, agents)
        ledger_index, again = LedgerIndex(cohort.preregistration, cohort.entries), True
        while again:
            turns = [one for one in _turns(ledger_index, asked, lanes) if one.has_work]
            turns = [one for one in turns if one.unit_receipts.unit.id not in stopped]
            if turns and (faults := _faults(turns, agents, runner)):
                stopped |= {fault.unit: fault for fault in faults}
                break
            units.recorded = {(one.unit, one.lane, mark.name) for one, mark in marks_in(cohort.entries)}
            units.exposed = False
            stopped |= {one.unit: one for one in runner.each(turns, units.run, "Units") if one}
            cohort = read_cohort(home)
            ledger_index, again = LedgerIndex(cohort.preregistration, cohort.entries), units.exposed
    ending = Ending(_turns(ledger_index, asked, lanes), list(stopped.values()), units.added, units.findings)
    return runner.spent.added_to(lanes_report(folder, cohort, ledger_index, ending))


def _faults(turns: Sequence[PendingLanes], agents: Mapping[LaneName, Agent], runner: Runner) -> list[Stopped]:
    """What is known to be missing before anything is spent."""
    needed = [lane for lane in agents if any(lane in one.to_run for one in turns)]
    causes = [
        ("The sandbox", runner.sandbox.unavailable),
        *((f"The {lane}", why_not_startable(agents[lane], runner.settings.machine)) for lane in needed),
    ]
    found = [(what, cause) for what, cause in causes if cause]
    return [Stopped(one.unit_receipts.unit.id, *found[0]) for one in turns] if found else []


def _lanes(study: Study, asked: LaneName | None) -> list[LaneName]:
    if asked and study.lane(asked).kind == "manual":
        raise InputError("USAGE", f"The {asked} is a person's lane. Time it with `burden cohort manual`.")
    return [asked] if asked else [lane for lane in LANES if study.lane(lane).kind == "agent"]


def _check_units(ledger_index: LedgerIndex, names: Sequence[str]) -> None:
    for name in names:
        if name not in ledger_index.by_unit:
            raise InputError("USAGE", no_such_unit(name, ledger_index.by_unit))
        if ledger_index.by_unit[name].unit.reserve and name not in ledger_index.replacements.values():
            raise InputError("USAGE", f"`{name}` is a reserve that replaces nothing, so it may not be run.")


def _turns(ledger_index: LedgerIndex, asked: Asked, lanes: Sequence[LaneName]) -> list[PendingLanes]:
    """To ask for a retired unit is to ask for the reserve in its place."""
    wanted = set()
    for name in asked.units:
        standing = name
        while standing in ledger_index.replacements:
            standing = ledger_index.replacements[standing]
        wanted.add(standing)
    return [
        turns_of(ledger_index, one, lanes)
        for one in ledger_index.active
        if not wanted or one.unit.id in wanted
    ]


def _planned(turns: Sequence[PendingLanes], lane: LaneName, agent: Agent) -> Planned:
    done = sum(one.unit_receipts.lane(lane).result is not None for one in turns)
    return Planned(agent.host, lane, done + sum(lane in one.to_run for one in turns), done, agent)
