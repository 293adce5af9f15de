"""For `--dry-run`: what each suite can detect, and what the run may cost."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from burden.capture.model_judge import ModelJudge
from burden.capture.runner import Planned
from burden.capture.trial import Agent, Record, Trial
from burden.core.intervals import wilson
from burden.core.report import count
from burden.skill.policy import Policy
from burden.skill.power import POWER, detectable_gain
from burden.skill.run.agent_trials import AgentTrials
from burden.skill.run.safety import safety_trials
from burden.skill.run.tasks import planned_questions, task_trials
from burden.skill.run.triggers import suite_cases, trigger_trials
from burden.skill.statistics import MOST_EXTRA_RUNS
from burden.skill.sufficiency import Size, distinct_prompts, floors_of, shortfalls


class Forecast(NamedTuple):
    """The same facts, for JSON and for text."""

    data: dict[str, Any]
    lines: list[str]


class _Batch(NamedTuple):
    planned: Planned
    extra: int
    """The most trials that the stopping rule can add."""
    price: float | None
    """Of one trial: the mean of those on record, if all of them are priced."""


def forecast(
    harnesses: Sequence[AgentTrials], judge: Agent | None, policy: Policy
) -> tuple[list[Planned], Forecast]:
    batches = [one for one in _batches(harnesses, judge) if one.planned.trials]
    cost, powers = _cost(batches), [_power(harness, policy) for harness in harnesses]
    lines = cost.lines + [line for one in powers for line in one.lines]
    return [one.planned for one in batches], Forecast(
        cost.data | {"power": [one.data for one in powers]}, lines
    )


def _planned_trials(harness: AgentTrials) -> Iterator[tuple[Agent, str, list[Trial], int]]:
    """By agent and kind, all that would ask a model, and how many cases may get more runs."""
    suite = harness.suite
    for agent in harness.agents:
        tasks = [one for task in suite.tasks for one in task_trials(harness, agent, task)]
        safety = [one for case in suite.safety if case.prompt for one in safety_trials(harness, agent, case)]
        yield agent, "trigger", trigger_trials(harness, agent), len(suite_cases(harness))
        yield agent, "task", tasks, len(suite.tasks)
        yield agent, "safety", safety, 0


def _batches(harnesses: Sequence[AgentTrials], judge: Agent | None) -> Iterator[_Batch]:
    runner = harnesses[0].runner
    grouped: dict[tuple[str, str], list[tuple[Agent, str, list[Trial], int]]] = {}
    for row in (row for harness in harnesses for row in _planned_trials(harness)):
        grouped.setdefault((row[0].host, row[1]), []).append(row)
    for (host, kind), rows in grouped.items():
        trials, agent = [trial for row in rows for trial in row[2]], rows[0][0]
        records = [record for trial in trials if (record := runner.on_record(trial))]
        planned = Planned(host, kind, len(trials), len(records), agent)
        yield _Batch(planned, MOST_EXTRA_RUNS * sum(row[3] for row in rows), _price(agent, records))
    if judge:
        asked = [question for harness in harnesses for question in planned_questions(harness)]
        known, model = [question for question in asked if question], ModelJudge(runner, judge)
        records = [record for pair in known if (record := runner.on_record(model.trial(*pair)))]
        sentences = sum(len(one.agents) * len(t.expect.rubric) for one in harnesses for t in one.suite.tasks)
        planned = model.planned(known, len(asked) - len(known))
        yield _Batch(planned, MOST_EXTRA_RUNS * sentences, _price(judge, records))


def _price(agent: Agent, records: Sequence[Record]) -> float | None:
    if agent.script:
        return 0.0
    costs = [record.cost for record in records if record.cost is not None]
    return fmean(costs) if costs and len(costs) == len(records) else None


def _cost(batches: Sequence[_Batch]) -> Forecast:
    def dollars(trials: Sequence[int]) -> float | None:
        due = [(many, one.price) for many, one in zip(trials, batches, strict=True) if many]
        return None if any(price is None for _, price in due) else sum(n * (price or 0.0) for n, price in due)

    to_run = [one.planned.trials - one.planned.on_record for one in batches]
    planned, most = dollars(to_run), dollars([n + one.extra for n, one in zip(to_run, batches, strict=True)])
    most_trials = sum(one.planned.trials + one.extra for one in batches)
    data = {"mostTrials": most_trials, "costUsd": {"planned": planned, "most": most}}
    if not batches:
        return Forecast(data, [])
    if planned is None or most is None:
        money = "Dollars are unknown until a priced trial of each kind is on record; --max-cost limits them."
    else:
        money = (
            f"By the trials on record, those to run cost about ${planned:,.2f}, or ${most:,.2f} at the cap."
        )
    why = f"a case under its rate gets up to {MOST_EXTRA_RUNS} more runs, and most get none"
    return Forecast(data, ["", f"At most {count(most_trials, 'trial')}: {why}.", money])


def _power(harness: AgentTrials, policy: Policy) -> Forecast:
    cases, runs = suite_cases(harness), harness.triggers.runs
    size = Size(
        distinct_prompts(cases, harness.name, expected=True),
        distinct_prompts(cases, harness.name, expected=False),
        _distinct_tasks(harness),
    )
    tasks = len(harness.suite.tasks)
    gain, short = detectable_gain(tasks, runs), shortfalls(size, policy)
    positives, minimum = size.positive_prompts, harness.triggers.minimum_recall
    keys = ("positivePrompts", "negativePrompts", "tasks")
    data: dict[str, Any] = {
        "skill": harness.tested.name,
        "runs": runs,
        "cases": dict(zip(keys, size, strict=True)),
        "floors": dict(zip(keys, floors_of(policy), strict=True)),
        "meetsFloors": not short,
        "detectableGain": gain,
        "recallInterval": None,
    }
    found = (
        f"find a gain of about {gain:.2f} or more, {POWER:.0%} of the time" if gain else "can show no gain"
    )
    lines = [
        "",
        f"What the suite of {harness.tested.name} can show:",
        f"  Gain: {count(runs, 'run')} an arm on {count(tasks, 'task')} {found}.",
    ]
    if positives:
        lower, upper = wilson(minimum, positives)
        data["recallInterval"] = {"at": minimum, "lower": lower, "upper": upper, "width": upper - lower}
        lines.append(
            f"  Recall: on {count(positives, 'positive prompt')}, {minimum:.2f} has the 95% interval "
            f"[{lower:.2f}, {upper:.2f}], which is {upper - lower:.2f} wide."
        )
    floors = f"not met, so no release: {', '.join(map(str, short))}" if short else "met"
    return Forecast(data, [*lines, f"  Floors: {floors}."])


def _distinct_tasks(harness: AgentTrials) -> int:
    """Tasks that differ only in their assertions are one case. Only the first begins at repeat 0."""
    if not harness.agents:
        return len(harness.suite.tasks)
    firsts = (task_trials(harness, harness.agents[0], task)[0] for task in harness.suite.tasks)
    return sum(trial.repeat == 0 for trial in firsts)
