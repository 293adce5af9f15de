"""The evidence for the artifact layer."""

from collections.abc import Iterable
from itertools import islice

import msgspec
from msgspec.structs import replace

from burden.capture.runner import Result
from burden.capture.trial import Agent, Blob, Trial
from burden.capture.trial_files import Workspace
from burden.core.report import count
from burden.skill.evidence.gaps import untested
from burden.skill.evidence.model import Artifacts, Contract, Gap, Task, TaskContract, TaskRun
from burden.skill.graders import grade
from burden.skill.graders.base import Assertion, UnknownError
from burden.skill.layers.artifact import score
from burden.skill.layers.verdict import excerpt
from burden.skill.run.agent_trials import AgentTrials, Provenance, incomplete
from burden.skill.run.commands import FinishedRun, connections_of
from burden.skill.run.probes import why_blocked
from burden.skill.run.tested_skill import Blocked, TestedSkill
from burden.skill.suite import model as suite


def task_trials(harness: AgentTrials, agent: Agent, task: suite.Task) -> list[Trial]:
    """Every run with the skill, and then every run without."""
    baseline = harness.baseline(agent, task, 0)
    installed = harness.with_skill(baseline)
    arms = (replace(installed, activate=None) if task.activate is False else installed, baseline)
    return [replace(arm, repeat=run) for arm in arms for run in range(harness.triggers.runs)]


def artifact_evidence(harness: AgentTrials) -> Artifacts:
    if not harness.agents or not harness.suite.tasks:
        return _from_fixtures(harness)
    provenance = Provenance()
    results = [_run_tasks(harness, agent, provenance) for agent in harness.agents]
    tasks = [task for result in results if isinstance(result, list) for task in result]
    gaps = [result for result in results if isinstance(result, Gap)]
    file = replace(_file(harness.tested, tasks, gaps), provenance=provenance.as_json())
    return replace(file, artifact_mode="captured-artifacts") if tasks and harness.has_real_model else file


def _run_tasks(harness: AgentTrials, agent: Agent, provenance: Provenance) -> list[Task] | Gap:
    tasks, runs = harness.suite.tasks, harness.triggers.runs
    planned = []
    for task in tasks:
        try:
            planned += [(trial, task.timeout) for trial in task_trials(harness, agent, task)]
        except Blocked as reason:
            return reason.gap("artifact", task.id)
    trials = [trial for trial, _ in planned]
    if gap := why_blocked(harness, agent, trials, "artifact"):
        return gap
    results = list(harness.run(planned, f"task trials on {agent.host}"))
    for result in results:
        provenance.add(agent, result)
    if reasons := [result.record.reason for result in results if result.record.ended != "completed"]:
        return incomplete(agent, reasons, len(trials), "artifact")
    done, remaining = [], zip(trials, results, strict=True)
    for task in tasks:
        try:
            graded = [_task_run(harness, task, *pair) for pair in islice(remaining, 2 * runs)]
        except Blocked as reason:
            return reason.gap("artifact", task.id)
        done.append(
            Task(
                harness.labelled(task.id, agent), contract_of(task), graded[:runs], graded[runs:], agent.host
            )
        )
    return done


def _task_run(harness: AgentTrials, task: suite.Task, trial: Trial, result: Result) -> TaskRun:
    record = result.record
    workspace, output, assertions = Workspace.left_by(trial, record), record.output.encode(), []
    if task.output:
        blob = workspace.files.get(workspace.resolve(task.output) or "")
        output = blob.data if blob else b""
        assertions.append(Assertion(f"leaves {task.output}", blob is not None))
    if trial.activate:
        assertions.append(Assertion("the agent loads the skill", harness.was_loaded(record)))
    run = FinishedRun(harness.commands, workspace, task.output or "The answer", output, (trial, record))
    if not task.output and not output.strip():
        run.unreadable = UnknownError("Its last reply was empty, which may be the endpoint's fault.")
    return TaskRun(
        run.output, assertions + grade(task.expect, run), result.transcript, connections_of(record)
    )


def contract_of(task: suite.Task) -> TaskContract:
    return msgspec.convert(msgspec.to_builtins(task.expect), TaskContract)


def _from_fixtures(harness: AgentTrials) -> Artifacts:
    tasks, gaps = [], []
    for task in harness.suite.tasks:
        if task.fixture is None:
            fix = "Pass --host, or add `fixture: {baseline: ..., withSkill: ...}` to the task to rehearse."
            gaps.append(untested("artifact", f"There is no model to do the task `{task.id}`.", fix))
            continue
        try:
            with_skill = _fixture_run(harness, task, task.fixture.with_skill)
            baseline = _fixture_run(harness, task, task.fixture.baseline)
        except Blocked as reason:
            gaps.append(reason.gap("artifact", task.id))
        else:
            tasks.append(Task(task.id, contract_of(task), [with_skill], [baseline]))
    return _file(harness.tested, tasks, gaps)


def _file(tested: TestedSkill, tasks: list[Task], gaps: list[Gap]) -> Artifacts:
    """The pair at the top is the one that shows the gain best, for readers that do not know `tasks`."""
    gaps = gaps + _suite_gaps(tested.loaded.suite.tasks)
    if not tasks:
        return Artifacts(Contract(), "", "", tasks=[], gaps=gaps)
    best = max((score(task, "") for task in tasks), key=lambda one: one.with_skill.rate - one.baseline.rate)
    task, with_skill, baseline = best.task, best.with_skill.failures, best.baseline.failures
    return Artifacts(
        Contract(
            task.contract.required_headings, task.contract.required_terms, task.contract.forbidden_terms
        ),
        baseline=task.baseline[baseline.index(max(baseline, key=len))].output,
        with_skill=task.with_skill[with_skill.index(min(with_skill, key=len))].output,
        tasks=tasks,
        gaps=gaps,
    )


def _suite_gaps(tasks: list[suite.Task]) -> list[Gap]:
    if not tasks:
        return [
            untested("artifact", "The suite has no task.", "Add one under `tasks:` in evals/burden.yaml.")
        ]
    unused = "Every task has `activate: false`, so none shows the skill at work."
    gaps = [untested("artifact", unused, "Add a task that needs the skill.")]
    return gaps * all(task.activate is False for task in tasks) + [
        untested(
            "artifact",
            f"The task `{task.id}` has {count(len(task.unchecked), 'expectation')} that nothing checks, "
            f'such as "{excerpt(task.unchecked[0])}".',
            "Turn each into an assertion under `expect`, and take it out of `unchecked`.",
        )
        for task in tasks
        if task.unchecked
    ]


class _FixtureRun(FinishedRun):
    """A fixture stands in for the output, and for nothing else that an agent leaves."""

    def paths(self, pattern: str) -> Iterable[str]:
        if pattern != self.name:
            raise UnknownError("A fixture holds only the task's `output`. Pass --host.")
        return [pattern]

    def _text_of(self, name: str, data: bytes) -> str:
        return data.decode()


def _fixture_run(harness: AgentTrials, task: suite.Task, output: str) -> TaskRun:
    left = Workspace({task.output: Blob(output.encode())} if task.output else {})
    run = _FixtureRun(
        harness.commands, harness.commands.start(task).overlaid(left), task.output or "", output.encode()
    )
    return TaskRun(output, grade(task.expect, run))
