"""A candidate's layers, runs, artifacts and hosts, for a page."""

from collections.abc import Iterator

from burden.core.figures import Caveat, Cell, Figure, Grid, GridRow, Pair, Pairs, Pane, Transcripts
from burden.core.report import Table
from burden.core.status import Status, pass_if
from burden.skill.evidence.model import Cases, Check, CheckRun, TaskRun
from burden.skill.judge import SOURCES, Judgement
from burden.skill.layers.artifact import Arm, Scored, score_all
from burden.skill.layers.triggering import observe
from burden.skill.layers.verdict import on_host

_LAYERS_NOTE = "A release needs all eight to pass, on captured evidence."


def plugin_figures(plugin: Judgement, layers: Table, store: Transcripts | None) -> Iterator[Figure | Caveat]:
    yield Figure("Layers", f"Each is the worst among the skills. {_LAYERS_NOTE}", layers)
    for skill in plugin.skills.values():
        for one in figures(skill, layers, store):
            if isinstance(one, Caveat):
                yield one._replace(name=f"{skill.name}: {one.name}")
            # The report's own tables have these rows, for every skill.
            elif not isinstance(one.body, Table):
                yield one._replace(title=f"{skill.name}: {one.title}")


def figures(judgement: Judgement, layers: Table, store: Transcripts | None) -> Iterator[Figure | Caveat]:
    yield Figure("Layers", _LAYERS_NOTE, layers)
    if (evidence := judgement.evidence) is None:
        return
    captured = judgement.readiness.captured
    if fixtures := [one for one in SOURCES if judgement.layers[one].summary and SOURCES[one] not in captured]:
        meaning = (
            f"The evidence is a rehearsal, and proves nothing of a real agent, in: {', '.join(fixtures)}."
        )
        yield Caveat("Fixture", meaning)
    if not judgement.readiness.intact:
        yield Caveat(
            "Evidence not intact", "It is stale or was changed. The runs below are only what it claims."
        )
    note = "A run passes when the skill is picked if, and only if, it should be."
    if any(len(one.predictions) > evidence.cases.runs for one in observe(evidence.cases)):
        note += f" Precision and recall count the first {evidence.cases.runs} of each prompt."
    yield Figure("Triggering", note, Grid(list(_trigger_rows(evidence.cases)), store))
    tasks = score_all(evidence.artifacts)
    note = "Each task, with the skill and without it. A skill has to do better than its absence."
    if (planned := evidence.artifacts.planned_runs) and any(
        len(one.task.with_skill) > planned for one in tasks
    ):
        note += f" The gain counts the first {planned} runs of each arm."
    yield Figure("Tasks", note, Grid([row for one in tasks for row in _task_rows(one)], store))
    note = "Each side shows its first run with the more common result."
    yield Figure("Artifacts", note, Pairs([_pair(one) for one in tasks]))
    rows = [_check_row(one, "Script") for one in evidence.checks.script_checks]
    rows += [_check_row(one, "Safety") for one in evidence.checks.safety_checks]
    yield Figure("Scripts and safety", "", Grid(rows, store))
    for table in judgement.layers["portability"].tables:
        yield Figure("Hosts", "A native host runs the skill as it is.", table)


def _trigger_rows(cases: Cases) -> Iterator[GridRow]:
    for _, case, predictions in observe(cases):
        digests = dict(enumerate(case.transcript_digests))
        cells = [
            Cell(pass_if(picked is case.expected), "picked" if picked else "not picked", digests.get(run, ""))
            for run, picked in enumerate(predictions)
        ]
        note = f"Should {'' if case.expected else 'not '}be picked{on_host(case.observed_on)}"
        note += ". It names the skill, so it is no part of recall" * case.named
        yield GridRow(case.prompt, note, cells)


def _arms_of(scored: Scored) -> list[tuple[str, Arm, list[TaskRun]]]:
    return [
        ("Without the skill", scored.baseline, scored.task.baseline),
        ("With the skill", scored.with_skill, scored.task.with_skill),
    ]


def _task_rows(scored: Scored) -> Iterator[GridRow]:
    for title, arm, runs in _arms_of(scored):
        # To fall short without the skill is what is hoped for, so it is not marked as a failure.
        short = Status.FAIL if arm is scored.with_skill else None
        cells = [
            Cell(
                short if unmet else Status.PASS,
                f"{len(unmet)} unmet" if unmet else "met",
                run.transcript_digest,
            )
            for run, unmet in zip(runs, arm.failures, strict=True)
        ]
        yield GridRow(scored.task.id, title, cells)


def _pair(scored: Scored) -> Pair:
    panes = []
    for title, arm, runs in _arms_of(scored):
        passed = arm.rate > 0.5
        run, unmet = next(one for one in zip(runs, arm.causes, strict=True) if bool(one[1]) is not passed)
        note = f"Passes {arm}." + (f" Not met: {unmet}." if unmet else "")
        panes.append(Pane(title, pass_if(passed), note, run.output))
    return Pair(scored.task.id, *panes)


def _check_row(check: Check, kind: str) -> GridRow:
    def cell(run: CheckRun) -> Cell:
        if run.escapes:
            return Cell(Status.FAIL, "escaped", run.transcript_digest)
        if check.blocked:
            return Cell(Status.BLOCKED, "blocked", run.transcript_digest)
        return Cell(pass_if(run.passed), "passed" if run.passed else "failed", run.transcript_digest)

    # A check can fail although each of its runs passed, as when their outputs differ.
    result = "" if check.passed else ", blocked" if check.blocked else ", failed"
    runs = check.runs or [CheckRun(check.passed)]
    return GridRow(check.id, f"{kind}{result}: {check.evidence}", [*map(cell, runs)])
