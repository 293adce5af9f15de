"""The evidence for triggering and stability."""

from itertools import islice

from msgspec.structs import replace

from burden.capture.trial import Agent, Record, Trial
from burden.skill.evidence.gaps import untested
from burden.skill.evidence.model import Case, Cases, Gap
from burden.skill.layers.verdict import excerpt
from burden.skill.run.lab import Circumstances, Lab, incomplete, labelled, on_each_agent
from burden.skill.suite.model import Triggers


def settings_of(lab: Lab) -> Triggers:
    return lab.bench.loaded.suite.triggers or Triggers()


def trigger_trials(lab: Lab, agent: Agent) -> list[Trial]:
    settings, skill = settings_of(lab), lab.routing_only
    return [
        lab.trial(agent, case.prompt, skill, run, rivals=True, stop_on=lab.name, max_turns=settings.max_turns)
        for case in lab.bench.loaded.cases
        for run in range(settings.runs)
    ]


def trigger_evidence(lab: Lab) -> Cases:
    if not lab.bench.loaded.cases:
        fix = "Add `positive` and `negative` prompts under `triggers:` in evals/burden.yaml."
        return _file(lab, [], [untested("triggering", "The suite has no trigger prompts.", fix)])
    if lab.agents:
        return _observed(lab)
    if settings_of(lab).fixture is None:
        fix = "Pass --host, or add `fixture: {terms: [...], threshold: N}` under `triggers:` to rehearse."
        return _file(lab, [], [untested("triggering", "There is no model to route the prompts.", fix)])
    return _file(lab, [Case(*case) for case in lab.bench.loaded.cases], [])


def _observed(lab: Lab) -> Cases:
    cases, gaps, provenance = on_each_agent(lab, _observe_on)
    file = replace(_file(lab, cases, gaps), provenance=provenance)
    return replace(file, evaluation_mode="captured-observations") if cases and lab.has_real_model else file


def _observe_on(lab: Lab, agent: Agent, circumstances: Circumstances) -> list[Case] | Gap:
    """One trial with no prediction voids the host's whole set: the rest could be the lucky ones."""
    trials = trigger_trials(lab, agent)
    if gap := lab.obstacle(agent, trials, "triggering"):
        return gap
    results = lab.runner.run(trials, f"trigger trials on {agent.host}")
    cases, reasons = [], []
    for case in lab.bench.loaded.cases:
        predictions, misses, transcripts = [], [], []
        for result in islice(results, settings_of(lab).runs):
            record = result.record
            circumstances.add(agent, result)
            reasons += [record.reason] if record.ended != "completed" else []
            predictions.append(lab.name in record.picked)
            misses += [_what_it_did(record)] if case.expected and not predictions[-1] else []
            transcripts.append(result.transcript)
        real, rehearsed = (None, predictions) if agent.script else (predictions, None)
        name = labelled(case.id, agent, lab)
        cases.append(Case(name, case.prompt, case.expected, real, rehearsed, agent.host, misses, transcripts))
    return incomplete(agent, reasons, len(trials), "triggering") if reasons else cases


def _what_it_did(record: Record) -> str:
    # A token is about four characters. Local servers drop tools and cut prompts without a word.
    if 0 < record.usage.input < record.characters / 10 and not record.picked:
        return (
            f"may never have seen the skill: the endpoint counted only {record.usage.input:,} tokens "
            f"for {record.characters:,} characters, so check its context size and its support for tools"
        )
    if record.picked:
        return f"chose the skill `{record.picked[0]}`"
    if tools := dict.fromkeys(event.tool for event in record.events if event.kind == "tool-call"):
        return f"used {excerpt(', '.join(tools))} instead"
    return f'answered "{excerpt(record.output, 80)}"'


def _file(lab: Lab, cases: list[Case], gaps: list[Gap]) -> Cases:
    settings = settings_of(lab)
    return Cases(
        trigger_terms=settings.fixture.terms if settings.fixture else [],
        threshold=settings.fixture.threshold if settings.fixture else 1,
        runs=settings.runs,
        minimum_precision=settings.minimum_precision,
        minimum_recall=settings.minimum_recall,
        minimum_repeat_rate=settings.minimum_repeat_rate,
        cases=cases,
        gaps=gaps,
    )
