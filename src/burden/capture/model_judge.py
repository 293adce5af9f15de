"""Asks a model judge."""

from collections.abc import Sequence

from burden.capture.material import material_of
from burden.capture.question import ask, question_trial, why_not_ready
from burden.capture.runner import Planned, Runner
from burden.capture.trial import Agent, Trial
from burden.core.model_judge.model import JudgeId, Material, Vote
from burden.core.model_judge.prompt import SYSTEM, judge_id, question

__all__ = ["ModelJudge", "material_of"]


class ModelJudge:
    def __init__(self, runner: Runner, agent: Agent) -> None:
        self.runner, self.agent = runner, agent
        self._one_by_model: dict[str, Vote] = {}

    @property
    def id(self) -> JudgeId:
        """Read it after asking: until a model has answered, it names the one that was asked for."""
        return judge_id(self._one_by_model.values(), self.agent.endpoint.model or self.agent.host)

    def why_not_ready(self) -> str | None:
        return why_not_ready(self.runner, self.agent, "judge")

    def why_not_ready_for(self, pairs: Sequence[tuple[Material, str]]) -> str | None:
        """Votes that are all on record need no judge."""
        plan = self.planned(pairs)
        return self.why_not_ready() if plan.on_record < plan.trials else None

    def trial(self, material: Material, sentence: str) -> Trial:
        return question_trial(self.agent, SYSTEM, question(material, sentence))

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
        answer = ask(self.runner, self.trial(*pair), "judge")
        if answer.fault:
            return Vote(pair[1], fault=answer.fault)
        return Vote(pair[1], answer.text, model=answer.model)
