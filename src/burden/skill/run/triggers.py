"""The evidence for triggering and stability."""

from collections.abc import Mapping

from msgspec.structs import replace

from burden.capture.trial import Agent, Record, Trial
from burden.skill.evidence.gaps import untested
from burden.skill.evidence.model import DECISION_RULE, Case, Cases, Gap
from burden.skill.invocation import is_called_by_name, names_skill, why_offered, without_call
from burden.skill.layers.verdict import excerpt
from burden.skill.run.agent_trials import (
    AgentTrials,
    GapError,
    Provenance,
    incomplete,
)
from burden.skill.run.probes import why_blocked
from burden.skill.run.tested_skill import Blocked


def trigger_trials(harness: AgentTrials, agent: Agent) -> list[Trial]:
    firsts = [harness.routing_trial(agent, case.prompt, called=case.called) for case in suite_cases(harness)]
    return [replace(trial, repeat=run) for trial in firsts for run in range(harness.triggers.runs)]


def suite_cases(harness: AgentTrials) -> list[Case]:
    """For a skill called by name, each positive prompt comes twice: with the call, and without it."""
    written = [Case(*case) for case in harness.tested.loaded.cases]
    if not is_called_by_name(harness.tested.installed):
        return [
            replace(case, named=case.expected and names_skill(case.prompt, harness.name)) for case in written
        ]
    cases, unasked = [], []
    for case in written:
        if case.expected:
            bare = without_call(case.prompt, harness.name)
            cases.append(replace(case, prompt=f"/{harness.name} {bare}".strip(), called=True))
            unasked += [Case(f"{case.id}/unasked", bare, expected=False)] if bare else []
        else:
            cases.append(case)
    return cases + unasked


def trigger_evidence(harness: AgentTrials) -> Cases:
    if not harness.tested.loaded.cases:
        fix = "Add `positive` and `negative` prompts under `triggers:` in evals/burden.yaml."
        return _file(harness, [], [untested("triggering", "The suite has no trigger prompts.", fix)])
    if harness.agents:
        return _observed(harness)
    if harness.triggers.fixture is None:
        fix = "Pass --host, or add `fixture: {terms: [...], threshold: N}` under `triggers:` to rehearse."
        return _file(harness, [], [untested("triggering", "There is no model to route the prompts.", fix)])
    cases = suite_cases(harness)
    if any(case.called for case in cases):
        # The router stands for a model that is not offered the skill, so it has only the call to go by.
        calls = [without_call(case.prompt, harness.name) != case.prompt for case in cases]
        cases = [
            replace(case, scripted_predictions=[call] * harness.triggers.runs)
            for case, call in zip(cases, calls, strict=True)
        ]
    return _file(harness, cases, [])


def _observed(harness: AgentTrials) -> Cases:
    provenance = Provenance()
    try:
        results = [_observe_on(harness, agent, provenance) for agent in harness.agents]
    except Blocked as reason:
        results = [reason.gap("triggering")]
    cases = [case for result in results if isinstance(result, list) for case in result]
    gaps = [result for result in results if isinstance(result, Gap)]
    file = replace(_file(harness, cases, gaps), provenance=provenance.as_json())
    if not harness.is_stand_in:
        file = replace(file, decision_rule=DECISION_RULE)
    return (
        replace(file, evaluation_mode="captured-observations") if cases and harness.has_real_model else file
    )


def _observe_on(harness: AgentTrials, agent: Agent, provenance: Provenance) -> list[Case] | Gap:
    """One trial with no prediction voids the host's whole set: the rest could be the lucky ones."""
    trials = trigger_trials(harness, agent)
    if gap := why_blocked(harness, agent, trials, "triggering"):
        return gap
    firsts, by_name = trials[:: harness.triggers.runs], is_called_by_name(harness.tested.installed)
    cases = [
        replace(
            case,
            id=harness.labelled(case.id, agent),
            observed_on=agent.host,
            misses=[],
            transcript_digests=[],
        )
        for case in suite_cases(harness)
    ]

    def run(wanted: Mapping[int, range]) -> dict[int, list[bool]]:
        slots = [(index, repeat) for index, repeats in wanted.items() for repeat in repeats]
        batch = [replace(firsts[index], repeat=repeat) for index, repeat in slots]
        more = "more " * any(repeats.start for repeats in wanted.values())
        results = harness.runner.run(batch, f"{more}trigger trials on {agent.host}")
        outcomes: dict[int, list[bool]] = {index: [] for index in wanted}
        reasons = []
        for (index, _), result in zip(slots, results, strict=True):
            case, record = cases[index], result.record
            provenance.add(agent, result)
            reasons += [record.reason] if record.ended != "completed" else []
            picked = "body" in record.seen if by_name else harness.name in record.picked
            if case.expected and not picked:
                case.misses.append(explain_miss(record))
            if by_name and picked and not case.expected:
                case.misses.append(_explain_unasked_load(harness, agent, record))
            case.transcript_digests.append(result.transcript)
            outcomes[index].append(picked is case.expected)
        if reasons:
            raise GapError(incomplete(agent, reasons, len(batch), "triggering"))
        return outcomes

    try:
        outcomes = harness.stopping_rule.drive(len(cases), run)
    except GapError as error:
        return error.gap
    for case, own in zip(cases, outcomes, strict=True):
        predictions = [right is case.expected for right in own]
        case.observed_predictions, case.scripted_predictions = (
            (None, predictions) if agent.script else (predictions, None)
        )
    return cases


def _explain_unasked_load(harness: AgentTrials, agent: Agent, record: Record) -> str:
    if record.seen["body"] == 1:
        return "was given the skill, because the host took the prompt for a call"
    if record.seen.get("listed") == 1:
        return f"picked it unasked: {why_offered(harness.tested.installed, agent.host)}"
    return "opened the skill unasked, though the host did not offer it"


def explain_miss(record: Record) -> str:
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


def _file(harness: AgentTrials, cases: list[Case], gaps: list[Gap]) -> Cases:
    settings = harness.triggers
    fix = "Do that under `triggers:` in evals/burden.yaml, and take the line out of `unchecked`."
    gaps = gaps + [untested("triggering", line, fix) for line in settings.unchecked]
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
