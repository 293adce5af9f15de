"""The verdict of a comparison. An unknown run counts against whichever claim is being made."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from burden.core.findings import Finding, Rule
from burden.core.report import count
from burden.core.status import Status, worst
from burden.skill.compare.bounds import Interval, change
from burden.skill.compare.model import MARGIN, Case, Evidence, Gap, Kind, Run
from burden.skill.evidence.model import MOST_RUNS
from burden.skill.layers.verdict import excerpt
from burden.skill.statistics import LEVEL, Stratum, shows_gain

COMPARE_WORSE = Rule(
    "COMPARE-WORSE",
    "The new version does worse than the old, by more than chance explains.",
    "Read the transcripts of the cases that fell (--report html=FILE), and mend the edit that caused it.",
)
COMPARE_UNSETTLED = Rule(
    "COMPARE-UNSETTLED",
    "The runs show no fall, but do not rule one out either, and unknown is never a pass.",
    "Run again with a higher --runs, or add cases. The runs on record are kept.",
)
COMPARE_UNCOVERED = Rule(
    "COMPARE-UNCOVERED",
    "Nothing in the suite could have shown that this part of the change does harm.",
    "Add the case that is missing to the suite. Until the old version has it, name that suite with --suite.",
)
COMPARE_FIXTURE = Rule(
    "COMPARE-FIXTURE",
    "A scripted model does the same whatever the skill says, so it cannot show that a version is no worse.",
    "Run again with a real model.",
)

COLLAPSE = 0.6
"""A fall that each single case must be shown not to have had, whatever the mean does."""
TITLES: dict[Kind, str] = {
    "success": "Task success",
    "recall": "Picked when it should be",
    "nearMisses": "Left alone on near misses",
}
_WEIGHTS = {"success": 7, "recall": 1, "nearMisses": 1, "single cases": 1}
"""The looks share one 5% in these parts. Tasks cost most to run, so they get most."""
_FIRST_LOOK, _SECOND_LOOK = 0.025, 0.01
"""The levels of a single case's bound. It may be cleared at either."""

Verdict = Literal["better", "no worse", "cannot tell", "worse"]


class Measure(NamedTuple):
    """The planned runs of one group's cases of one kind."""

    group: str
    kind: Kind
    cases: Sequence[Case]
    change: Interval
    verdict: Verdict
    runs_to_tell: int | None = None

    @property
    def title(self) -> str:
        return TITLES[self.kind] + (f" ({self.group})" if self.group else "")


class Judgement(NamedTuple):
    verdict: Verdict
    status: Status
    findings: Sequence[Finding] = ()
    measures: Sequence[Measure] = ()
    cases: Sequence[Verdict] = ()
    """For each case. Here "no worse" only means that it did not collapse."""
    runs_to_tell: int | None = None
    """A value for --runs that would settle it if the rates held. None if more runs are not the cure."""


def judge(evidence: Evidence, margin: float = MARGIN) -> Judgement:
    if evidence.identical:
        return Judgement("no worse", Status.PASS)
    cases, runs = evidence.cases, evidence.runs
    looks, part = _looks(cases, runs)
    measures = [_measure(own, margin, part * _WEIGHTS[own[0].kind]) for own in looks]
    # A case is tested at its planned runs or after its second look, so each takes half.
    each = part * _WEIGHTS["single cases"] / (2 * max(1, len(cases)))
    verdicts = [_single(case, runs, each) for case in cases]
    falls = [*_falls(evidence, measures, verdicts)]
    gaps = [*evidence.gaps, *_vacuous(evidence, measures)]
    doubts = [*_doubts(evidence, measures, verdicts, margin)]
    findings = [*falls, *(gap.finding for gap in gaps), *doubts]
    if falls:
        # What is still open changes nothing now, and would bury the cause.
        findings = [*falls, *(one._replace(severity="warning") for one in findings[len(falls) :])]
        return Judgement("worse", Status.FAIL, findings, measures, verdicts)
    if findings:
        needed = [one.runs_to_tell for one in measures if one.verdict == "cannot tell"]
        needed += [
            _runs_to_tell([case], runs, COLLAPSE, each)
            for case, verdict in zip(cases, verdicts, strict=True)
            if verdict == "cannot tell"
        ]
        more = None if gaps or None in needed else max(filter(None, needed))
        status = worst([Status.NOT_TESTED, *(gap.status for gap in gaps)])
        return Judgement("cannot tell", status, findings, measures, verdicts, more)
    is_better = any(one.verdict == "better" for one in measures)
    return Judgement("better" if is_better else "no worse", Status.PASS, (), measures, verdicts)


def runs_wanted(cases: Sequence[Case], planned: int) -> list[int]:
    """A case that fell, and may have collapsed, gets one second look. Means never count those runs."""

    def in_doubt(case: Case) -> bool:
        old, new = passes(case.old[:planned]), passes(case.new[:planned], unknown=True)
        return new < old and change(old, new, planned, _FIRST_LOOK).lower <= -COLLAPSE

    looks, part = _looks(cases, planned)
    is_settled = any(_fell(own, part * _WEIGHTS[own[0].kind]) for own in looks)
    return [max(3 * planned, 15) if not is_settled and in_doubt(case) else planned for case in cases]


def _looks(cases: Sequence[Case], planned: int) -> tuple[list[list[Case]], Fraction]:
    """The planned runs of each measure, and one part of the level."""
    looks: dict[tuple[str, Kind], list[Case]] = {}
    for case in cases:
        first = case._replace(old=case.old[:planned], new=case.new[:planned])
        looks.setdefault((case.group, case.kind), []).append(first)
    return [*looks.values()], LEVEL / (sum(_WEIGHTS[kind] for _, kind in looks) + _WEIGHTS["single cases"])


def _fell(cases: Sequence[Case], level: Fraction) -> bool:
    return shows_gain([_stratum(case.old, case.new) for case in cases], level)


def passes(runs: Sequence[Run], *, unknown: bool = False) -> int:
    outcomes = [run.passed for run in runs]
    return outcomes.count(True) + unknown * outcomes.count(None)


def tally(runs: Sequence[Run]) -> str:
    least, most = passes(runs), passes(runs, unknown=True)
    return f"{least:,}{f' to {most:,}' * (most > least)} of {len(runs):,}"


def name_of(case: Case) -> str:
    name = f"Task `{case.id}`" if case.kind == "success" else f'"{excerpt(case.prompt or case.id, 80)}"'
    return name + (f" ({case.group})" if case.group else "")


def _stratum(ahead: Sequence[Run], behind: Sequence[Run]) -> Stratum:
    return Stratum(passes(ahead), len(ahead), passes(behind, unknown=True), len(behind))


def _change(cases: Sequence[Case]) -> Interval:
    old, new = [run for case in cases for run in case.old], [run for case in cases for run in case.new]
    lower = change(passes(old, unknown=True), passes(new), len(old))
    upper = change(passes(old), passes(new, unknown=True), len(old))
    return Interval((lower.estimate + upper.estimate) / 2, lower.lower, upper.upper)


def _measure(cases: Sequence[Case], margin: float, level: Fraction) -> Measure:
    interval = _change(cases)
    measure = Measure(cases[0].group, cases[0].kind, cases, interval, "no worse")
    if _fell(cases, level):
        return measure._replace(verdict="worse")
    if interval.lower <= -margin:
        more = _runs_to_tell(cases, len(cases[0].old), margin, level)
        return measure._replace(verdict="cannot tell", runs_to_tell=more)
    is_better = shows_gain([_stratum(case.new, case.old) for case in cases], level)
    return measure._replace(verdict="better") if is_better else measure


def _single(case: Case, planned: int, level: Fraction) -> Verdict:
    runs, old, new = len(case.old), passes(case.old, unknown=True), passes(case.new)
    if new < old and _fell([case], level):
        return "worse"
    interval = change(old, new, runs, _SECOND_LOOK if runs > planned else _FIRST_LOOK)
    return "no worse" if interval.lower > -COLLAPSE else "cannot tell"


def _runs_to_tell(cases: Sequence[Case], planned: int, margin: float, level: Fraction) -> int | None:
    """With room for chance: at the least number that would just do, half of all reruns would fall short."""
    made = sum(len(case.old) for case in cases)
    old = sum(passes(case.old, unknown=True) for case in cases) / made
    new = sum(passes(case.new) for case in cases) / made
    known = all(run.passed is not None for case in cases for run in (*case.old, *case.new))
    runs = planned
    while (runs := math.ceil(runs * 1.2)) <= MOST_RUNS:
        total = runs * len(cases)
        counts = round(old * total), round(new * total), total
        if change(*counts, 0.01).lower > -margin or (known and change(*counts, float(level) / 2).upper < 0):
            return runs
    return None


def _fall(cases: Sequence[Case]) -> str:
    old, new = [run for case in cases for run in case.old], [run for case in cases for run in case.new]
    return f"went from {tally(old)} runs to {tally(new)}"


def _cause(case: Case) -> str:
    note = next((run.note for run in case.new if not run.passed and run.note), "")
    return f" {excerpt(note, 240)}" if note else ""


def _falls(evidence: Evidence, measures: Sequence[Measure], verdicts: Sequence[Verdict]) -> Iterator[Finding]:
    for one in measures:
        if one.verdict == "worse":
            most = min(one.cases, key=lambda case: passes(case.new) - passes(case.old))
            yield COMPARE_WORSE.finding(
                f"{one.title} {_fall(one.cases)}. {name_of(most)} fell most.{_cause(most)}"
            )
    for case, verdict in zip(evidence.cases, verdicts, strict=True):
        if verdict == "worse":
            yield COMPARE_WORSE.finding(f"{name_of(case)} {_fall([case])}.{_cause(case)}")
    for script in evidence.scripts:
        if script.old and script.new is False:
            yield COMPARE_WORSE.finding(
                f"The script check `{script.id}` passed, and no longer does. {script.note}",
                fix="Mend the script. If the change is meant, name a suite that expects it with --suite.",
            )


def _doubts(
    evidence: Evidence, measures: Sequence[Measure], verdicts: Sequence[Verdict], margin: float
) -> Iterator[Finding]:
    for one in measures:
        if one.verdict == "cannot tell":
            yield COMPARE_UNSETTLED.finding(
                f"{one.title} {_fall(one.cases)}. It may have fallen by {-one.change.lower:.2f}, "
                f"and the margin is {margin:g}."
            )
    unsure = [case for case, one in zip(evidence.cases, verdicts, strict=True) if one == "cannot tell"]
    fallen = [case for case in unsure if passes(case.new) < passes(case.old, unknown=True)]
    for case in fallen:
        yield COMPARE_UNSETTLED.finding(
            f"{name_of(case)} {_fall([case])}, and may have collapsed.{_cause(case)}"
        )
    if rest := len(unsure) - len(fallen):
        yield COMPARE_UNSETTLED.finding(
            f"With {count(evidence.runs, 'run')} each, a fall of {COLLAPSE} is not ruled out in "
            f"{count(rest, 'case')}."
        )


def _vacuous(evidence: Evidence, measures: Sequence[Measure]) -> Iterator[Gap]:
    """What would pass any new version at all."""
    findings = []
    for one in measures:
        runs = [run for case in one.cases for run in (*case.old, *case.new)]
        if not passes(runs, unknown=True):
            message = f"{one.title}: neither version passes a single run, so no fall could show."
            findings.append(COMPARE_UNCOVERED.finding(message, fix="Add a case that the old version passes."))
    for script in evidence.scripts:
        if not script.new and not (script.old and script.new is False):
            message = f"The script check `{script.id}` shows nothing either way. {script.note}"
            findings.append(COMPARE_UNCOVERED.finding(message, fix="Mend the check, or the script."))
    if evidence.fixture:
        findings.append(COMPARE_FIXTURE.finding("A script stood in for the model, so this is a rehearsal."))
    if not (measures or evidence.scripts or evidence.gaps):
        findings.append(COMPARE_UNCOVERED.finding("No case of the suite meets what has changed."))
    return (Gap(Status.NOT_TESTED, finding) for finding in findings)
