"""`skill run` on a folder of skills: each is run as it would be alone, under one budget and one report."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from burden.capture.runner import new_account
from burden.core.errors import InputError, from_os_error
from burden.core.findings import Finding, Rule
from burden.core.folders import is_within
from burden.core.report import Case, Report, Table, count
from burden.core.status import Status, worst
from burden.core.tree import name_of, scan
from burden.skill.bundle import read_bundle
from burden.skill.changes import Changes
from burden.skill.layout import NO_PART_OF_A_SOURCE, SKILL_FILE
from burden.skill.names import NEAR_NAMES, misnamed
from burden.skill.plugin import is_plugin, plugin_around
from burden.skill.run.forecast import Forecast
from burden.skill.run.release import DryRun, Options, joined_reach, run
from burden.skill.structure.discovery import discover
from burden.skill.structure.file_types import LITTER_FOLDERS

SKILL_NOT_RUN = Rule(
    "SKILL-NOT-RUN",
    "One skill of a folder could not be run, so the folder cannot pass.",
    "Mend what the message names, and run again. Trials that are on record are not paid for twice.",
)
_OF_THE_COMMAND = ("USAGE", "CLUSTER-UNUSABLE")


def is_library(folder: Path) -> bool:
    if not folder.is_dir() or is_plugin(folder):
        return False
    return not any(name.lower() == SKILL_FILE.lower() for name in os.listdir(folder))


def members(folder: Path, out: Path | None) -> list[Path]:
    """What is released as one: each plugin, and each skill that is in none."""
    if not is_library(folder):
        return [folder]
    skills, unreadable, others = discover([folder])
    # Left out, a misnamed skill would let the folder pass.
    near = misnamed(one for one in others if one.name.lower() in NEAR_NAMES)
    skills += [Path(finding.path or "").parent for finding in near]
    if unreadable:
        raise unreadable[0]
    if out and not is_within(folder, out):
        skills = [skill for skill in skills if not is_within(skill, out)]
    plugins = ((skill, plugin_around(skill)) for skill in skills)
    found = [plugin if plugin and is_within(plugin, folder) else skill for skill, plugin in plugins]
    if not found:
        raise InputError("SKILL-NOT-FOUND", f"No folder here has a {SKILL_FILE}, outside --out.", folder)
    return list(dict.fromkeys(found))


def run_library(
    folders: Sequence[Path], options: Options, changes: Changes | None, policy: Path | None, *, dry: bool
) -> Report | DryRun:
    if options.suite and len(folders) > 1:
        message = "A suite is for one skill. Leave out --suite, and each skill is run with its own."
        raise InputError("USAGE", message, options.suite)
    chosen = changes.among(folders, rules=[policy, options.suite]) if changes else list(folders)
    _refuse_same_name(chosen)
    if dry:
        return _dry_run({folder: run(folder, options, dry=True) for folder in chosen})
    account, reports = new_account(options.settings), {}
    for folder in chosen:
        try:
            result = run(folder, options, account=account)
        except (InputError, OSError) as error:
            fault = error if isinstance(error, InputError) else from_os_error(error)
            if fault.code in _OF_THE_COMMAND:
                raise
            finding = SKILL_NOT_RUN.finding(fault.message, fault.path or str(folder), fault.line)
            result = Report("skill.run", Status.BLOCKED, "It could not be run.", [finding], {})
        assert isinstance(result, Report)
        reports[folder] = result
    report = account.spent.added_to(_together(reports))
    if not chosen:
        report = report._replace(status=Status.PASS)
    return changes.added_to(report, len(chosen), len(folders), "run") if changes else report


def _refuse_same_name(folders: Sequence[Path]) -> None:
    first: dict[str, Path] = {}
    for folder in folders:
        name = name_of(folder)
        if is_plugin(folder):
            try:
                name = read_bundle(scan(folder, skip=NO_PART_OF_A_SOURCE | LITTER_FOLDERS), name).name
            except InputError:
                continue  # Its own run reports this.
        if first.setdefault(name, folder) != folder:
            message = f"This and {first[name]} would both be the candidate `{name}`. Run them one by one."
            raise InputError("USAGE", message, folder)


def _together(reports: Mapping[Path, Report]) -> Report:
    shown = {folder.as_posix(): report for folder, report in reports.items()}
    status = worst(report.status for report in shown.values())
    tally = Counter(report.status for report in shown.values())
    parts = ", ".join(f"{tally[one]:,} {one}" for one in Status if tally[one])
    findings: list[Finding] = [
        one._replace(path=one.path or path) for path, report in shown.items() for one in report.findings
    ]
    rows = [(path, report.status, report.headline) for path, report in shown.items()]
    skills = [{**report.data, "path": path, "status": report.status} for path, report in shown.items()]
    return Report(
        "skill.run",
        status,
        f"{count(len(shown), 'candidate')}: {parts}. This is not a release.",
        findings,
        {"passed": False, "skills": skills},
        [Table(("Skill", "Status", "Result"), rows)],
        next((report.next_command for report in shown.values() if report.status is status), ()),
        cases=[Case("Skill", *row) for row in rows],
    )


def _dry_run(results: Mapping[Path, Report | DryRun]) -> Report | DryRun:
    plans = [one for one in results.values() if isinstance(one, DryRun)]
    refused = [finding for one in results.values() if isinstance(one, Report) for finding in one.findings]
    forecasts = {
        path.as_posix(): one.forecast
        for path, one in results.items()
        if isinstance(one, DryRun) and one.forecast
    }
    return DryRun(
        [row for one in plans for row in one.plan],
        joined_reach(one.reach for one in plans),
        refused + [finding for one in plans for finding in one.warnings],
        Forecast(
            {"skills": [{"path": path, **one.data} for path, one in forecasts.items()]},
            [line for path, one in forecasts.items() for line in ("", f"{path}:", *one.lines[1:])],
        ),
    )
