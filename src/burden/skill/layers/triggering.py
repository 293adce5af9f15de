"""Triggering and stability: is the skill picked when it should be, only then, and every time?"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from burden.core.findings import Finding, Rule, json_pointer
from burden.core.intervals import wilson
from burden.core.report import Table, count
from burden.core.status import Status, worst
from burden.skill.evidence.model import Case, Cases
from burden.skill.layers.verdict import (
    THRESHOLD_WEAK,
    VERDICT_DISPUTED,
    Verdict,
    excerpt,
    irregular_runs,
    on_host,
    status_of,
    with_gaps,
)
from burden.skill.layout import CASES
from burden.skill.policy import Policy
from burden.skill.statistics import StoppingRule

TRIGGER_PRECISION = Rule(
    "TRIGGER-PRECISION",
    "The skill is picked for prompts that are not its job.",
    "Narrow the description, and say in it what the skill is not for.",
)
TRIGGER_RECALL = Rule(
    "TRIGGER-RECALL",
    "The skill is not picked for prompts that are its job.",
    "Put the words that users would type into the description.",
)
TRIGGER_UNSTABLE = Rule(
    "TRIGGER-UNSTABLE",
    "One prompt is routed wrongly too often, which an average over all prompts would hide.",
    "Make the description settle this prompt one way or the other.",
)
TRIGGER_NAMED = Rule(
    "TRIGGER-NAMED",
    "A prompt that names the skill shows nothing about routing, so it is left out of both rates.",
    "Add positive prompts that describe the need as a user would, without the skill's name.",
    "note",
)

_FIXES_BY_NAME = {
    TRIGGER_PRECISION.code: "Set the field that this host reads. If it has none, leave the host out.",
    TRIGGER_RECALL.code: "Here it is the model that loads a called skill. Try another model or host.",
}


class Observed(NamedTuple):
    position: int
    case: Case
    predictions: list[bool]

    @property
    def outcomes(self) -> list[bool]:
        return [picked is self.case.expected for picked in self.predictions]

    @property
    def pass_rate(self) -> float:
        return self.predictions.count(self.case.expected) / len(self.predictions)


def observe(cases: Cases) -> list[Observed]:
    terms = {term.lower() for term in cases.trigger_terms}

    def predictions(case: Case) -> list[bool]:
        captured = cases.evaluation_mode == "captured-observations"
        recorded = case.observed_predictions if captured else case.scripted_predictions
        words = re.findall(r"[^\W_]+", case.prompt.lower())
        return recorded or [len(terms.intersection(words)) >= cases.threshold] * cases.runs

    return [Observed(position, case, predictions(case)) for position, case in enumerate(cases.cases)]


def _counted(cases: Cases) -> list[Observed]:
    """The planned runs. Only prompts that began badly have more, so those would bias both rates."""
    unnamed = (one for one in observe(cases) if not _is_named(one))
    return [one._replace(predictions=one.predictions[: cases.runs]) for one in unnamed]


def pooled_keys(skills: Mapping[str, Cases]) -> dict[str, Any]:
    """The report's keys over the skills of a plugin, by name. Each may have planned other runs."""
    counted = [one for cases in skills.values() for one in _counted(cases)]
    every = {f"{name}/{one.case.id}": one for name, cases in skills.items() for one in observe(cases)}
    hosts = dict.fromkeys(one.case.observed_on for one in every.values() if one.case.observed_on)
    return {
        "triggerMetrics": _metrics(counted),
        "triggerMetricsByHost": {
            host: _metrics([one for one in counted if one.case.observed_on == host]) for host in hosts
        },
        "triggerObservations": {key: one.predictions for key, one in every.items()},
        "repeatRates": {key: one.pass_rate for key, one in every.items()},
    }


def judge_triggering(cases: Cases, policy: Policy) -> Verdict:
    every = observe(cases)
    observed = _counted(cases)
    hosts = dict.fromkeys(one.case.observed_on for one in every)
    by_host = {host: [one for one in observed if one.case.observed_on == host] for host in hosts}
    metrics = {host: _metrics(group) for host, group in by_host.items()}
    findings = [
        *_below_floor("runs", cases.runs, policy.minimum_runs),
        *_below_floor("minimumPrecision", cases.minimum_precision, policy.minimum_precision),
        *_below_floor("minimumRecall", cases.minimum_recall, policy.minimum_recall),
    ]
    for host, group in by_host.items():
        if metrics[host]["recall"] is None:
            continue  # With no positive, one stray pick would make a precision of zero.
        findings += _rate_too_low(
            TRIGGER_PRECISION, metrics[host]["precision"], cases.minimum_precision, group
        )
        findings += _rate_too_low(TRIGGER_RECALL, metrics[host]["recall"], cases.minimum_recall, group)
    measured = bool(metrics) and all(
        None not in (one["precision"], one["recall"]) for one in metrics.values()
    )
    status = status_of(findings, exercised=measured)
    findings += _named(every)
    overall = _metrics(observed)
    data = {
        "triggerMetrics": overall,
        "triggerMetricsByHost": {host: one for host, one in metrics.items() if host},
        "triggerObservations": {one.case.id: one.predictions for one in every},
    }
    rows = [(host, _shown(one, "precision"), _shown(one, "recall")) for host, one in metrics.items()]
    tables = (Table(("Host", "Precision [95%]", "Recall [95%]"), rows),) if len(rows) > 1 else ()
    summary = (
        f"precision {_shown(overall, 'precision')}, recall {_shown(overall, 'recall')}" if observed else ""
    )
    verdict = Verdict(status, findings, summary, data, tables)
    return with_gaps(verdict, "triggering", cases, CASES)


def judge_stability(cases: Cases, policy: Policy) -> Verdict:
    observed = observe(cases)
    findings = list(_below_floor("minimumRepeatRate", cases.minimum_repeat_rate, policy.minimum_repeat_rate))
    rule = StoppingRule(cases.runs, cases.minimum_repeat_rate)
    unstable = [one for one in observed if one.pass_rate < rule.rate]
    if cases.decision_rule:
        for one in observed:
            name, pointer = f'"{excerpt(one.case.prompt)}"', json_pointer("cases", one.position)
            findings += irregular_runs(name, one.outcomes, rule, CASES, pointer)
    elif cases.evaluation_mode == "captured-observations" and not findings:
        findings += _disputed(unstable, rule)
    findings += [_unstable(one, cases) for one in unstable]
    # The same trials feed both layers. Triggering reports the gap, so it is not said twice.
    gaps = [Status(gap.status) for gap in cases.gaps if gap.layer == "triggering"]
    summary = ""
    if observed:
        lowest = min(one.pass_rate for one in observed)
        extra = sum(len(one.predictions) - cases.runs for one in observed)
        runs = count(cases.runs, "run") + f" and {extra:,} more" * (extra > 0)
        summary = f"{count(len(observed), 'case')} x {runs}, lowest rate {lowest:.2f}"
    data = {"repeatRates": {one.case.id: one.pass_rate for one in observed}}
    return Verdict(worst([status_of(findings, exercised=bool(observed)), *gaps]), findings, summary, data)


def _disputed(unstable: list[Observed], rule: StoppingRule) -> Iterator[Finding]:
    if unstable and all(rule.more(one.outcomes) for one in unstable):
        message = (
            f"Stability fails on {count(len(unstable), 'prompt')} that could still reach the rate. "
            f"A new capture would run on, to at most {rule.cap} runs of each."
        )
        yield VERDICT_DISPUTED.finding(message, CASES, pointer=json_pointer("cases", unstable[0].position))


def _is_named(one: Observed) -> bool:
    return one.case.named and one.case.expected


def _named(every: list[Observed]) -> Iterator[Finding]:
    if named := [one for one in every if _is_named(one)]:
        prompts = {one.case.prompt for one in named}
        positives = {one.case.prompt for one in every if one.case.expected}
        message = (
            f"Recall leaves out {len(prompts)} of {count(len(positives), 'positive prompt')} for naming "
            f'the skill, such as "{excerpt(named[0].case.prompt)}".'
        )
        finding = TRIGGER_NAMED.finding(message, CASES, pointer=json_pointer("cases", named[0].position))
        yield finding._replace(severity="error") if prompts == positives else finding


def _metrics(observed: list[Observed]) -> dict[str, Any]:
    def total(expected: bool, predicted: bool) -> int:
        return sum(one.predictions.count(predicted) for one in observed if one.case.expected is expected)

    def rate(name: str, hits: int, misses: int, prompts: set[str]) -> dict[str, Any]:
        if not prompts:
            return {name: None, f"{name}Interval": None}
        # Repeats of a prompt are not independent, so the interval counts prompts.
        lower, upper = wilson(hits / (hits + misses), len(prompts))
        return {name: hits / (hits + misses), f"{name}Interval": {"lower": lower, "upper": upper}}

    hits, false_alarms, misses = total(True, True), total(False, True), total(True, False)
    return {
        "truePositive": hits,
        "falsePositive": false_alarms,
        "trueNegative": total(False, False),
        "falseNegative": misses,
        **rate(
            "precision", hits, false_alarms, {one.case.prompt for one in observed if any(one.predictions)}
        ),
        **rate("recall", hits, misses, {one.case.prompt for one in observed if one.case.expected}),
    }


def _shown(metrics: dict[str, Any], name: str) -> str:
    interval = metrics[f"{name}Interval"]
    if interval is None:
        return "unknown"
    return f"{metrics[name]:.2f} [{interval['lower']:.2f}, {interval['upper']:.2f}]"


def _below_floor(key: str, value: float, floor: float) -> Iterator[Finding]:
    if value < floor:
        yield THRESHOLD_WEAK.finding(
            f"`{key}` is {value}, and the floor is {floor}.", CASES, pointer=f"/{key}"
        )


def _rate_too_low(rule: Rule, rate: float | None, minimum: float, group: list[Observed]) -> Iterator[Finding]:
    if rate is None or rate >= minimum:
        return
    positives = rule is TRIGGER_RECALL
    worst_case = min((one for one in group if one.case.expected is positives), key=lambda one: one.pass_rate)
    message = (
        f"{'Recall' if positives else 'Precision'}{on_host(worst_case.case.observed_on)} is {rate:.3g}, "
        f'under the minimum of {minimum}. The worst prompt is "{excerpt(worst_case.case.prompt)}".'
    )
    fix = None
    if any(one.case.called for one in group):
        message += "".join(f" The agent {miss}." for miss in worst_case.case.misses[:1])
        fix = _FIXES_BY_NAME[rule.code]
    yield rule.finding(message, CASES, pointer=json_pointer("cases", worst_case.position), fix=fix)


def _unstable(observed: Observed, cases: Cases) -> Finding:
    case = observed.case
    message = (
        f'"{excerpt(case.prompt)}" should {"" if case.expected else "not "}pick the skill, and '
        f"did in {observed.predictions.count(True)} of {count(len(observed.predictions), 'run')}"
        f"{on_host(case.observed_on)}. The pass rate must be {cases.minimum_repeat_rate} or more."
    )
    if case.misses:
        message += f" The agent {case.misses[0]}."
    by_name = any(one.called for one in cases.cases)
    fix = _FIXES_BY_NAME[(TRIGGER_RECALL if case.expected else TRIGGER_PRECISION).code] if by_name else None
    return TRIGGER_UNSTABLE.finding(message, CASES, pointer=json_pointer("cases", observed.position), fix=fix)
