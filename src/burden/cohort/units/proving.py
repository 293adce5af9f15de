"""Seeing a draft's oracle fail on the base and pass on the reference."""

import math
import os
from typing import NamedTuple

from burden.capture.environment import Environment
from burden.capture.runner import Runner
from burden.cohort.units.controls import PYTHON_TEST, with_controls
from burden.cohort.units.drafts import Draft, UnitRefusedError
from burden.cohort.units.environments import copies_in, last_words, prepare
from burden.cohort.units.junit import Result
from burden.cohort.units.oracles import is_test, laid_over
from burden.cohort.units.snapshots import Snapshot
from burden.cohort.units.unit_file import UnitFile
from burden.cohort.units.verifier import REWARD, Run, run_tests
from burden.cohort.verdict.reasons import some_of
from burden.core.findings import Finding, Rule

_REPEATS = 2
_LEAST_TIMEOUT, _SLOWER = 300, 10

UNIT_UNPROVEN = Rule(
    "UNIT-UNPROVEN",
    "An oracle that is not seen to fail on the base and pass on the reference cannot tell a fix from none.",
    "Check --prepare and --test, or pick another commit.",
)
UNIT_CODE_INSTALLED = Rule(
    "UNIT-CODE-INSTALLED",
    "A copy of the project in the environment can be tested in place of a lane's tree, or show the fix.",
    "Have --prepare install only the dependencies, or use `pip install -e .`.",
)
UNIT_TESTS_LEFT_OUT = Rule(
    "UNIT-TESTS-LEFT-OUT",
    "A test that is flaky, or fails on the reference, says nothing of a lane, so it is no criterion.",
    "If a dependency is missing, add it to --prepare and make the unit again.",
    "warning",
)
UNIT_UNCONTROLLED = Rule(
    "UNIT-UNCONTROLLED",
    "With no planted test that must fail, code that rewrites the runner's outcomes is not noticed.",
    "Look for such code in the review. A control needs a test file in Python, JavaScript, Go or Rust, "
    "which --test runs whole.",
    "warning",
)
UNIT_SETTINGS_GIVEN = Rule(
    "UNIT-SETTINGS-GIVEN",
    "The verifier uses the reference's settings files, so a lane passes without making the changes in them.",
    "If those changes are part of what the brief asks for, leave this unit out.",
    "warning",
)


class Proven(NamedTuple):
    hidden: UnitFile
    oracle: Snapshot
    reference: Snapshot
    warnings: list[Finding]


def prove(draft: Draft, command: str | None, checks: dict[str, str], runner: Runner) -> Proven:
    environment = prepare(command, draft.base, runner)
    reference = draft.solved.changed_from(draft.base)
    _refuse_copies(environment, reference.paths - draft.oracle.paths, runner)
    token, canary = "x" + os.urandom(6).hex(), "canary-" + os.urandom(16).hex()
    # A control would fail a Harbor task's whole script.
    oracle = (
        draft.oracle if draft.kind == "harbor" else with_controls(draft.oracle, draft.base, token, canary)
    )

    def run(tree: Snapshot, oracle: Snapshot, name: str, repeat: int) -> Run:
        tree = laid_over(tree, oracle, draft.solved, draft.test)
        done = run_tests(tree, draft.test, runner.settings.timeout, environment, runner, f"{token} {repeat}")
        if done.record.ended != "completed":
            raise UnitRefusedError(
                UNIT_UNPROVEN, f"The tests did not finish on the {name}. {done.record.reason}"
            )
        if name == "reference" and not done.named("passed") - {REWARD}:
            message = f"No named test passed on the reference. The run ended: {last_words(done.record)}"
            fix = "Have --prepare install what the tests need, and --test write JUnit XML to $BURDEN_JUNIT."
            if "unittest" in draft.test and not done.results:
                message = "The tests wrote no JUnit XML, which `unittest` cannot write."
                fix = "Leave out --test, and have --prepare install pytest, which runs unittest's tests too."
            raise UnitRefusedError(UNIT_UNPROVEN, message, fix)
        return done

    def passes(one: Run) -> int:
        return sum(token not in name for name in one.named("passed"))

    # pytest is told not to stop at a failure. Other runners may, or may not build with the controls.
    may_stop = not all(map(PYTHON_TEST.search, oracle.changed_from(draft.oracle).paths))
    plain = run(draft.solved, draft.oracle, "reference", 0) if may_stop else None
    name = "reference with its controls" if plain else "reference"
    controlled = solved = [run(draft.solved, oracle, name, repeat) for repeat in range(_REPEATS)]
    planted = {name for one in controlled for name in one.results if token in name}
    controls = planted & _always(controlled, "failed")
    is_passed = any(f"test_{token}" in name for one in controlled for name in one.named("passed"))
    # Once Vitest has stopped at a failure, it reports the rest of that file as passed.
    if is_passed and not (plain and controls):
        raise UnitRefusedError(UNIT_UNPROVEN, "The test command reports a pass for a test that cannot pass.")
    judged_with, is_apart = oracle, False
    if plain and (is_passed or not controls or min(map(passes, controlled)) < passes(plain)):
        solved = [plain, *(run(draft.solved, draft.oracle, "reference", n) for n in range(1, _REPEATS))]
        # Which of them a runner reaches before it stops can differ from run to run.
        controls = planted & set.union(*(one.named("failed") for one in controlled))
        controls -= set.union(*(one.named("passed") for one in controlled))
        judged_with, is_apart = draft.oracle, bool(controls)
        oracle = oracle if is_apart else draft.oracle
    based = [run(draft.base, judged_with, "base", repeat) for repeat in range(_REPEATS)]
    passing = _always(solved, "passed") - planted
    # A test that is missing on the base has failed there: its file did not load.
    fixed = {name for name in passing if all(one.results.get(name, "failed") == "failed" for one in based)}
    kept = passing & _always(based, "passed")
    unmet = {name for one in solved for name in one.named("failed")} - planted
    _refuse_unproven(fixed, unmet, solved[0], based[0])
    unstable = {name for name in passing - fixed - kept if any(name in one.named("passed") for one in based)}
    hidden = UnitFile(
        1,
        draft.kind,
        draft.source,
        draft.change,
        command,
        draft.test,
        max(_LEAST_TIMEOUT, math.ceil(_SLOWER * max(one.record.seconds for one in solved))),
        sorted(fixed),
        sorted(kept),
        sorted(controls),
        sorted(draft.base.paths - draft.solved.paths),
        checks,
        canary,
        is_apart,
    )
    warnings = [] if controls else [UNIT_UNCONTROLLED.finding("No control test could be planted.")]
    if left_out := unmet | unstable:
        warnings.append(
            UNIT_TESTS_LEFT_OUT.finding(f"Flaky, or failing on the reference: {some_of(sorted(left_out))}.")
        )
    given = reference.paths & oracle.paths
    if settings := {path for path in given if not is_test(path) and not path.endswith("conftest.py")}:
        warnings.append(UNIT_SETTINGS_GIVEN.finding(f"The fix also changes {some_of(sorted(settings))}."))
    return Proven(hidden, oracle, reference, warnings)


def _refuse_copies(environment: Environment, paths: set[str], runner: Runner) -> None:
    if copies := copies_in(environment, paths, runner):
        message = (
            f"The environment holds a copy of {copies[0]}. "
            "The project's own code must be imported from the lane's tree."
        )
        raise UnitRefusedError(UNIT_CODE_INSTALLED, message)


def _refuse_unproven(fixed: set[str], unmet: set[str], solved: Run, based: Run) -> None:
    if REWARD in unmet:
        raise UnitRefusedError(UNIT_UNPROVEN, f"Its solution earns no reward: {last_words(solved.record)}")
    if fixed - {REWARD} and (based.results or based.record.exit_code):
        return
    message = "No test fails on the base and passes on the reference."
    if unmet:
        message += (
            f" On the reference these fail: {some_of(sorted(unmet))}. The project's own code must be "
            "imported from the tree, never from a copy in the environment."
        )
    raise UnitRefusedError(UNIT_UNPROVEN, message)


def _always(runs: list[Run], result: Result) -> set[str]:
    return set.intersection(*(run.named(result) for run in runs))
