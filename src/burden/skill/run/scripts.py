"""Script checks, really run against the clean installed copy."""

import re

from burden.capture.progress import Progress
from burden.capture.trial import Record
from burden.capture.trial_files import Workspace
from burden.core.report import count
from burden.skill import contents
from burden.skill.evidence.digests import digest_value
from burden.skill.evidence.gaps import blocked_checks, untested
from burden.skill.evidence.model import Check, CheckRun, Gap
from burden.skill.graders import grade
from burden.skill.layers.artifact import ASSERTION_UNKNOWN
from burden.skill.layers.verdict import with_causes
from burden.skill.run.commands import CommandRunner, FinishedRun, connections_of, exit_fault, fix_of
from burden.skill.run.tested_skill import Blocked, TestedSkill
from burden.skill.structure.references.reach import Reach
from burden.skill.suite.model import Script


def script_checks(commands: CommandRunner) -> tuple[list[Check], list[Gap]]:
    scripts = commands.tested.loaded.suite.scripts
    if not scripts and (contents.scripts(commands.tested.installed) or _names_plugin_script(commands.tested)):
        fix = "Add an entry under `scripts:` in evals/burden.yaml."
        return [], [untested("scripts", "The skill ships scripts, and no check runs any.", fix)]
    if not scripts:
        return [Check("no-scripts", True, "The skill ships no script.")], []
    checks = []
    with Progress("script checks", len(scripts)) as progress:
        for script in scripts:
            checks.append(_script_check(commands, script))
            progress.advance()
    return checks, blocked_checks("scripts", checks)


def _names_plugin_script(tested: TestedSkill) -> bool:
    """Whether its instructions name a script that lies in the plugin, outside any skill."""
    if tested.plugin is None:
        return False
    tree, within = tested.installed, tuple(f"{folder}/" for folder in tested.plugin.folders.values())
    text = "\n".join(tree.read(path).decode(errors="replace") for path in tree.files if path.endswith(".md"))
    shared = (path for path in contents.scripts(tested.plugin.installed) if not path.startswith(within))
    return any(names_path(text, path) for path in shared)


def unmet_assertions(expect: object, run: FinishedRun) -> str | None:
    """Blocked if nothing is unmet, but something is not known."""
    assertions = grade(expect, run)
    if unmet := [one for one in assertions if not one.passed and not one.unknown]:
        return f"Not met: {with_causes(unmet)}."
    if unknown := [one for one in assertions if one.unknown]:
        raise Blocked(f"It is not known to meet: {with_causes(unknown)}.", ASSERTION_UNKNOWN.fix)
    return None


def untested_scripts(tested: TestedSkill) -> list[str]:
    tree = tested.installed
    shipped = contents.scripts(tree)
    words = " ".join(word for script in tested.loaded.suite.scripts for word in script.run)

    def read_script(path: str) -> str | None:
        return tree.read(path).decode(errors="replace") if path in shipped else None

    reached = Reach(tree).walk([path for path in shipped if names_path(words, path)], read_script)
    return [path for path in contents.entry_points(tree) if path not in reached]


def names_path(words: str, path: str) -> bool:
    """`dry_run.py` does not name `run.py`, nor `build.json` `build.js`."""
    return re.search(rf"(?<![\w.-]){re.escape(path)}(?![\w.-])", words) is not None


def _script_check(commands: CommandRunner, script: Script) -> Check:
    runs: list[CheckRun] = []
    faults: list[tuple[str, str]] = []
    for _ in range(script.repeat):
        try:
            record, fault, fix = _script_run(commands, script)
        except Blocked as reason:
            return Check(script.id, False, str(reason), runs, blocked=True, fix=reason.fix)
        result = digest_value([record.exit_code, record.raw_stdout.hex() or record.stdout])
        runs.append(CheckRun(not fault, result, connections=connections_of(record)))
        faults += [(fault, fix)] if fault else []
    results = len({run.result_digest for run in runs})
    if faults:
        fault, fix = faults[0]
        return Check(
            script.id, False, f"Failed {len(faults)} of {count(len(runs), 'run')}. {fault}", runs, fix=fix
        )
    if results > 1:
        return Check(script.id, False, f"{len(runs)} runs printed {results} different outputs.", runs)
    evidence = (
        f"Exit {script.expect.exit}, every assertion met and the same stdout, in {count(len(runs), 'run')}."
    )
    return Check(script.id, True, evidence, runs)


def _script_run(commands: CommandRunner, script: Script) -> tuple[Record, str | None, str]:
    """With its fault, and a fix that fits."""
    trial, record = commands.script(script)
    if record.ended == "blocked":
        raise Blocked(record.reason)
    if fault := exit_fault(record, script.expect.exit):
        return record, fault, fix_of(record)
    run = FinishedRun(commands, Workspace.left_by(trial, record), "Its stdout", record.stdout_bytes)
    return record, unmet_assertions(script.expect, run), run.fix
