"""A comparison as a report. Its tables are short, as they go into a pull request's comment."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from burden.core import figures
from burden.core.figures import Caveat, Cell, Figure, Grid, GridRow, Intervals, Level, Transcripts
from burden.core.findings import Finding, Rule
from burden.core.report import Case as TestCase
from burden.core.report import Closing, Figures, Report, Table, count
from burden.core.status import Status, pass_if
from burden.skill.compare.bounds import Interval, ratio
from burden.skill.compare.judge import TITLES, Judgement, Measure, Verdict, name_of, passes, tally
from burden.skill.compare.model import Case, Evidence, Run, Subject

COMPARE_INSENSITIVE = Rule(
    "COMPARE-INSENSITIVE",
    "Tasks that pass as often with no skill would also pass a version that says nothing.",
    "Add a task, or an assertion, that needs what only the skill knows.",
    "warning",
)

_STATUS: dict[Verdict, Status] = {
    "better": Status.PASS,
    "no worse": Status.PASS,
    "cannot tell": Status.NOT_TESTED,
    "worse": Status.FAIL,
}
_MOST_CHANGED = 10
_COSTS = {"tokens": ("Tokens a run", "{:,.0f}"), "seconds": ("Seconds a run", "{:,.1f}")}


def compare_report(
    subject: Subject,
    evidence: Evidence,
    judgement: Judgement,
    margin: float,
    transcripts: Transcripts | None = None,
) -> Report:
    pairs = list(zip(evidence.cases, judgement.cases, strict=True))
    changed = sorted(
        (pair for pair in pairs if _moved(pair[0]) or pair[1] == "worse"),
        key=lambda pair: (pair[1] != "worse", _moved(pair[0])),
    )
    tasks = [one for one in judgement.measures if one.kind == "success"]
    costs = [_cost(one, key) for one in tasks for key in _COSTS]
    rows = [*map(_measure_row, judgement.measures), *map(_cost_row, costs)]
    scripts = [
        (one.id, *({True: "passes", False: "fails", None: "blocked"}[arm] for arm in (one.old, one.new)))
        for one in evidence.scripts
    ]
    tables = [
        Table(("Measure", "No skill", "Old", "New", "Change [interval]", "Verdict"), rows),
        _changed_table([case for case, _ in changed]),
        Table(("Script check", "Old", "New"), scripts),
    ]
    data = {
        "verdict": judgement.verdict,
        "old": subject.old,
        "new": subject.new,
        "identical": evidence.identical,
        "fixture": evidence.fixture,
        "margin": margin,
        "runs": evidence.runs,
        "runsToTell": judgement.runs_to_tell,
        "changedFiles": list(subject.changed),
        "suite": {"used": subject.suite, "changes": list(subject.suite_changes)},
        "hosts": list(subject.hosts),
        "judges": list(subject.judges),
        "measures": [*map(_measure_json, judgement.measures)],
        "costs": costs,
        "cases": [_case_json(*pair) for pair in pairs],
        "scripts": [one._asdict() for one in evidence.scripts],
    }
    return Report(
        "skill.compare",
        judgement.status,
        _headline(subject, evidence, judgement, margin),
        [*judgement.findings, *subject.warnings, *_insensitive(tasks)],
        data,
        [table for table in tables if table.rows],
        grouped=True,
        closing=Closing("scope", "What this rests on", list(_scope(subject, evidence))),
        figures=Figures(lambda: _figures(evidence, judgement, margin, changed, transcripts)),
        cases=[
            TestCase("Measure", one.title, _STATUS[one.verdict], _shown(one.change))
            for one in judgement.measures
        ]
        + [
            TestCase(
                TITLES[case.kind], name_of(case), _STATUS[one], f"{tally(case.old)}, then {tally(case.new)}"
            )
            for case, one in pairs
        ],
    )


def _headline(subject: Subject, evidence: Evidence, judgement: Judgement, margin: float) -> str:
    new, old = subject.new, subject.old
    if evidence.identical:
        return f"No worse: {new} gives an agent the same bytes as {old}, so no trial was needed."
    if judgement.verdict == "cannot tell":
        said = f"Cannot tell whether {new} is worse than {old}."
        if runs := judgement.runs_to_tell:
            said += f" If the rates hold, {count(runs - evidence.runs, 'more run')} of each case would tell."
        return said
    within = f" No rate fell by {margin:g} or more." if judgement.measures else " Only script checks ran."
    said = f"{judgement.verdict.capitalize()}: {new} against {old}."
    return said + within * (judgement.status is Status.PASS) + " This is a fixture." * evidence.fixture


def _moved(case: Case) -> float:
    return (passes(case.new) - passes(case.old)) / len(case.old)


def _arms(cases: Sequence[Case]) -> dict[str, list[Run]]:
    return {arm: [run for case in cases for run in getattr(case, arm)] for arm in ("none", "old", "new")}


def _shown(change: Interval) -> str:
    return "{:+.2f} [{:+.2f}, {:+.2f}]".format(*change)


def _measure_row(one: Measure) -> tuple[str, ...]:
    tallies = (tally(runs) if runs else "" for runs in _arms(one.cases).values())
    return (one.title, *tallies, _shown(one.change), one.verdict)


def _measure_json(one: Measure) -> dict[str, Any]:
    arms = {
        arm: {"passes": passes(runs), "unknown": sum(run.passed is None for run in runs), "runs": len(runs)}
        for arm, runs in _arms(one.cases).items()
        if runs
    }
    return {
        "kind": one.kind,
        "group": one.group,
        "verdict": one.verdict,
        "change": one.change._asdict(),
        **arms,
    }


def _cost(one: Measure, key: str) -> dict[str, Any]:
    """A trial that did not complete has no figures."""
    values = {
        arm: [[getattr(run, key) for run in getattr(case, arm) if run.seconds] for case in one.cases]
        for arm in ("none", "old", "new")
    }
    means = {arm: fmean(map(fmean, cases)) if all(cases) else None for arm, cases in values.items()}
    interval = ratio(values["old"], values["new"])
    return {"kind": key, "group": one.group, **means, "ratio": interval and interval._asdict()}


def _cost_row(cost: dict[str, Any]) -> tuple[str, ...]:
    title, form = _COSTS[cost["kind"]]
    means = (form.format(cost[arm]) if cost[arm] else "unknown" for arm in ("none", "old", "new"))
    times = "x{estimate:.2f} [{lower:.2f}, {upper:.2f}]".format(**cost["ratio"]) if cost["ratio"] else ""
    return (title + (f" ({cost['group']})" if cost["group"] else ""), *means, times, "not judged")


def _changed_table(cases: Sequence[Case]) -> Table:
    def row(case: Case) -> tuple[str, ...]:
        fell = _moved(case) < 0
        # One run from each side of the change. The start of a digest finds its file in the store.
        shown = [
            next((run.transcript for run in runs if run.transcript and bool(run.passed) is wanted), "")
            for runs, wanted in ((case.old, fell), (case.new, not fell))
        ]
        digests = ", ".join(digest.removeprefix("sha256:")[:10] or "none" for digest in shown)
        return (name_of(case).replace("`", ""), tally(case.old), tally(case.new), digests)

    rest = len(cases) - _MOST_CHANGED
    more = [(f"and {rest:,} more, in the HTML and JSON reports", "", "", "")] * (rest > 0)
    return Table(("Changed case", "Old", "New", "Transcripts"), [*map(row, cases[:_MOST_CHANGED]), *more])


def _case_json(case: Case, verdict: Verdict) -> dict[str, Any]:
    arms = {arm: [run._asdict() for run in runs] for arm, runs in _arms([case]).items() if runs}
    about = {"id": case.id, "kind": case.kind, "group": case.group, "prompt": case.prompt}
    return about | {"verdict": verdict, "change": _moved(case)} | arms


def _insensitive(tasks: Sequence[Measure]) -> Iterator[Finding]:
    for one in tasks:
        none, old, new = _arms(one.cases).values()
        if passes(none) and passes(none) >= max(passes(old, unknown=True), passes(new, unknown=True)):
            yield COMPARE_INSENSITIVE.finding(
                f"{one.title} is {tally(none)} with no skill, and neither version does better."
            )


def _scope(subject: Subject, evidence: Evidence) -> Iterator[str]:
    if not evidence.identical:
        files, rest = ", ".join(subject.changed[:5]), len(subject.changed) - 5
        yield f"Changed: {files}{f' and {rest:,} more' * (rest > 0)}."
        agents = [f"{one['host']} with {', '.join(one['models']) or 'no answer'}" for one in subject.hosts]
        runs = f", {count(evidence.runs, 'run')} a case on {'; '.join(agents)}" if agents else ""
        yield f"Both versions were held to {subject.suite}{runs}."
    if subject.same_routing:
        yield "All that a host routes by is unchanged, so no routing trial was needed."
    if subject.judges:
        yield f"Rubrics were judged by {', '.join(subject.judges)}. No calibration is asked for here."
    yield (
        "Not compared: structure, safety, portability, and all that the suite does not ask. "
        "This is no release gate; burden skill run is."
    )


def _figures(
    evidence: Evidence,
    judgement: Judgement,
    margin: float,
    changed: Sequence[tuple[Case, Verdict]],
    transcripts: Transcripts | None,
) -> Iterator[Figure | Caveat]:
    if evidence.fixture:
        yield Caveat("Fixture", "A script stood in for the model, so this proves nothing of a real agent.")
    levels = [Level("floor", -margin, f"margin {-margin:g}"), Level("reference", 0, "no change")]
    extent = [end for one in judgement.measures for end in one.change]
    rows = [
        figures.Interval(
            one.title, *one.change, _shown(one.change), levels, _STATUS[one.verdict], True, extent
        )
        for one in judgement.measures
    ]
    yield Figure("Change", "New less old. The whole interval has to clear the margin.", Intervals(rows))
    grid = [
        GridRow(name_of(case).replace("`", ""), f"{title}: {tally(runs)}", [*map(_cell, runs)])
        for case, _ in changed
        for title, runs in zip(("No skill", "Old", "New"), _arms([case]).values(), strict=True)
        if runs
    ]
    yield Figure("Changed cases", "Each run opens its transcript.", Grid(grid, transcripts))


def _cell(run: Run) -> Cell:
    if run.passed is None:
        return Cell(Status.NOT_TESTED, "unknown", run.transcript)
    return Cell(pass_if(run.passed), "passed" if run.passed else "failed", run.transcript)
