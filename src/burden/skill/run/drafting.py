"""`skill init --generate`: asks a model for drafts, until there are enough or it gives no new one."""

from collections.abc import Mapping

from burden.capture.question import ask, question_trial, why_not_ready
from burden.capture.runner import Planned, Runner
from burden.capture.trial import Agent
from burden.core.errors import InputError
from burden.core.tree import Tree
from burden.skill.layers.verdict import excerpt
from burden.skill.policy import Policy
from burden.skill.suite.drafts import SYSTEM, Drafted, Drafts, Held, Kind

_LEAST = 5
"""Of each kind, however many the suite has."""


def _drafts(skill: Tree, held: Held, policy: Policy) -> Drafts:
    floors: Mapping[Kind, int] = {
        "positive": policy.minimum_positive_prompts,
        "negative": policy.minimum_negative_prompts,
        "tasks": policy.minimum_tasks,
    }
    return Drafts(skill, held, floors, _LEAST)


def planned(runner: Runner, agent: Agent, policy: Policy, skill: Tree, held: Held) -> Planned:
    """The first question. Whether more follow depends on its answer."""
    trial = question_trial(agent, SYSTEM, _drafts(skill, held, policy).question())
    return Planned(agent.host, "draft", 1, int(runner.is_on_record(trial)), agent)


def draft(runner: Runner, agent: Agent, policy: Policy, skill: Tree, held: Held) -> Drafted | InputError:
    """An error is returned: raised inside a runner, it would have the next `--fresh` reuse this reply."""
    drafts = _drafts(skill, held, policy)
    if reason := why_not_ready(runner, agent, "proposer"):
        return _failed(reason)
    before = None
    while (lacking := drafts.drafted.lacking) and lacking != before:
        answer = ask(runner, question_trial(agent, SYSTEM, drafts.question()), "proposer")
        if answer.fault:
            return _failed(answer.fault)
        if not drafts.take(answer.text):
            return _failed(
                f'The reply is not the whole JSON object that was asked for: "{excerpt(answer.text)}". '
                "Ask again with --fresh, or name a stronger model."
            )
        before = lacking
    if not any(drafts.drafted.entries.values()):
        dropped = drafts.drafted.done[1:]
        return _failed(" ".join(["The model gave no usable draft.", *dropped, "Name a stronger model."]))
    return drafts.drafted


def _failed(reason: str) -> InputError:
    return InputError("DRAFTING-FAILED", f"{reason} Nothing was written.")
