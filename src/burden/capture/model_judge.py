"""Asks a model judge. Each question is a trial, so it is metered, stored and retried as any other is."""

from collections.abc import Sequence

from burden.capture.material import material_of
from burden.capture.runner import Planned, Runner
from burden.capture.trial import Agent, Record, Trial
from burden.core.model_judge.model import JudgeId, Material, Vote
from burden.core.model_judge.prompt import SYSTEM, judge_id, question

__all__ = ["ModelJudge", "material_of"]

_SMALLEST_CONTEXT = 1000
"""In tokens. An endpoint that reports fewer for a long question is not counting them."""


class ModelJudge:
    def __init__(self, runner: Runner, agent: Agent) -> None:
        self.runner, self.agent = runner, agent
        self._one_by_model: dict[str, Vote] = {}

    @property
    def id(self) -> JudgeId:
        """Read it after asking: until a model has answered, it names the one that was asked for."""
        return judge_id(self._one_by_model.values(), self.agent.endpoint.model or self.agent.host)

    def why_not_ready(self) -> str | None:
        reason = self.runner.settings.machine.why_not_ready(self.agent)
        return reason and _with_own_flags(reason)

    def trial(self, material: Material, sentence: str) -> Trial:
        return Trial(self.agent, (question(material, sentence),), system=SYSTEM)

    def planned(self, pairs: Sequence[tuple[Material, str]], unknown: int = 0) -> Planned:
        """`unknown` more questions are about runs that have not been made yet."""
        distinct = {(material.digest, sentence): (material, sentence) for material, sentence in pairs}
        on_record = sum(self.runner.is_on_record(self.trial(*pair)) for pair in distinct.values())
        return Planned(self.agent.host, "judge", len(distinct) + unknown, on_record, self.agent)

    def ask(self, pairs: Sequence[tuple[Material, str]], label: str) -> list[Vote]:
        """A vote for each pair, in order. One that could not be had has a `fault`."""
        keys = [(material.digest, sentence) for material, sentence in pairs]
        distinct = dict(zip(keys, pairs, strict=True))
        votes = dict(zip(distinct, self.runner.each([*distinct.values()], self._vote, label), strict=True))
        self._one_by_model |= {vote.model: vote for vote in votes.values()}
        return [votes[key] for key in keys]

    def _vote(self, pair: tuple[Material, str]) -> Vote:
        trial, sentence = self.trial(*pair), pair[1]
        record = self.runner.get_or_run(trial).record
        if fault := _fault(trial, record):
            return Vote(sentence, fault=fault)
        return Vote(sentence, record.output, model=", ".join(record.answered_by or record.asked_for))


def _fault(trial: Trial, record: Record) -> str:
    if record.ended != "completed":
        return f"The judge gave no answer. {_with_own_flags(record.reason)}"
    # Some local servers drop what does not fit, and say nothing. No word takes less than a token.
    if _SMALLEST_CONTEXT <= record.usage.input < (words := len(trial.prompts[0].split())):
        return (
            f"The judge's endpoint read {record.usage.input:,} tokens of a question of {words:,} words. "
            "Give its model a longer context, and run again with --fresh."
        )
    return ""


def _with_own_flags(reason: str) -> str:
    for flag in ("base-url", "model", "protocol"):
        reason = reason.replace(f" --{flag}", f" --judge-{flag}")
    return reason.replace(" can use tools", " are right")
