"""Tries each step's `command`, `files` and `rubric` on what a run left behind."""

from collections.abc import Iterator, Sequence

from burden.capture.causes import cause_of
from burden.capture.left_files import LeftFiles
from burden.capture.model_judge import ModelJudge, material_of
from burden.capture.runner import Runner
from burden.capture.trial import Agent, Record, Trial
from burden.capture.trial_files import Workspace
from burden.core.graders.base import Assertion, Undecided, assertion_of
from burden.core.graders.files import FILES
from burden.core.matchers.actions import Action
from burden.core.model_judge.model import Material
from burden.core.model_judge.prompt import controls, count, why_controls_failed
from burden.scorecard.circumstances import Checked
from burden.scorecard.derive.environment import Shortages, why_blocked
from burden.scorecard.protocol import Protocol, Step


def run_checks(
    runner: Runner, protocol: Protocol, trial: Trial, record: Record, judge: Agent | None = None
) -> dict[str, Checked]:
    """The trial must have had `keeps_workspace`. A run that did not complete has no final workspace."""
    if record.ended != "completed":
        return {}
    workspace, checked = Workspace.left_by(trial, record), {}
    left = LeftFiles(runner, workspace)
    for step in (step for step in protocol.steps if step.has_checks):
        assertions = [_command(step, record.checks[step.id])] if step.command else []
        assertions += [assertion_of(name, test, left) for name, test in FILES.tests(step.files)]
        model = None
        if step.rubric and judge:
            asked = ModelJudge(runner, judge)
            assertions += _judged(asked, step.rubric, material_of(runner, trial, record))
            model = asked.id.model
        else:
            assertions += _undecided(step.rubric, "There is no judge. Pass --judge-model.", "NOT TESTED")
        checked[step.id] = Checked(
            step.checks_digest, assertions, model, _lacked(protocol, record.checks.get(step.id))
        )
    return checked


def _command(step: Step, record: Record) -> Assertion:
    """It ran in the agent's own room, where all that was installed still is."""
    name = f"`{step.command if isinstance(step.command, str) else ' '.join(step.argv)}` succeeds"
    if record.ended != "completed":
        return Assertion(name, False, f"It did not complete. {record.reason}", "BLOCKED")
    if record.exit_code == 0:
        return Assertion(name, True)
    cause = cause_of(record.stderr) or cause_of(record.stdout)
    return Assertion(name, False, f"It exited {record.exit_code}." + f" It said: {cause}" * bool(cause))


def _lacked(protocol: Protocol, record: Record | None) -> str | None:
    if record is None or not record.exit_code:
        return None
    action = Action("command", 0, "a check", "", 0, ok=False)
    Shortages(protocol.id).see(action, f"{record.stdout}\n{record.stderr}")
    return why_blocked(action)


def _judged(judge: ModelJudge, sentences: Sequence[str], material: Material) -> Iterator[Assertion]:
    if distrust := _why_distrusted(judge, sentences, material):
        yield from _undecided(sentences, distrust, "BLOCKED")
        return
    for vote in judge.ask([(material, sentence) for sentence in sentences], "votes"):
        if vote.fault:
            yield from _undecided([vote.sentence], f"The judge did not answer. {vote.fault}", "BLOCKED")
        elif (counted := count(vote, material)).answer == "cannot tell":
            yield from _undecided([vote.sentence], f"The judge cannot tell. {counted.reason}", "NOT TESTED")
        else:
            yield Assertion(f'"{vote.sentence}"', counted.answer == "met", counted.reason)


def _why_distrusted(judge: ModelJudge, sentences: Sequence[str], material: Material) -> str:
    idle = controls(material.prompt)
    pairs = [(control, sentence) for control in idle for sentence in sentences]
    if reason := judge.why_not_ready_for([*pairs, *((material, sentence) for sentence in sentences)]):
        return reason
    asked = zip(pairs, judge.ask(pairs, "controls for the judge"), strict=True)
    votes = {(control.digest, sentence): vote for (control, sentence), vote in asked}
    if fault := next((vote.fault for vote in votes.values() if vote.fault), None):
        return f"The judge did not answer. {fault}"
    if why := why_controls_failed(material.prompt, sentences, votes):
        return f"The judge failed a control. {why}"
    for control in idle:
        if all(count(votes[control.digest, one], control).answer != "not met" for one in sentences):
            return "The judge failed a control. It did not fail an answer that does no work."
    return ""


def _undecided(sentences: Sequence[str], why: str, status: Undecided) -> list[Assertion]:
    return [Assertion(f'"{sentence}"', False, why, status) for sentence in sentences]
