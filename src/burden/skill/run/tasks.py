"""The evidence for the artifact layer."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile

import msgspec
from msgspec.structs import replace

from burden.capture.model_judge import material_of
from burden.capture.runner import Result
from burden.capture.trial import Agent, Blob, Record, Trial
from burden.capture.trial_files import Workspace
from burden.core.graders.base import Assertion, UnknownError
from burden.core.model_judge.model import Material
from burden.core.report import count
from burden.skill.evidence.gaps import untested
from burden.skill.evidence.model import DECISION_RULE, Artifacts, Contract, Gap, Task, TaskContract, TaskRun
from burden.skill.graders import grade
from burden.skill.graders.rubric import asks_to_load, needs_the_skill
from burden.skill.invocation import without_call
from burden.skill.layers.artifact import score
from burden.skill.layers.rubric import judged_sentences
from burden.skill.layers.verdict import excerpt
from burden.skill.run.agent_trials import AgentTrials, GapError, Provenance, incomplete
from burden.skill.run.commands import FinishedRun, connections_of
from burden.skill.run.judging import Judging, Question, add_votes, questions, with_judge
from burden.skill.run.probes import why_blocked
from burden.skill.run.tested_skill import Blocked, TestedSkill
from burden.skill.suite import model as suite

_TWIN_STRIDE = 100_000
"""More runs than any one task gets."""


def task_trials(harness: AgentTrials, agent: Agent, task: suite.Task) -> list[Trial]:
    """Every run with the skill, and then every run without."""
    baseline = harness.baseline(agent, task, 0)
    installed = harness.with_skill(baseline)
    arms = (replace(installed, activate=None) if task.activate is False else installed, baseline)
    # Tasks that ask the same would share stored runs, and a test would count each run many times.
    twins = sum(
        _prompt(harness, other) == _prompt(harness, task) and harness.baseline(agent, other, 0) == baseline
        for other in takewhile(lambda other: other.id != task.id, harness.suite.tasks)
    )
    start = twins * _TWIN_STRIDE
    return [replace(arm, repeat=start + run) for arm in arms for run in range(harness.triggers.runs)]


def artifact_evidence(harness: AgentTrials, judging: Judging) -> Artifacts:
    if not harness.agents or not harness.suite.tasks:
        return with_judge(_from_fixtures(harness, judging), judging)
    provenance = Provenance()
    results = [_run_tasks(harness, agent, provenance, judging) for agent in harness.agents]
    tasks = [task for result in results if isinstance(result, list) for task in result]
    gaps = [result for result in results if isinstance(result, Gap)]
    file = replace(_file(harness.tested, tasks, gaps), provenance=provenance.as_json())
    if not harness.is_stand_in:
        planned, rate = harness.stopping_rule
        file = replace(file, decision_rule=DECISION_RULE, planned_runs=planned, minimum_repeat_rate=rate)
    if tasks and harness.has_real_model:
        file = replace(file, artifact_mode="captured-artifacts")
    return with_judge(file, judging)


def planned_questions(harness: AgentTrials) -> Iterator[Question | None]:
    """For a judge. None stands for one about a run that is still to be made."""
    for task in (task for task in harness.suite.tasks if task.expect.rubric):
        if not harness.agents and task.fixture:
            arms = [
                [_stand_in(task, task.fixture.with_skill, True)],
                [_stand_in(task, task.fixture.baseline)],
            ]
            yield from questions(task_of(harness, task, *arms))
        for agent in harness.agents:
            runs, unmade = [], []
            for trial in task_trials(harness, agent, task):
                if harness.runner.is_on_record(trial):
                    record = harness.runner.get_or_run(trial).record
                    runs.append(_with_material(harness, task, trial, record, TaskRun("", [])))
                else:
                    runs.append(TaskRun("", []))
                    unmade.append(harness.name not in trial.skills)
            planned = task_of(harness, task, runs[: len(runs) // 2], runs[len(runs) // 2 :])
            yield from questions(planned, _prompt(harness, task))
            yield from (None for arm in unmade for _ in judged_sentences(planned, is_baseline=arm))


def _run_tasks(
    harness: AgentTrials, agent: Agent, provenance: Provenance, judging: Judging
) -> list[Task] | Gap:
    tasks, planned = harness.suite.tasks, []
    for task in tasks:
        try:
            planned.append(task_trials(harness, agent, task))
        except Blocked as reason:
            return reason.gap("artifact", task.id)
    if gap := why_blocked(harness, agent, [trial for trials in planned for trial in trials], "artifact"):
        return gap
    done = [
        replace(task_of(harness, task, [], []), id=harness.labelled(task.id, agent), observed_on=agent.host)
        for task in tasks
    ]
    done = [replace(task, twin=trials[0].repeat > 0) for task, trials in zip(done, planned, strict=True)]

    def run(wanted: Mapping[int, range]) -> dict[int, list[bool]]:
        """The baseline has its planned runs, and no more."""
        batch: list[tuple[suite.Task, Trial, list[TaskRun]]] = []
        for index, repeats in wanted.items():
            task, first, last = tasks[index], planned[index][0], planned[index][-1]
            numbers = [first.repeat + one for one in repeats]
            batch += [(task, replace(first, repeat=one), done[index].with_skill) for one in numbers]
            if not repeats.start:
                batch += [(task, replace(last, repeat=one), done[index].baseline) for one in numbers]
        more = "more " * any(repeats.start for repeats in wanted.values())
        timed = [(trial, task.timeout) for task, trial, _ in batch]
        results = list(harness.run(timed, f"{more}task trials on {agent.host}"))
        for result in results:
            provenance.add(agent, result)
        if reasons := [result.record.reason for result in results if result.record.ended != "completed"]:
            raise GapError(incomplete(agent, reasons, len(batch), "artifact"))
        for (task, trial, arm), result in zip(batch, results, strict=True):
            try:
                arm.append(graded_run(harness, task, trial, result))
            except Blocked as reason:
                raise GapError(reason.gap("artifact", task.id)) from None
        add_votes([done[index] for index in wanted], harness.runner, judging)
        # Scored as the judge will score them, which checks that the rule was kept.
        return {index: score(done[index], "").with_skill.outcomes[wanted[index].start :] for index in wanted}

    try:
        harness.stopping_rule.drive(len(tasks), run)
    except GapError as error:
        return error.gap
    return done


def task_of(
    harness: AgentTrials, task: suite.Task, with_skill: list[TaskRun], baseline: list[TaskRun]
) -> Task:
    made = Task(task.id, contract_of(task), with_skill, baseline)
    if not task.expect.rubric:
        return made
    had = {posixpath.basename(path) for path in harness.commands.start(task).paths}
    withheld = [path for path in harness.tested.installed.files if posixpath.basename(path) not in had]
    asked, name = " ".join([task.prompt, *task.turns, task.output or ""]), harness.name
    on_loading = {
        one: wanted for one in task.expect.rubric if (wanted := asks_to_load(one, name)) is not None
    }
    excused = [
        one for one in task.expect.rubric if one in on_loading or needs_the_skill(one, asked, name, withheld)
    ]
    return replace(made, skill=name, excused=excused, on_loading=on_loading)


def _prompt(harness: AgentTrials, task: suite.Task) -> str:
    return "\n\n".join([without_call(task.prompt, harness.name) or harness.name, *task.turns])


def _with_material(
    harness: AgentTrials, task: suite.Task, trial: Trial, record: Record, run: TaskRun
) -> TaskRun:
    if not task.expect.rubric:
        return run
    # One prompt for both arms, and for the controls.
    material = replace(material_of(harness.runner, trial, record), prompt=_prompt(harness, task))
    loaded = harness.was_loaded(record) if harness.name in trial.skills else None
    return replace(run, material=material, loaded=loaded)


def graded_run(harness: AgentTrials, task: suite.Task, trial: Trial, result: Result) -> TaskRun:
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
    assertions += grade(task.expect, run)
    graded = TaskRun(run.output, assertions, result.transcript, connections_of(record))
    return _with_material(harness, task, trial, record, graded)


def contract_of(task: suite.Task) -> TaskContract:
    return msgspec.convert(msgspec.to_builtins(task.expect), TaskContract)


def _from_fixtures(harness: AgentTrials, judging: Judging) -> Artifacts:
    tasks, gaps = [], []
    for task in harness.suite.tasks:
        if task.fixture is None:
            fix = "Pass --host, or add `fixture: {baseline: ..., withSkill: ...}` to the task to rehearse."
            gaps.append(untested("artifact", f"There is no model to do the task `{task.id}`.", fix))
            continue
        try:
            with_skill = _fixture_run(harness, task, task.fixture.with_skill, True)
            baseline = _fixture_run(harness, task, task.fixture.baseline)
        except Blocked as reason:
            gaps.append(reason.gap("artifact", task.id))
        else:
            tasks.append(task_of(harness, task, [with_skill], [baseline]))
    add_votes(tasks, harness.runner, judging)
    return _file(harness.tested, tasks, gaps)


def _file(tested: TestedSkill, tasks: list[Task], gaps: list[Gap]) -> Artifacts:
    """The pair at the top is the one that shows the gain best, for readers that do not know `tasks`."""
    gaps = gaps + suite_gaps(tested.loaded.suite.tasks)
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


def suite_gaps(tasks: list[suite.Task]) -> list[Gap]:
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


def _fixture_run(harness: AgentTrials, task: suite.Task, output: str, loaded: bool | None = None) -> TaskRun:
    left = Workspace({task.output: Blob(output.encode())} if task.output else {})
    run = _FixtureRun(
        harness.commands, harness.commands.start(task).overlaid(left), task.output or "", output.encode()
    )
    return replace(_stand_in(task, output, loaded), assertions=grade(task.expect, run))


def _stand_in(task: suite.Task, output: str, loaded: bool | None = None) -> TaskRun:
    if not task.expect.rubric:
        return TaskRun(output, [])
    material = (
        Material(task.prompt, "", {task.output: output}) if task.output else Material(task.prompt, output)
    )
    return TaskRun(output, [], material=material, loaded=loaded)
