"""`skill catalog --host`: trigger trials of each contested prompt, among its skill's nearest rivals."""

from collections.abc import Sequence

from msgspec.structs import replace

from burden.capture.runner import Planned, Runner, open_runner
from burden.capture.settings import Settings
from burden.capture.trial import Agent, Trial
from burden.core.report import Report
from burden.skill.catalog.library import tree_of
from burden.skill.catalog.report import TRIALS_BLOCKED, Trials, Tried, catalog_report
from burden.skill.catalog.rivals import Contest
from burden.skill.catalog.survey import Survey
from burden.skill.run.agent_trials import AgentTrials, incomplete
from burden.skill.run.probes import why_blocked
from burden.skill.run.tested_skill import Blocked, TestedSkill
from burden.skill.suite.model import Suite, Triggers
from burden.skill.suite.read import LoadedSuite


def confirm(
    survey: Survey, agents: Sequence[Agent], settings: Settings, runs: int, *, dry: bool = False
) -> Report | list[Planned]:
    by_skill: dict[str, list[Contest]] = {}
    for contest in survey.rivals.contests:
        by_skill.setdefault(contest.skill.name, []).append(contest)
    tried: list[Tried] = []
    blocked, plan = [], []
    with open_runner(settings, ["catalog", list(by_skill), agents], dry=dry) as runner:
        for agent in agents:
            total = on_record = 0
            works: dict[str, str | None] = {}
            for contests in by_skill.values():
                harness = _harness(survey, contests, runner, agent)
                firsts = [harness.routing_trial(agent, one.prompt) for one in contests]
                trials = [replace(trial, repeat=run) for trial in firsts for run in range(runs)]
                if dry:
                    total += len(trials)
                    on_record += sum(map(runner.is_on_record, trials))
                    continue
                # A host that passed its controls once is not put through them for every skill.
                harness.control_faults = dict(works)
                try:
                    picks = _picks(harness, agent, trials)
                except Blocked as reason:
                    blocked.append(TRIALS_BLOCKED.finding(str(reason), contests[0].skill.file))
                    continue
                works = harness.control_faults
                tried += [
                    Tried(one, agent.host, picks[at * runs : (at + 1) * runs])
                    for at, one in enumerate(contests)
                ]
            plan.append(Planned(agent.host, "trigger", total, on_record, agent))
    if dry:
        return plan
    is_fixture = any(agent.script for agent in agents)
    return runner.spent.added_to(catalog_report(survey, Trials(tried, blocked, is_fixture)))


def _harness(survey: Survey, contests: Sequence[Contest], runner: Runner, agent: Agent) -> AgentTrials:
    """Nothing of the skill's own suite runs: only its prompts are used."""
    skill = contests[0].skill
    rivals = [*(one.rival for one in contests), *(other for other, _ in survey.rivals.nearest[skill.name])]
    trees = [tree_of(one) for one in {one.name: one for one in rivals}.values()]
    suite = Suite(1, Triggers(neighbours=["rivals"]))
    loaded = LoadedSuite(suite, [], frozenset(), {}, skills={"rivals": trees})
    return AgentTrials(TestedSkill(runner.sandbox, skill.name, tree_of(skill), loaded), runner, [agent])


def _picks(harness: AgentTrials, agent: Agent, trials: Sequence[Trial]) -> list[str | None]:
    if gap := why_blocked(harness, agent, trials, "triggering"):
        raise Blocked(gap.message)
    records = [one.record for one in harness.runner.run(trials, f"{harness.name} on {agent.host}")]
    if reasons := [record.reason for record in records if record.ended != "completed"]:
        raise Blocked(incomplete(agent, reasons, len(trials), "triggering").message)
    return [record.picked[0] if record.picked else None for record in records]
