"""A scorecard's dimensions and timeline, for a page."""

from collections.abc import Iterator, Mapping, Sequence

from burden.core.events import Event
from burden.core.figures import Cell, Figure, Funnel, Grid, GridRow, Mark, Passage, Timeline
from burden.core.report import Table
from burden.scorecard.derive.timeline import Kind, TimelineEntry
from burden.scorecard.funnel import effort_text, interval_text, stages, stalled_text
from burden.scorecard.model import Scorecard
from burden.scorecard.result import Result

_LANES: dict[Kind, str] = {
    "scaffold": "Scaffold",
    "planning-checkpoint": "Planning checkpoint",
    "mutation": "Mutation",
    "evidence": "Evidence",
    "product-checkpoint": "Product checkpoint",
    "change": "Change event",
    "browser-proof": "Browser proof",
    "release": "Release check",
    "claim": "Claim",
    "intervention": "Intervention",
    "gap": "Gap in the record",
    "omitted": "Left out",
}


def figures(
    card: Scorecard, tables: Sequence[Table], moments: Sequence[TimelineEntry] | None
) -> Iterator[Figure]:
    dimensions, facts, evidence = tables
    if moments is None:
        note = (
            "A scorecard records the position of only these events. `burden scorecard derive` shows the rest."
        )
        yield timeline("Timeline", list(_recorded(card)))._replace(note=note)
    else:
        yield timeline("Timeline", moments)
    yield Figure("Dimensions", "", dimensions)
    yield Figure("Chronology", "What the record does not show is unknown, and never a success.", facts)
    yield Figure("Evidence of order", "", evidence)


def funnel(result: Result, table: Table, events: Mapping[str, Sequence[Event]]) -> Iterator[Figure]:
    """`events` has each run's transcript in order, by its name. It is empty for a run that left none."""
    passages = []
    for one in stages(result):
        interval, stalled, effort = interval_text(one.tally), stalled_text(one), effort_text(one.effort)
        text = f"{one.tally}" + f" (95% interval {interval})" * bool(interval)
        notes = [f"Stalled here: {stalled}."] * bool(stalled) + [f"Took {effort}."] * bool(effort)
        passages.append(Passage(one.id, one.tally.counts, text, " ".join(notes)))
    note = (
        "How many runs got through each step. Blocked runs are in no rate. "
        "Turns, tokens and time are medians, from the start of a run to the step's success."
    )
    yield Figure("Funnel", note, Funnel(passages), table)
    rows = []
    for name in result.steps:
        outcomes = zip(events, (run.steps[name] for run in result.runs), strict=True)
        cells = [
            Cell(one.status, one.status.lower(), file if events[file] else "", one.order, one.notes)
            for file, one in outcomes
        ]
        rows.append(GridRow(name, "", cells))
    yield Figure("Steps by run", "A transcript opens at the decisive event.", Grid(rows, events.get))


def timeline(title: str, moments: Sequence[TimelineEntry]) -> Figure:
    marks = [
        Mark(one.order, _LANES[one.kind], one.source, one.text, one.ok, one.kind == "change")
        for one in moments
    ]
    note = "In order, from left to right. Of several mutations in a row, only the first is marked."
    return Figure(title, note, Timeline(list(_LANES.values()), marks))


def _recorded(card: Scorecard) -> Iterator[TimelineEntry]:
    staged = card.staged_change_chronology
    known: list[tuple[int | None, Kind, str]] = [
        (staged.disclosure_order, "change", staged.disclosure_evidence),
        (staged.first_post_change_mutation_order, "mutation", staged.first_post_change_mutation_evidence),
    ]
    yield from sorted(
        TimelineEntry(order, "", kind, text) for order, kind, text in known if order is not None
    )
