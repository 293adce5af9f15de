"""From a study's files to its preregistration."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from burden.cohort.ledger import chain
from burden.cohort.ledger.store import locked, sync_folder
from burden.cohort.study import rules as study_rules
from burden.cohort.study.assessors import judges_of
from burden.cohort.study.folder import digest_of_value, read_design, read_study
from burden.cohort.study.lane_files import own_files, with_lane_files, with_outside_files
from burden.cohort.study.layout import DESIGN_FILE, LEDGER_FILE, PREREGISTRATION_FILE, STUDY_FILE, UNITS_FILE
from burden.cohort.study.limits import as_json, defaulted, limits_of
from burden.cohort.study.model import (
    LANES,
    Assessor,
    Preregistration,
    Study,
    configuration_digest,
    inputs_digest,
)
from burden.cohort.study.order import draw_first_lanes, draw_unit_order, lanes_in_order
from burden.cohort.study.sealing import Sealer, path_in
from burden.cohort.study.units_table import read_units
from burden.cohort.study.unseen import seen_reasons
from burden.cohort.verdict.locks import LEG_UNPRICED
from burden.core.csv_table import csv_bytes
from burden.core.documents import json_bytes
from burden.core.errors import InputError
from burden.core.files import refuse_overwrite, staged_files
from burden.core.findings import Finding
from burden.core.model_judge.calibration import Standing, read_calibration, standing
from burden.core.model_judge.model import JudgeId
from burden.core.model_judge.prompt import PROMPT_DIGEST
from burden.core.report import Report, Table, count
from burden.core.status import Status

WORKSHEET_FILE = "lanes.csv"
_BEFORE_A_RECEIPT = "For a verdict, put this right and freeze again with --force, before the first receipt."


class FreezeResult(NamedTuple):
    preregistration: Preregistration
    digest: str | None
    """None when the findings refused it, and nothing was written."""
    findings: list[Finding]


def freeze_at(folder: Path, now: datetime, *, force: bool = False) -> FreezeResult:
    preregistration = build_preregistration(folder, now)
    if findings := study_rules.broken(preregistration) or _without_a_vote(folder, preregistration.study):
        return FreezeResult(preregistration, None, list(findings))
    return FreezeResult(preregistration, write_frozen(folder, preregistration, force=force), [])


def judge_standing(folder: Path, judge: Assessor, answered: JudgeId | None = None) -> Standing:
    """Until a model has `answered`, that of the calibrated one with today's prompt."""
    path = path_in(folder, judge.calibration or "")
    calibration = read_calibration(path)
    return standing(calibration, answered or JudgeId(calibration.judge.model, PROMPT_DIGEST), path=str(path))


def _without_a_vote(folder: Path, study: Study) -> list[Finding]:
    """The calibration is sealed, so this is the last time that a better one can take its place."""
    found = (judge_standing(folder, judge) for judge in judges_of(study))
    return [finding for one in found if one.status is not Status.PASS for finding in one.findings]


def freeze_report(folder: Path, frozen: FreezeResult) -> Report:
    preregistration, digest, refusals = frozen
    units = sum(not unit.reserve for unit in preregistration.units)
    limits = as_json(preregistration)
    data = {"preregistrationSha256": digest, "units": units, "limits": limits}
    name = preregistration.study.id
    if digest is None:
        findings = [_at_its_source(folder, finding) for finding in refusals]
        return Report("cohort.freeze", Status.FAIL, f"{name} was not frozen.", findings, data, grouped=True)
    findings = [
        _at_its_source(folder, reason.finding)._replace(severity="warning", fix=_BEFORE_A_RECEIPT)
        for reason in study_rules.study_reasons(preregistration)
    ]
    remarks = [one.finding for one in seen_reasons(preregistration.study, preregistration.units)]
    remarks += [*defaulted(preregistration.study), *_unpriced_condition(preregistration.study)]
    findings += [_at_its_source(folder, finding)._replace(severity="warning") for finding in remarks]
    pilot = ", as a pilot: its outcome will be HOLD" if study_rules.is_pilot(preregistration) else ""
    headline = f"Froze {name}, with {count(units, 'unit')}{pilot}. {WORKSHEET_FILE} lists the lanes."
    table = Table(("The preregistration's digest. Keep it where this folder's writers cannot:",), [(digest,)])
    step = (
        status_command(folder) if preregistration.study.promotes else ["burden", "cohort", "run", str(folder)]
    )
    return Report("cohort.freeze", Status.PASS, headline, findings, data, [table], step)


def _unpriced_condition(study: Study) -> Iterator[Finding]:
    prices = study.prices
    if (
        study.conditions
        and study.conditions.cost_per_solved
        and None in (prices.compute_per_hour, prices.tools_per_attempt)
    ):
        message = (
            "A cost condition needs the cost of compute and tools, and `burden cohort run` knows neither."
        )
        fix = "Set `computePerHour` and `toolsPerAttempt`, to 0 if free, and freeze again with --force."
        yield LEG_UNPRICED.finding(message, pointer="/study/prices", fix=fix)


def _at_its_source(folder: Path, finding: Finding) -> Finding:
    """The rules point into the preregistration, and its owner edits the files that it is made from."""
    if finding.path not in (None, PREREGISTRATION_FILE):
        return finding
    part, _, rest = (finding.pointer or "").removeprefix("/").partition("/")
    name = {"units": UNITS_FILE, "design": DESIGN_FILE}.get(part, STUDY_FILE)
    return finding._replace(path=str(folder / name), pointer=f"/{rest}" if part == "study" else None)


def status_command(folder: Path) -> list[str]:
    return ["burden", "cohort", "status", str(folder)]


def build_preregistration(folder: Path, now: datetime) -> Preregistration:
    study, design, sealer = read_study(folder), read_design(folder), Sealer(folder)
    units = read_units(folder / UNITS_FILE, sealer)
    if not units:
        raise InputError("CSV-INVALID", "The table has no units. Add a row for each.", folder / UNITS_FILE)
    study = with_outside_files(with_lane_files(study, sealer), folder)
    scripts = [script for name in LANES if (script := study.lane(name).model_script)]
    scripts += [file for name in LANES for file in own_files(study.lane(name), folder)]
    sources = [*study.sources, *(one.calibration for one in study.assessors if one.calibration)]
    for name in (STUDY_FILE, UNITS_FILE, *([DESIGN_FILE] if design else []), *scripts, *sources):
        try:
            sealer.seal(name)
        except InputError as error:
            raise InputError(error.code, error.message, folder / STUDY_FILE) from None
    # In whole seconds, or a receipt dated to the same second would seem to come before it.
    frozen_at = now.astimezone(UTC).replace(microsecond=0)
    first_lanes = draw_first_lanes(study.seed, units)
    sealed = dict(sorted(sealer.sources.items()))
    return Preregistration(1, frozen_at, study, design, units, first_lanes, sealed, limits_of(study))


def write_frozen(folder: Path, preregistration: Preregistration, *, force: bool = False) -> str:
    """Write it with an empty ledger and the worksheet, whatever the rules say of it. Returns its digest."""
    value = msgspec.to_builtins(preregistration)
    digest = digest_of_value(value, folder / STUDY_FILE)
    path, ledger = folder / PREREGISTRATION_FILE, folder / LEDGER_FILE
    if path.exists() and not ledger.exists():
        message = "This study was frozen, and its ledger is missing. Restore it, or start a new cohort."
        raise InputError("FILE-EXISTS", message, path)
    refuse_overwrite(ledger, force=True)
    with ledger.open("a+b") as stream, locked(stream):
        _refuse_refreezing(path, stream, force=force)
        # A header with no preregistration is a freeze that was cut short, and the worksheet is its own.
        cut_short = stream.seek(0, os.SEEK_END) > 0
        refuse_overwrite(folder / WORKSHEET_FILE, force=force or cut_short)
        # Staged first, or a full disk would leave the new header beside the old preregistration.
        with staged_files(
            {folder / WORKSHEET_FILE: _worksheet(preregistration), path: json_bytes(value)}, force=True
        ):
            stream.truncate(0)
            stream.write(chain.header_line(digest))
            stream.flush()
            os.fsync(stream.fileno())
    sync_folder(folder)
    return digest


def _refuse_refreezing(path: Path, ledger: BinaryIO, *, force: bool) -> None:
    ledger.seek(0)
    first = ledger.readline(len(chain.header_line("sha256:")) + 100)
    if any(line.strip() for line in ledger) or b'"receipt"' in first:
        message = (
            "This study has receipts, so it cannot be frozen again, even with --force. "
            "A change is a new cohort, with fresh units."
        )
        raise InputError("FILE-EXISTS", message, path.with_name(LEDGER_FILE))
    if path.exists() and not force:
        message = "This study is frozen. Until it has receipts, --force freezes it again, with a new digest."
        raise InputError("FILE-EXISTS", message, path)


def _worksheet(preregistration: Preregistration) -> bytes:
    study = preregistration.study
    agents = {
        name: configuration_digest(study.lane(name)) for name in LANES if study.lane(name).kind == "agent"
    }
    rows = []
    units = preregistration.units
    if not study.promotes:
        units = [*draw_unit_order(study.seed, units), *(unit for unit in units if unit.reserve)]
    for unit in units:
        inputs = inputs_digest(study, unit)
        lanes = lanes_in_order(preregistration, unit.id)
        rows += [
            (unit.id, lane, at, inputs, agents.get(lane), unit.oracle) for at, lane in enumerate(lanes, 1)
        ]
    return csv_bytes(("unit", "lane", "order", "inputs", "configuration", "oracle"), rows)
