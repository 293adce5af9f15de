"""What a rubric's sentences are decided from: each run's material, a judge's votes, and people's labels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from burden.capture.model_judge import ModelJudge
from burden.capture.runner import Runner
from burden.capture.trial import Agent
from burden.core.findings import Finding, Rule
from burden.core.model_judge.calibration import Calibration
from burden.core.model_judge.labels import LabelKey, index_labels
from burden.core.model_judge.model import Labels, Material, Vote
from burden.core.model_judge.prompt import PROMPT_DIGEST, controls
from burden.core.report import count
from burden.skill.evidence.model import Artifacts, Control, RunLabel, Task, TaskRun
from burden.skill.layers.rubric import judged_sentences, shown_for, trusts_judge
from burden.skill.layers.verdict import excerpt

LABELS_UNMATCHED = Rule(
    "LABELS-UNMATCHED",
    "A label holds only for the same sentence on the very same run, and these fit none.",
    "If a sentence, a task or the skill has changed since, label the new runs with `burden skill review`.",
    "warning",
)

Question = tuple[Material, str]


class Judging(NamedTuple):
    """What the command line gave."""

    agent: Agent | None = None
    labels: Mapping[str, Labels] = {}
    """By the file's path."""
    calibration: Calibration | None = None

    @property
    def asked_for(self) -> dict[str, str] | None:
        """An endpoint may answer under another name, so held evidence is compared by this."""
        return {"host": self.agent.host, "model": self.agent.endpoint.model or ""} if self.agent else None


def add_votes(tasks: list[Task], runner: Runner, judging: Judging) -> None:
    """Fills in the labels and votes that runs lack. A judge that fails a task's controls is asked no more."""
    for run, label in _labels_on(tasks, judging):
        run.labels.append(label)
    if not judging.agent or not (asked := [task for task in tasks if judged_sentences(task)]):
        return
    judge = ModelJudge(runner, judging.agent)
    new = [task for task in asked if not task.controls]
    for task in new:
        task.controls = [Control(material, []) for material in controls(_prompt(task))]
    _ask(judge, new, [one for task in new for one in _on_controls(task)], "controls for the judge")
    trusted = list(filter(trusts_judge, asked))
    unvoted = [(question, votes) for task in trusted for question, votes in _on_runs(task) if not votes]
    _ask(judge, asked, unvoted, "votes")


def questions(task: Task, prompt: str = "") -> list[Question]:
    """All that a judge would be asked of the task's runs, and of its controls."""
    on_controls = [
        (material, one) for material in controls(prompt or _prompt(task)) for one in judged_sentences(task)
    ]
    return on_controls + [question for question, _ in _on_runs(task)]


def _prompt(task: Task) -> str:
    return next((run.material.prompt for run in task.with_skill if run.material), "")


def _on_controls(task: Task) -> Iterator[tuple[Question, list[Vote]]]:
    for control in task.controls:
        yield from (((control.material, sentence), control.votes) for sentence in judged_sentences(task))


def _on_runs(task: Task) -> Iterator[tuple[Question, list[Vote]]]:
    for runs, is_baseline in ((task.with_skill, False), (task.baseline, True)):
        for run in runs:
            for sentence in judged_sentences(task, is_baseline=is_baseline):
                if material := shown_for(task, run, sentence):
                    yield (material, sentence), run.votes


def _ask(
    judge: ModelJudge, tasks: Sequence[Task], wanted: Sequence[tuple[Question, list[Vote]]], label: str
) -> None:
    """Each question comes with the list that its vote goes in."""
    if not (pairs := [question for question, _ in wanted]):
        return
    if reason := judge.why_not_ready_for(pairs):
        votes = [Vote(sentence, fault=reason) for _, sentence in pairs]
    else:
        votes = judge.ask(pairs, label)
    for (_, place), vote in zip(wanted, votes, strict=True):
        place.append(vote)
    for task in tasks:
        task.judge = judge.id


def _keys(tasks: Iterable[Task]) -> Iterator[tuple[TaskRun, LabelKey]]:
    for task in tasks:
        for run in (*task.with_skill, *task.baseline):
            if run.material:
                digest = run.material.digest
                yield from ((run, (digest, sentence)) for sentence in task.contract.rubric)


def _labels_on(tasks: Iterable[Task], judging: Judging) -> Iterator[tuple[TaskRun, RunLabel]]:
    """Those that the runs do not hold yet."""
    files = [(labels.labeller, index_labels(labels)) for labels in judging.labels.values()]
    for run, key in _keys(tasks) if files else ():
        for labeller, index in files:
            if found := index.get(key):
                label = RunLabel(found.sentence, found.answer, labeller, found.note)
                if label not in run.labels:
                    yield run, label


def unmatched_labels(files: Iterable[Artifacts], judging: Judging) -> Iterator[Finding]:
    known = {key for file in files if judging.labels for _, key in _keys(file.tasks or ())}
    for path, labels in judging.labels.items():
        index = index_labels(labels)
        if left := [sentence for digest, sentence in index if (digest, sentence) not in known]:
            message = (
                f'{len(left):,} of {count(len(index), "label")} fit no run, such as "{excerpt(left[0])}".'
            )
            yield LABELS_UNMATCHED.finding(message, path)


def judged_otherwise(stored: Artifacts, provenance: Mapping[str, Any], judging: Judging) -> Iterator[str]:
    """Why held evidence does not answer these flags. With none, it stands as it was judged."""
    tasks = [task for task in stored.tasks or () if judged_sentences(task)]
    if judging.agent and tasks:
        if provenance.get("judge") != judging.asked_for:
            yield "it was not judged by this judge."
        if any(task.judge and task.judge.prompt_digest != PROMPT_DIGEST for task in tasks):
            yield "the judge's prompt has changed since."
        if judging.calibration not in (None, stored.judge_calibration):
            yield "it lacks this calibration."
    if any(_labels_on(tasks, judging)):
        yield "it lacks some of these labels."


def with_judge(file: Artifacts, judging: Judging) -> Artifacts:
    judges = {task.judge for task in file.tasks or () if task.judge}
    if not judges:
        return file
    return replace(
        file,
        provenance=file.provenance and file.provenance | {"judge": judging.asked_for},
        judge_calibration=judging.calibration,
        artifact_mode="fixture" if any(judge.is_fixture for judge in judges) else file.artifact_mode,
    )
