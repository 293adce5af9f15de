"""Artifact: under the same assertions, does the skill's output pass where the baseline's does not?"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from burden.core.findings import Finding, Rule, json_pointer
from burden.core.report import count
from burden.core.status import Status, worst
from burden.skill.evidence.model import Artifacts, Task, TaskContract, TaskRun
from burden.skill.graders import asserts_anything, regrade
from burden.skill.graders.base import Assertion
from burden.skill.layers.verdict import THRESHOLD_WEAK, Verdict, on_host, status_of, with_causes, with_gaps
from burden.skill.layout import ARTIFACTS
from burden.skill.policy import Policy

ARTIFACT_FAILED = Rule(
    "ARTIFACT-FAILED",
    "With the skill, the output does not meet the task's assertions, or the task has none.",
    "Make the skill's instructions ask for what the assertions look for.",
)
ARTIFACT_NO_GAIN = Rule(
    "ARTIFACT-NO-GAIN",
    "The agent does as well or better without the skill, so nothing shows that the skill helps.",
    "Add a task, or an assertion, that needs what only the skill knows.",
)
ASSERTION_UNKNOWN = Rule(
    "ASSERTION-UNKNOWN",
    "An assertion could not be decided. That is neither a pass with the skill, nor a failure without it.",
    "Assert on what the run can show: a `command` for a file that is not text, or the files for an action.",
)


class Arm(NamedTuple):
    failures: list[list[str]]
    """The assertions that each run failed."""
    unmet: Sequence[Assertion] = ()
    """Of all runs, with their causes."""
    undecided: Sequence[Assertion] = ()
    """Of the runs that failed nothing else."""

    @property
    def passes(self) -> int:
        return self.failures.count([])

    @property
    def rate(self) -> float:
        return self.passes / len(self.failures)

    def __str__(self) -> str:
        return f"{self.passes} of {count(len(self.failures), 'run')}"


class Scored(NamedTuple):
    task: Task
    pointer: str
    with_skill: Arm
    baseline: Arm

    @property
    def name(self) -> str:
        return f"Task `{self.task.id}`" if self.pointer else "The output"


def judge_artifact(artifacts: Artifacts, minimum_rate: float, policy: Policy) -> Verdict:
    """An undecided run counts against the skill. It fails only if it would with all of them in its favour."""

    def faults(scored: list[Scored]) -> list[Finding]:
        findings = [finding for one in scored for finding in _failed(one, minimum_rate)]
        if artifacts.tasks and artifacts.artifact_mode == "captured-artifacts":
            findings += [finding for one in scored for finding in _too_few_runs(one, policy)]
        # The missing task may be the very one that shows the gain.
        return findings + list(_no_gain(scored, complete=not artifacts.gaps))

    scored = score_all(artifacts)
    findings = faults(scored)
    status = status_of(findings, exercised=bool(scored))
    if undecided := [each for one in scored for each in (*one.with_skill.undecided, *one.baseline.undecided)]:
        if findings and not (findings := faults(score_all(artifacts, hopeful=True))):
            status = worst(Status(one.unknown or Status.NOT_TESTED) for one in undecided)
        decides = status not in (Status.PASS, Status.FAIL)
        findings += [finding for one in scored for finding in _undecided(one, decides=decides)]
    summary = ""
    if scored:
        with_skill = Arm([run for one in scored for run in one.with_skill.failures])
        baseline = Arm([run for one in scored for run in one.baseline.failures])
        summary = f"passes {with_skill} with the skill, {baseline.passes} without"
    data = {"artifacts": [_row(one) for one in scored]}
    verdict = Verdict(status, findings, summary, data)
    return with_gaps(verdict, "artifact", artifacts, ARTIFACTS)


def score_all(artifacts: Artifacts, *, hopeful: bool = False) -> list[Scored]:
    if artifacts.tasks is None:
        return [score(_only_task(artifacts), "")]
    tasks = enumerate(artifacts.tasks)
    return [score(task, json_pointer("tasks", index), hopeful=hopeful) for index, task in tasks]


def score(task: Task, pointer: str, *, hopeful: bool = False) -> Scored:
    with_skill = _arm(task.contract, task.with_skill, unknown_fails=not hopeful)
    return Scored(task, pointer, with_skill, _arm(task.contract, task.baseline, unknown_fails=hopeful))


def _arm(contract: TaskContract, runs: list[TaskRun], *, unknown_fails: bool) -> Arm:
    failures, all_unmet, all_undecided = [], [], []
    for run in runs:
        assertions = list(regrade(contract, run.output, run.assertions))
        unmet = [one for one in assertions if not one.passed and not one.unknown]
        undecided = [] if unmet else [one for one in assertions if one.unknown]
        failures.append(list(dict.fromkeys(one.name for one in unmet + (undecided if unknown_fails else []))))
        all_unmet += unmet
        all_undecided += undecided
    return Arm(failures, all_unmet, all_undecided)


def _only_task(artifacts: Artifacts) -> Task:
    contract = artifacts.contract
    return Task(
        "artifact",
        TaskContract(contract.required_headings, contract.required_terms, contract.forbidden_terms),
        with_skill=[TaskRun(artifacts.with_skill, [])],
        baseline=[TaskRun(artifacts.baseline, [])],
    )


def _failed(scored: Scored, minimum_rate: float) -> Iterator[Finding]:
    if not asserts_anything(scored.task.contract):
        message = f"{scored.name} has no assertion, so any output would do."
        fix = "Add `requiredHeadings`, `requiredTerms` or another assertion to the task's `expect`."
        yield ARTIFACT_FAILED.finding(message, ARTIFACTS, pointer=scored.pointer + "/contract", fix=fix)
    elif scored.with_skill.rate < minimum_rate or not scored.with_skill.passes:
        unmet = with_causes(scored.with_skill.unmet)
        message = f"{scored.name} passes {scored.with_skill} with the skill. Not met: {unmet}."
        yield ARTIFACT_FAILED.finding(message, ARTIFACTS, pointer=scored.pointer + "/withSkill")


def _undecided(scored: Scored, *, decides: bool) -> Iterator[Finding]:
    for side, key, arm in (
        ("with", "withSkill", scored.with_skill),
        ("without", "baseline", scored.baseline),
    ):
        if arm.undecided:
            message = f"{scored.name}, {side} the skill, is not known to meet: {with_causes(arm.undecided)}."
            finding = ASSERTION_UNKNOWN.finding(message, ARTIFACTS, pointer=f"{scored.pointer}/{key}")
            yield finding if decides else finding._replace(severity="warning")


def _too_few_runs(scored: Scored, policy: Policy) -> Iterator[Finding]:
    runs = min(len(scored.task.with_skill), len(scored.task.baseline))
    if runs < policy.minimum_runs:
        message = f"{scored.name} has {count(runs, 'run')} in an arm, and the floor is {policy.minimum_runs}."
        yield THRESHOLD_WEAK.finding(message, ARTIFACTS, pointer=scored.pointer)


def _no_gain(scored: list[Scored], *, complete: bool) -> Iterator[Finding]:
    for host in dict.fromkeys(one.task.observed_on for one in scored):
        group = [one for one in scored if one.task.observed_on == host]
        harmed = [one for one in group if one.baseline.rate > one.with_skill.rate]
        for one in harmed:
            message = (
                f"{one.name} passes {one.baseline} without the skill, and only {one.with_skill} with it."
            )
            fix = "Compare the two outputs, and remove the instruction that misleads the agent."
            yield ARTIFACT_NO_GAIN.finding(message, ARTIFACTS, pointer=one.pointer + "/baseline", fix=fix)
        helped = any(one.with_skill.rate > one.baseline.rate for one in group)
        # With no pass in either arm, ARTIFACT-FAILED has said all that there is to say.
        if complete and not harmed and not helped and any(one.baseline.passes for one in group):
            message = f"Without the skill the agent does just as well{on_host(host)}."
            yield ARTIFACT_NO_GAIN.finding(message, ARTIFACTS, pointer=group[0].pointer + "/baseline")


def _row(scored: Scored) -> dict[str, Any]:
    def arm(result: Arm, runs: list[TaskRun]) -> dict[str, Any]:
        pairs = zip(runs, result.failures, strict=True)
        return {
            "passRate": result.rate,
            "runs": [{"output": run.output, "failed": failed} for run, failed in pairs],
        }

    return {
        "id": scored.task.id,
        "withSkill": arm(scored.with_skill, scored.task.with_skill),
        "baseline": arm(scored.baseline, scored.task.baseline),
    }
