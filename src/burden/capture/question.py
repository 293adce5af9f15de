"""Asks a model one question. It is a trial, so it is metered, stored and retried as any other is."""

from typing import Literal, NamedTuple

from burden.capture.runner import Runner
from burden.capture.trial import Agent, Record, Trial

Role = Literal["judge", "proposer"]
"""What the model is asked as. Its flags start with this."""
_TAKE_SYSTEM = ("api", "claude-code")
_SMALLEST_CONTEXT = 1000
"""In tokens. An endpoint that reports fewer for a long question is not counting them."""


class Answer(NamedTuple):
    text: str = ""
    model: str = ""
    fault: str = ""
    """Why there is no answer."""


def question_trial(agent: Agent, system: str, text: str, repeat: int = 0) -> Trial:
    """With no tools. A host that keeps its own instructions and tools gets an empty workspace."""
    if agent.host in _TAKE_SYSTEM:
        return Trial(agent, (text,), repeat, system=system)
    return Trial(agent, (f"{system}\n\n{text}",), repeat)


def why_not_ready(runner: Runner, agent: Agent, role: Role) -> str | None:
    reason = runner.settings.machine.why_not_ready(agent)
    return reason and _with_own_flags(reason, role)


def ask(runner: Runner, trial: Trial, role: Role) -> Answer:
    """Any thread may call this."""
    record = runner.get_or_run(trial).record
    if fault := _fault(trial, record, role):
        return Answer(fault=fault)
    return Answer(record.output, ", ".join(record.answered_by or record.asked_for))


def _fault(trial: Trial, record: Record, role: Role) -> str:
    if record.ended != "completed":
        return f"The {role} gave no answer. {_with_own_flags(record.reason, role)}"
    # Some local servers drop what does not fit, and say nothing. No word takes less than a token.
    if _SMALLEST_CONTEXT <= record.usage.input < (words := len(trial.prompts[0].split())):
        return (
            f"The {role}'s endpoint read {record.usage.input:,} tokens of a question of {words:,} words. "
            "Give its model a longer context, and run again with --fresh."
        )
    return ""


def _with_own_flags(reason: str, role: Role) -> str:
    for flag in ("base-url", "model", "protocol"):
        reason = reason.replace(f" --{flag}", f" --{role}-{flag}")
    return reason.replace(" can use tools", " are right")
