"""The evidence for triggering and stability."""

from itertools import islice

from msgspec.structs import replace

from burden.capture import hosts
from burden.capture.trial import Agent, Record, Skill, Trial
from burden.skill.evidence.gaps import untested
from burden.skill.evidence.model import Case, Cases, Gap
from burden.skill.invocation import is_called_by_name, why_offered, without_call
from burden.skill.layers.verdict import excerpt
from burden.skill.run.lab import BODY_MARK, Circumstances, Lab, incomplete, labelled, on_each_agent
from burden.skill.run.paths_field import with_paths_met
from burden.skill.suite.model import Triggers

_NO_SKILL = "-"
"""To stop on it is to stop only after `max_turns`."""


def settings_of(lab: Lab) -> Triggers:
    return lab.bench.loaded.suite.triggers or Triggers()


def trigger_trials(lab: Lab, agent: Agent) -> list[Trial]:
    firsts = [routing_trial(lab, agent, case.prompt, called=case.called) for case in suite_cases(lab)]
    return [replace(trial, repeat=run) for trial in firsts for run in range(settings_of(lab).runs)]


def routing_skill(lab: Lab) -> Skill:
    """Who may invoke it matters only if it is to be called."""
    if is_called_by_name(lab.bench.installed):
        return replace(lab.routing_only, user_invocable=lab.skill.user_invocable, offered=False)
    return lab.routing_only


def routing_trial(lab: Lab, agent: Agent, prompt: str, *, called: bool = False) -> Trial:
    tree, turns = lab.bench.installed, settings_of(lab).max_turns
    text = without_call(prompt, lab.name) if called else prompt
    trial = lab.trial(agent, text, routing_skill(lab), rivals=True, stop_on=lab.name, max_turns=turns)
    if is_called_by_name(tree):
        # A host may refuse a pick, and only the request after it shows whether it did.
        marks = {"listed": hosts.load(agent.host).listing(lab.name, trial.plugin), "body": BODY_MARK}
        activate = lab.name if called else None
        trial = replace(trial, activate=activate, stop_on=_NO_SKILL, max_turns=turns + 1, look_for=marks)
    return with_paths_met(trial, lab.name, tree)


def suite_cases(lab: Lab) -> list[Case]:
    """For a skill called by name, each positive prompt comes twice: with the call, and without it."""
    written = [Case(*case) for case in lab.bench.loaded.cases]
    if not is_called_by_name(lab.bench.installed):
        return written
    cases, unasked = [], []
    for case in written:
        if case.expected:
            bare = without_call(case.prompt, lab.name)
            cases.append(replace(case, prompt=f"/{lab.name} {bare}".strip(), called=True))
            unasked += [Case(f"{case.id}/unasked", bare, expected=False)] if bare else []
        else:
            cases.append(case)
    return cases + unasked


def trigger_evidence(lab: Lab) -> Cases:
    if not lab.bench.loaded.cases:
        fix = "Add `positive` and `negative` prompts under `triggers:` in evals/burden.yaml."
        return _file(lab, [], [untested("triggering", "The suite has no trigger prompts.", fix)])
    if lab.agents:
        return _observed(lab)
    if settings_of(lab).fixture is None:
        fix = "Pass --host, or add `fixture: {terms: [...], threshold: N}` under `triggers:` to rehearse."
        return _file(lab, [], [untested("triggering", "There is no model to route the prompts.", fix)])
    cases = suite_cases(lab)
    if any(case.called for case in cases):
        # The router stands for a model that is not offered the skill, so it has only the call to go by.
        calls = [without_call(case.prompt, lab.name) != case.prompt for case in cases]
        cases = [
            replace(case, scripted_predictions=[call] * settings_of(lab).runs)
            for case, call in zip(cases, calls, strict=True)
        ]
    return _file(lab, cases, [])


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
    cases, reasons, by_name = [], [], is_called_by_name(lab.bench.installed)
    for case in suite_cases(lab):
        predictions, misses, transcripts = [], [], []
        for result in islice(results, settings_of(lab).runs):
            record = result.record
            circumstances.add(agent, result)
            reasons += [record.reason] if record.ended != "completed" else []
            predictions.append("body" in record.seen if by_name else lab.name in record.picked)
            misses += [_what_it_did(record)] if case.expected and not predictions[-1] else []
            if by_name and predictions[-1] and not case.expected:
                misses.append(_how_it_loaded(lab, agent, record))
            transcripts.append(result.transcript)
        real, rehearsed = (None, predictions) if agent.script else (predictions, None)
        name = labelled(case.id, agent, lab)
        seen = Case(name, case.prompt, case.expected, real, rehearsed, agent.host, misses, transcripts)
        cases.append(replace(seen, called=case.called))
    return incomplete(agent, reasons, len(trials), "triggering") if reasons else cases


def _how_it_loaded(lab: Lab, agent: Agent, record: Record) -> str:
    if record.seen["body"] == 1:
        return "was given the skill, because the host took the prompt for a call"
    if record.seen.get("listed") == 1:
        return f"picked it unasked: {why_offered(lab.bench.installed, agent.host)}"
    return "opened the skill unasked, though the host did not offer it"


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
        minimum_precision=1.0 if any(case.called for case in cases) else settings.minimum_precision,
        minimum_recall=settings.minimum_recall,
        minimum_repeat_rate=settings.minimum_repeat_rate,
        cases=cases,
        gaps=gaps,
    )
