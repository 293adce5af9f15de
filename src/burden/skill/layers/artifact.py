"""Artifact: under the same assertions, does the skill's output pass where the baseline's does not?"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from burden.core.findings import Finding, Rule, json_pointer
from burden.core.report import count
from burden.core.status import Status, worst
from burden.skill.evidence.model import Artifacts, Task, TaskContract, TaskRun
from burden.skill.graders import asserts_anything, regrade
from burden.skill.graders.base import Assertion
from burden.skill.graders.rubric import name_of
from burden.skill.layers import rubric
from burden.skill.layers.verdict import (
    THRESHOLD_WEAK,
    Verdict,
    excerpt,
    on_host,
    status_of,
    with_causes,
    with_gaps,
)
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
    causes: Sequence[str] = ()
    """For each run, what it failed and why."""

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
    gaps = {one.pointer: gap for one in scored if (gap := rubric.rubric_gap(one.task, one.pointer))}
    if undecided := [each for one in scored for each in (*one.with_skill.undecided, *one.baseline.undecided)]:
        if findings and not (findings := faults(score_all(artifacts, hopeful=True))):
            status = worst(Status(one.unknown or Status.NOT_TESTED) for one in undecided)
        decides = status not in (Status.PASS, Status.FAIL)
        for one in scored:
            findings += _undecided(one, decides=decides, has_gap=one.pointer in gaps)
    status = worst([status, *(each for each, _ in gaps.values())])
    deciders = rubric.deciders(artifacts, policy)
    findings = [*(finding for _, finding in gaps.values()), *findings, *rubric.model_labels(deciders)]
    summary = ""
    if scored:
        with_skill = Arm([run for one in scored for run in one.with_skill.failures])
        baseline = Arm([run for one in scored for run in one.baseline.failures])
        summary = f"passes {with_skill} with the skill, {baseline.passes} without"
        if any(one.baseline.undecided for one in scored):
            # The verdict takes those runs for passes, but they are not known to be.
            known = sum(one.baseline.passes for one in score_all(artifacts, hopeful=True))
            summary = f"passes {with_skill} with the skill, {known} to {baseline.passes} without"
    verdict = Verdict(status, findings, summary, {"artifacts": [_row(one) for one in scored]})
    if deciders:
        data = {**verdict.data, "judges": deciders}
        verdict = verdict._replace(data=data, tables=(rubric.deciders_table(deciders),))
    return with_gaps(verdict, "artifact", artifacts, ARTIFACTS)


def score_all(artifacts: Artifacts, *, hopeful: bool = False) -> list[Scored]:
    if artifacts.tasks is None:
        return [score(_only_task(artifacts), "")]
    tasks = enumerate(artifacts.tasks)
    return [score(task, json_pointer("tasks", index), hopeful=hopeful) for index, task in tasks]


def score(task: Task, pointer: str, *, hopeful: bool = False) -> Scored:
    with_skill = _arm(task, is_baseline=False, unknown_fails=not hopeful)
    return Scored(task, pointer, with_skill, _arm(task, is_baseline=True, unknown_fails=hopeful))


def _arm(task: Task, *, is_baseline: bool, unknown_fails: bool) -> Arm:
    failures, all_unmet, all_undecided, causes = [], [], [], []
    trusts_judge = rubric.trusts_judge(task)
    for run in task.baseline if is_baseline else task.with_skill:
        judged = rubric.JudgedRun(task, run, is_baseline=is_baseline, trusts_judge=trusts_judge)
        assertions = list(regrade(task.contract, judged, run.assertions))
        unmet = [one for one in assertions if not one.passed and not one.unknown]
        undecided = [] if unmet else [one for one in assertions if one.unknown]
        failed = unmet + (undecided if unknown_fails else [])
        failures.append(list(dict.fromkeys(one.name for one in failed)))
        causes.append(with_causes(failed))
        all_unmet += unmet
        all_undecided += undecided
    return Arm(failures, all_unmet, all_undecided, causes)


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


def _undecided(scored: Scored, *, decides: bool, has_gap: bool) -> Iterator[Finding]:
    """A gap in the rubric has its own finding."""
    sentences = set(map(name_of, scored.task.contract.rubric))
    for side, key, arm in (
        ("with", "withSkill", scored.with_skill),
        ("without", "baseline", scored.baseline),
    ):
        if undecided := [one for one in arm.undecided if not (has_gap and one.name in sentences)]:
            message = f"{scored.name}, {side} the skill, is not known to meet: {with_causes(undecided)}."
            fix = rubric.CANNOT_TELL_FIX if all(one.name in sentences for one in undecided) else None
            finding = ASSERTION_UNKNOWN.finding(
                message, ARTIFACTS, pointer=f"{scored.pointer}/{key}", fix=fix
            )
            yield finding if decides else finding._replace(severity="warning")


def _too_few_runs(scored: Scored, policy: Policy) -> Iterator[Finding]:
    runs = min(len(scored.task.with_skill), len(scored.task.baseline))
    if runs < policy.minimum_runs:
        message = f"{scored.name} has {count(runs, 'run')} in an arm, and the floor is {policy.minimum_runs}."
        yield THRESHOLD_WEAK.finding(message, ARTIFACTS, pointer=scored.pointer)


def _no_gain(scored: list[Scored], *, complete: bool) -> Iterator[Finding]:
    for host in dict.fromkeys(one.task.observed_on for one in scored):
        group = [one for one in scored if one.task.observed_on == host]
        harmed = [one for one in group if one.baseline.rate > _rate_on_shared_terms(one)]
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
            if excused := [sentence for one in group for sentence in one.task.excused]:
                message += (
                    f' A sentence about the skill itself shows no gain, such as "{excerpt(excused[0])}".'
                )
            yield ARTIFACT_NO_GAIN.finding(message, ARTIFACTS, pointer=group[0].pointer + "/baseline")


def _rate_on_shared_terms(scored: Scored) -> float:
    """With the skill. What the baseline was excused from shows no harm either."""
    excused = set(map(name_of, scored.task.excused))
    return Arm([[name for name in run if name not in excused] for run in scored.with_skill.failures]).rate


def _row(scored: Scored) -> dict[str, Any]:
    def arm(result: Arm, runs: list[TaskRun]) -> dict[str, Any]:
        rows = []
        for run, failed in zip(runs, result.failures, strict=True):
            sentences = rubric.JudgedRun(scored.task, run, is_baseline=result is scored.baseline).as_json()
            rows.append(
                {"output": run.output, "failed": failed} | ({"rubric": sentences} if sentences else {})
            )
        return {"passRate": result.rate, "runs": rows}

    return {
        "id": scored.task.id,
        "withSkill": arm(scored.with_skill, scored.task.with_skill),
        "baseline": arm(scored.baseline, scored.task.baseline),
    }
