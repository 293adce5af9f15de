"""`plan verify`: a record must equal the one that this Burden makes from the same measurement.

No digest in the record is trusted, so recomputing them does a forger no good. The raw timings are taken as
given: only measuring again can check those.
"""

import json
from collections.abc import Iterator
from typing import Any

from msgspec import to_builtins

from burden.core.documents import Document, Steps
from burden.core.findings import Finding, Rule, has_error, json_pointer
from burden.core.report import Report, Table, count
from burden.core.status import Status, pass_if
from burden.core.typed import convert_versioned
from burden.core.yaml_text import Lines
from burden.plan.selfcheck.cases import cases_table, misjudged
from burden.plan.selfcheck.record import BATCH_SIZE, BATCHES, Floor, Record, source_digest, true_record

_AGAIN = "Make a new record with `burden plan selfcheck --measure -o FILE`, and do not edit it."

RECORD_STALE = Rule(
    "RECORD-STALE", "The record was made by other source code, so it says nothing of this grader.", _AGAIN
)
RECORD_RUBRIC = Rule(
    "RECORD-RUBRIC", "The record's dimensions, weights or thresholds are not those that grade plans.", _AGAIN
)
RECORD_SCHEMA = Rule(
    "RECORD-SCHEMA", "The record's schemas are not those that plans and contexts are held to.", _AGAIN
)
RECORD_CASES = Rule("RECORD-CASES", "The record's cases do not come out so when graded again.", _AGAIN)
RECORD_FIGURES = Rule(
    "RECORD-FIGURES",
    "The record's figures or floors do not follow from its measurement, or it measured too little.",
    _AGAIN,
)
RECORD_CLAIM = Rule(
    "RECORD-CLAIM", "The record claims what the grader does not do, or drops one of its limits.", _AGAIN
)
FLOOR_MISSED = Rule(
    "FLOOR-MISSED",
    "The grader took more time or memory than it may.",
    "Measure again on an idle machine. If this stays, report it with the record.",
)
FLOOR_UNMEASURED = Rule(
    "FLOOR-UNMEASURED",
    "Memory growth was not measured, and an unknown is not a pass.",
    "Measure on Linux, where Burden can read resident memory.",
    "warning",
)

_RULES = {
    "burdenVersion": RECORD_STALE,
    "sourceDigest": RECORD_STALE,
    "rubric": RECORD_RUBRIC,
    "schemas": RECORD_SCHEMA,
    "cases": RECORD_CASES,
    "floors": RECORD_FIGURES,
    "latencyMs": RECORD_FIGURES,
    "claims": RECORD_CLAIM,
}
_ABSENT = object()
_LONGEST_SHOWN = 80


def verify(document: Document) -> Report:
    record = convert_versioned(document, Record, "recordVersion")
    true = true_record(record)
    faults = [*_mismatches(record, true), *_too_little(record), *_floors(true)]
    lines = Lines(document.text)
    findings = [
        rule.finding(message, document.path, lines.of(steps), pointer=json_pointer(*steps))
        for rule, steps, message in faults
    ]
    findings += misjudged(true.cases)
    status = Status.FAIL if has_error(findings) else Status.NOT_TESTED if findings else Status.PASS
    return Report(
        "plan.verify",
        status,
        _headline(findings, true),
        findings,
        {key: value for key, value in to_builtins(true).items() if key in ("cases", "floors", "latencyMs")},
        [cases_table(true.cases), _floors_table(true)],
    )


def _mismatches(record: Record, true: Record) -> Iterator[tuple[Rule, Steps, str]]:
    """The first in each part of the record: one removed row would shift all that follow."""
    theirs, ours = to_builtins(record), to_builtins(true)
    for key, rule in _RULES.items():
        # A document's changed content says more than its changed digest.
        differences = _differences(theirs[key], ours[key], (key,))
        if first := min(differences, key=lambda one: one[0][-1] == "digest", default=None):
            steps, said, found = first
            name = ".".join(map(str, steps))
            yield rule, steps, f"For `{name}` the record has {_shown(said)}; Burden finds {_shown(found)}."


def _differences(theirs: Any, ours: Any, steps: Steps) -> Iterator[tuple[Steps, Any, Any]]:
    if isinstance(theirs, list) and isinstance(ours, list):
        theirs, ours = dict(enumerate(theirs)), dict(enumerate(ours))
    elif not (isinstance(theirs, dict) and isinstance(ours, dict)):
        if theirs != ours or isinstance(theirs, bool) != isinstance(ours, bool):
            yield steps, theirs, ours
        return
    for key in ours | theirs:
        yield from _differences(theirs.get(key, _ABSENT), ours.get(key, _ABSENT), (*steps, key))


def _shown(value: Any) -> str:
    text = "nothing" if value is _ABSENT else json.dumps(value)
    return text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "..."


def _too_little(record: Record) -> Iterator[tuple[Rule, Steps, str]]:
    batches, size = len(record.measurement.batch_nanoseconds), record.measurement.batch_size
    if (batches, size) != (BATCHES, BATCH_SIZE):
        message = (
            f"The record has {count(batches, 'batch', 'batches')} of {size:,}, not {BATCHES} of {BATCH_SIZE}."
        )
        yield RECORD_FIGURES, ("measurement",), message


def _floors(true: Record) -> Iterator[tuple[Rule, Steps, str]]:
    for key, name, floor, measured, limit in _floor_rows(true):
        if floor.met is None:
            yield FLOOR_UNMEASURED, ("floors", key), f"{name} is not known."
        elif not floor.met:
            yield FLOOR_MISSED, ("floors", key), f"{name} is {measured}, and must be {limit}."


def _floor_rows(record: Record) -> Iterator[tuple[str, str, Floor, str, str]]:
    for key, name, floor, bound, unit in (
        ("p95Ms", f"The p95 of {BATCH_SIZE} grades", record.floors.p95_ms, "under", "ms"),
        ("rssGrowthMib", "Memory growth", record.floors.rss_growth_mib, "at most", "MiB"),
    ):
        measured = "" if floor.measured is None else f"{floor.measured:,.1f} {unit}"
        yield key, name, floor, measured, f"{bound} {floor.limit:g} {unit}"


def _floors_table(record: Record) -> Table:
    rows = [
        (Status.NOT_TESTED if floor.met is None else pass_if(floor.met), name, measured, limit)
        for _, name, floor, measured, limit in _floor_rows(record)
    ]
    return Table(("Status", "Floor", "Measured", "Limit"), rows)


def _headline(findings: list[Finding], true: Record) -> str:
    if any(finding.code == RECORD_STALE.code for finding in findings):
        return "The record's source digest is stale: it is not of this grader."
    if findings:
        return f"The record does not prove the grader: {count(len(findings), 'finding')}."
    grader = "this grader" if true.source_digest == source_digest() else "the released grader of rubric 1.0.0"
    return f"The record is true of {grader}, and its raw measurement, taken as given, meets the floors."
