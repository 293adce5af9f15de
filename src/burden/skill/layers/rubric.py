"""Who decides each sentence of a rubric, and whether a model judge has earned its vote."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from burden.core.findings import Finding, Rule
from burden.core.graders.base import Run, UnknownError
from burden.core.model_judge.calibration import Standing, measure, standing
from burden.core.model_judge.model import Counted, JudgeId, Material, Vote
from burden.core.model_judge.prompt import DISCLOSED, controls, count, why_controls_failed
from burden.core.model_judge.sentences import forbids
from burden.core.report import Table
from burden.core.report import count as number
from burden.core.status import Status, worst
from burden.skill.evidence.gaps import TRIAL_INCOMPLETE
from burden.skill.evidence.model import Artifacts, Task, TaskRun
from burden.skill.layers.verdict import excerpt
from burden.skill.layout import ARTIFACTS
from burden.skill.policy import Policy

RUBRIC_UNJUDGED = Rule(
    "RUBRIC-UNJUDGED",
    "A sentence that neither a judge nor a person has decided is unknown, and unknown is never a pass.",
    "Run again with --judge-model NAME (and --judge-base-url URL, or --judge-host claude-code). "
    "Or label the runs with `burden skill review`, and pass --labels FILE.",
)
JUDGE_CONTROL_FAILED = Rule(
    "JUDGE-CONTROL-FAILED",
    "The judge did not fail an answer that does no work, so its passes show nothing.",
    "Use a stronger judge. Or label the runs with `burden skill review`, and pass --labels with no judge.",
)
JUDGE_UNCALIBRATED = Rule(
    "JUDGE-UNCALIBRATED",
    "A judge can pass the controls and still pass bad work, so a release needs it measured against people.",
    "Label runs with `burden skill review`. Then run again with --labels FILE if each sentence is labelled, "
    "or else with --calibration FILE, from `burden judge calibrate`.",
)
LABELS_BY_MODEL = Rule(
    "LABELS-BY-MODEL",
    "A model's labels have passed no control, so they are shown and decide nothing.",
    "Have a person label the runs, or make that model the judge with --judge-model.",
    "warning",
)
CANNOT_TELL_FIX = (
    "Word the sentence so that the answer, the files or the actions settle it, or label the runs."
)


class Decision(NamedTuple):
    sentence: str
    by: Literal["judge", "person", "record", "excused", "nobody"]
    counted: Counted
    name: str = ""
    """Of the judge or the people."""


class JudgedRun(Run):
    """A stored run, whose sentences are decided from its labels and votes each time."""

    def __init__(self, task: Task, run: TaskRun, *, is_baseline: bool, trusts_judge: bool = True) -> None:
        super().__init__(run.output)
        self._task, self._run, self._is_baseline, self._trusts_judge = task, run, is_baseline, trusts_judge

    def meets(self, sentence: str) -> tuple[bool, str]:
        _, by, counted, name = self.decide(sentence)
        if by == "judge" and not self._trusts_judge:
            raise UnknownError("The judge did not pass its controls.", "BLOCKED")
        why = f"{name}: {counted.reason or counted.answer}" if name else counted.reason
        if counted.answer == "cannot tell":
            raise UnknownError(why)
        material = self._run.material
        is_empty = material and not (material.answer.strip() or material.files)
        if is_empty and by in ("judge", "person") and self._task.observed_on:
            raise UnknownError("Its last reply was empty, which may be the endpoint's fault.")
        return counted.answer == "met", why

    def decide(self, sentence: str) -> Decision:
        task, run = self._task, self._run
        if self._is_baseline and sentence in task.excused:
            # Else any skill would show a gain, by merely being there.
            return Decision(
                sentence, "excused", Counted("met", "It speaks of the skill, which this arm lacks.")
            )
        if sentence in task.on_loading and run.loaded is not None:
            return Decision(
                sentence,
                "record",
                Counted("met" if run.loaded is task.on_loading[sentence] else "not met", _loading(task, run)),
            )
        if labels := [
            one for one in run.labels if one.sentence == sentence and one.labeller.kind == "person"
        ]:
            names = ", ".join(dict.fromkeys(one.labeller.name for one in labels))
            return Decision(
                sentence, "person", _agreed([Counted(one.answer, one.note) for one in labels]), names
            )
        material = shown_for(task, run, sentence)
        if task.judge and material and (counted := _count(run.votes, sentence, material)):
            return Decision(sentence, "judge", counted, task.judge.model)
        return Decision(sentence, "nobody", Counted("cannot tell", "There is no vote and no label."))

    def as_json(self) -> list[dict[str, Any]]:
        return [
            {
                "sentence": sentence,
                "answer": counted.answer,
                "by": by,
                "name": name,
                "reason": counted.reason,
                "quote": counted.quote,
                "modelLabelled": [
                    {"name": one.labeller.name, "answer": one.answer}
                    for one in self._run.labels
                    if one.sentence == sentence and one.labeller.kind == "model"
                ],
            }
            for sentence, by, counted, name in map(self.decide, self._task.contract.rubric)
        ]


def judged_sentences(task: Task, *, is_baseline: bool = False) -> list[str]:
    settled = task.excused if is_baseline else task.on_loading
    return [sentence for sentence in task.contract.rubric if sentence not in settled]


def shown_for(task: Task, run: TaskRun, sentence: str) -> Material | None:
    """A sentence about the skill is asked of one arm only, so the judge may know what else is hidden."""
    if run.material and run.loaded is not None and sentence in task.excused:
        return replace(run.material, actions=[f"{DISCLOSED} {_loading(task, run)}", *run.material.actions])
    return run.material


def _loading(task: Task, run: TaskRun) -> str:
    if run.loaded:
        return f"The agent loaded the skill {task.skill}, and read its SKILL.md."
    return f"The agent did not load the skill {task.skill}, or read its SKILL.md."


def _count(votes: Sequence[Vote], sentence: str, material: Material) -> Counted | None:
    counted = [count(vote, material) for vote in votes if vote.sentence == sentence and not vote.fault]
    return _agreed(counted) if counted else None


def _agreed(opinions: Sequence[Counted]) -> Counted:
    """The order in which they were given decides nothing."""
    if len({one.answer for one in opinions}) > 1:
        return Counted("cannot tell", "They disagree.")
    return opinions[0]


def _votes(task: Task) -> list[Vote]:
    on_runs = [vote for run in task.with_skill + task.baseline for vote in run.votes]
    return [vote for control in task.controls for vote in control.votes] + on_runs


def _decisions(task: Task) -> Iterator[Decision]:
    for runs, is_baseline in ((task.with_skill, False), (task.baseline, True)):
        for run in runs:
            yield from map(JudgedRun(task, run, is_baseline=is_baseline).decide, task.contract.rubric)


def rubric_gap(task: Task, pointer: str) -> tuple[Status, Finding] | None:
    """Why the task's rubric has not been tried, if it has not."""
    if not task.contract.rubric:
        return None
    deciders = Counter(one.by for one in _decisions(task))
    faults = [vote.fault for vote in _votes(task) if vote.fault]
    control = task.judge and _control_fault(task, task.judge, pointer + "/controls")
    if faults and (control or deciders["nobody"]):
        message = (
            f"On task `{task.id}`, the judge did not answer {number(len(faults), 'question')}. {faults[0]}"
        )
        return Status.BLOCKED, TRIAL_INCOMPLETE.finding(message, ARTIFACTS, pointer=pointer)
    if control:
        return Status.BLOCKED, control
    if deciders["nobody"]:
        asked = number(deciders.total() - deciders["excused"] - deciders["record"], "sentence")
        message = (
            f"Task `{task.id}` has a rubric. Over its runs, {deciders['nobody']:,} of {asked} went unjudged."
        )
        return Status.NOT_TESTED, RUBRIC_UNJUDGED.finding(message, ARTIFACTS, pointer=pointer)
    return None


def trusts_judge(task: Task) -> bool:
    return task.judge is not None and _control_fault(task, task.judge, "") is None


def _control_fault(task: Task, judge: JudgeId, pointer: str) -> Finding | None:
    """The controls are made again here, so that easier ones on record do not count."""

    def finding(message: str, fix: str | None = None) -> Finding:
        return JUDGE_CONTROL_FAILED.finding(
            f"Task `{task.id}`: {message}", ARTIFACTS, pointer=pointer, fix=fix
        )

    sentences = judged_sentences(task)
    prompt = next((run.material.prompt for run in task.with_skill if run.material), "")
    votes = {(one.material.digest, vote.sentence): vote for one in task.controls for vote in one.votes}
    unfailed = []
    for material in controls(prompt):
        own = [votes.get((material.digest, sentence)) for sentence in sentences]
        counted = [count(vote, material) for vote in own if vote and not vote.fault]
        if len(counted) < len(sentences):
            return finding(
                "the evidence lacks votes on a control.", "Capture it again with `burden skill run`."
            )
        if not any(one.answer == "not met" for one in counted):
            unfailed.append((material, [one for one in counted if one.answer != "met"]))
    if not unfailed:
        why = why_controls_failed(prompt, sentences, votes)
        return finding(f"`{judge.model}` failed a control. {why}") if why else None
    material, unsure = unfailed[0]
    what = f'the answer "{excerpt(material.answer, 60)}"' if material.answer else "an empty answer"
    if unsure:
        fix = "Use a stronger judge, or add a sentence that says plainly what a good answer has."
        return finding(f"`{judge.model}` did not fail {what}. {excerpt(unsure[0].reason, 400)}", fix)
    message = f"`{judge.model}` finds that {what} meets the whole rubric."
    if material.answer:
        return finding(message)
    fix = "Add a sentence that says what a good answer has."
    if all(map(forbids, sentences)):
        return finding(f"{message} Each sentence is about what must be absent, so it may be right.", fix)
    return finding(message, "Use a stronger judge. If it is right, add a sentence that only real work meets.")


def judge_standing(artifacts: Artifacts, policy: Policy) -> Standing:
    """May a release rest on the votes? It passes if none decided anything."""
    judges: Counter[JudgeId] = Counter()
    for task in artifacts.tasks or ():
        if task.judge and (decided := sum(one.by == "judge" for one in _decisions(task))):
            judges[_who_voted(task, task.judge)] += decided
    standings = [Standing(Status.PASS, [])]
    for judge, votes in judges.items():
        if calibration := artifacts.judge_calibration:
            floor = policy.max_judge_wrong_passes
            standings.append(standing(calibration, judge, floor, ARTIFACTS))
        else:
            message = f"`{judge.model}` cast {number(votes, 'deciding vote')}, and has no calibration."
            standings.append(Standing(Status.NOT_TESTED, [JUDGE_UNCALIBRATED.finding(message, ARTIFACTS)]))
    return Standing(
        worst(one.status for one in standings), [each for one in standings for each in one.findings]
    )


def _who_voted(task: Task, judge: JudgeId) -> JudgeId:
    """Whatever `judge` claims, it takes in each model that a vote names."""
    models = {
        name
        for one in (judge.model, *(vote.model for vote in _votes(task)))
        for name in one.split(", ")
        if name
    }
    return replace(judge, model=", ".join(sorted(models)))


def deciders(artifacts: Artifacts, policy: Policy) -> list[dict[str, Any]]:
    """Each judge and labeller, with how many sentences they decided or, for a model's labels, marked."""
    tasks = artifacts.tasks or ()
    tally = Counter({("judge", task.judge.model): 0 for task in tasks if task.judge})
    tally.update((one.by, one.name) for task in tasks for one in _decisions(task) if one.name)
    labellers = (
        one.labeller for task in tasks for run in task.with_skill + task.baseline for one in run.labels
    )
    tally.update(("model-labelled", one.name) for one in labellers if one.kind == "model")
    rows: list[dict[str, Any]] = []
    for (kind, name), sentences in tally.items():
        rows.append({"kind": kind, "name": name, "sentences": sentences})
        if kind == "judge":
            own = [task for task in tasks if task.judge and task.judge.model == name]
            calibration, bound = artifacts.judge_calibration, None
            if calibration and all(task.judge == calibration.judge for task in own):
                bound = measure(calibration).wrong_passes.bounds[1]
            earned = bound is not None and judge_standing(artifacts, policy).status is Status.PASS
            rows[-1] |= {
                "controlsPassed": all(map(trusts_judge, own)),
                "calibrated": earned,
                "wrongPassesAtMost": bound,
            }
    return rows


def deciders_table(rows: Sequence[dict[str, Any]]) -> Table:
    def note(row: dict[str, Any]) -> str:
        if row["kind"] != "judge":
            return "" if row["kind"] == "person" else "not counted"
        controls = "passed its controls" if row["controlsPassed"] else "did not pass its controls"
        if row["wrongPassesAtMost"] is None:
            return f"{controls}; not calibrated"
        calibrated = "calibrated" if row["calibrated"] else "calibration falls short"
        return f"{controls}; {calibrated}, wrong passes at most {row['wrongPassesAtMost']:.1%}"

    cells = [(row["name"], row["kind"], f"{row['sentences']:,}", note(row)) for row in rows]
    return Table(("Judged by", "Kind", "Sentences", "Notes"), cells)


def model_labels(rows: Sequence[dict[str, Any]]) -> Iterator[Finding]:
    for row in rows:
        if row["kind"] == "model-labelled":
            message = (
                f"{number(row['sentences'], 'label')} by `{row['name']}`: model-labelled, and not counted."
            )
            yield LABELS_BY_MODEL.finding(message, ARTIFACTS)
