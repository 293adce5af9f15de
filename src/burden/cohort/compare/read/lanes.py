"""From the paths on the command line to the two lanes."""

from pathlib import Path
from typing import NamedTuple

from burden.cohort.compare.model import LANES, Attempt, Lane, Request, Source, lane_key
from burden.cohort.compare.read.harbor import is_harbor, read_harbor
from burden.cohort.compare.read.harness import load
from burden.cohort.compare.read.inspect_log import is_inspect, open_archive, read_inspect
from burden.cohort.compare.read.promptfoo import is_empty_output, is_promptfoo, read_promptfoo
from burden.cohort.compare.read.skill_creator import is_skill_creator, read_skill_creator
from burden.cohort.compare.read.swebench import is_swebench, read_swebench
from burden.cohort.compare.read.table import read_csv, read_objects
from burden.cohort.compare.read.terminal_bench import (
    is_terminal_bench,
    read_runs,
    read_terminal_bench,
    runs_in,
)
from burden.core.documents import Document
from burden.core.errors import InputError
from burden.core.findings import Finding, Rule
from burden.core.json_lines import read_lines
from burden.core.report import count

LANE_IGNORED = Rule(
    "LANE-IGNORED",
    "The results hold a lane that is neither the baseline nor the candidate.",
    "If it is a misspelling of one of the two, correct it.",
    "note",
)

_USUAL_PAIRS = (
    LANES,
    ("old", "new"),
    ("control", "treatment"),
    ("before", "after"),
    ("old_skill", "new_skill"),
    ("old_skill", "with_skill"),
    ("without_skill", "with_skill"),
    ("without_skill", "new_skill"),
)
_LANES_LISTED = 10


class Results(NamedTuple):
    baseline: Lane
    candidate: Lane
    columns: dict[str, str]
    findings: list[Finding]


def read_results(request: Request) -> Results:
    sources = _read_sources(request)
    for source, path in zip(sources, request.paths, strict=True):
        if not source.attempts:
            raise InputError("DOCUMENT-INVALID", "There are no results here. Give a finished run.", path)
    findings = [finding for source in sources for finding in source.findings]
    if len(sources) == 1:
        groups = _by_lane(sources[0].attempts)
        lanes = _two_lanes(groups, request, ordered=sources[0].ordered)
        findings += [
            LANE_IGNORED.finding(
                f"`{name}` is left out: {count(len(rows), 'row')}.", rows[0].path, rows[0].line
            )
            for name, rows in groups.items()
            if name not in (lane.name for lane in lanes)
        ]
    else:
        names = (request.baseline, request.candidate)
        lanes = list(map(_only_lane, sources, names, request.paths, LANES))
    first, last = sources[0].columns, sources[-1].columns
    columns = {
        role: " and ".join(dict.fromkeys(side[role] for side in (first, last) if role in side))
        for role in first | last
    }
    return Results(lanes[0], lanes[1], columns, findings)


def _read_sources(request: Request) -> list[Source]:
    if len(request.paths) > 2:
        raise InputError("USAGE", "Give one table, or two results: the baseline's, then the candidate's.")
    documents = [_document(path) for path in request.paths]
    swebench = [document for document in documents if document and is_swebench(document.value)]
    if len(swebench) == 2:
        return read_swebench(swebench, request)
    if swebench:
        message = "Give two SWE-bench result files: the baseline's, then the candidate's."
        raise InputError("USAGE", message, swebench[0].path)
    if request.total is not None:
        raise InputError("USAGE", "--total applies only to SWE-bench results. Leave it out.")
    return [_read(path, document, request) for path, document in zip(request.paths, documents, strict=True)]


def _document(path: Path) -> Document | None:
    if path.is_dir() and not is_harbor(path):
        path = next(filter(Path.is_file, (path / "results.json", path / "benchmark.json")), path)
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix == ".eval":
        return open_archive(path)
    return load(path) if suffix == ".json" else None


def _read(path: Path, document: Document | None, request: Request) -> Source:
    if document is None and path.is_dir():
        runs = [] if is_harbor(path) else runs_in(path)
        return read_runs(path, runs, request) if runs else read_harbor(path, request)
    if document is None and path.suffix.lower() in (".jsonl", ".ndjson"):
        lines = list(read_lines(path))
        if is_promptfoo(values := [value for _, value in lines]):
            return read_promptfoo(Document(values, str(path)), request)
        return read_objects(lines, path, request) if lines else Source([], {})
    if document is None:
        return read_csv(path, request)
    if is_inspect(document.value):
        return read_inspect(document, request)
    if is_terminal_bench(document.value):
        return read_terminal_bench(document, request)
    if is_promptfoo(document.value):
        return read_promptfoo(document, request)
    if is_skill_creator(document.value):
        return read_skill_creator(document, request)
    if is_empty_output(document.value):
        return Source([], {})
    rows = document.value
    if isinstance(rows, dict) and rows and all(isinstance(row, dict) for row in rows.values()):
        rows = [{"unit": unit, **row} for unit, row in rows.items()]
        request = request._replace(columns={"unit": "unit"} | request.columns)
    if isinstance(rows, list):
        return read_objects(list(enumerate(rows, 1)), path, request)
    message = (
        "This is not a SWE-bench or Terminal-Bench result, an Inspect log or a list of rows, and it holds no "
        "runs of skill-creator or of a current promptfoo. For Harbor, give the folder."
    )
    raise document.error((), message)


def _by_lane(attempts: list[Attempt]) -> dict[str, list[Attempt]]:
    """Each lane under the first of its spellings."""
    keys = {name: lane_key(name) for name in {attempt.lane or "" for attempt in attempts}}
    groups: dict[str | float, list[Attempt]] = {}
    for attempt in attempts:
        groups.setdefault(keys[attempt.lane or ""], []).append(attempt)
    return {group[0].lane or "": group for group in groups.values()}


def _named(groups: dict[str, list[Attempt]], name: str | None, role: str, path: Path) -> Lane:
    for found, attempts in groups.items():
        if name is not None and lane_key(found) == lane_key(name):
            return Lane(found, attempts)
    problem = f"No lane is named `{name}`." if name else f"It is not plain which lane is the {role}."
    listed = ", ".join(list(groups)[:_LANES_LISTED]) + ", ..." * (len(groups) > _LANES_LISTED)
    raise InputError("USAGE", f"{problem} Pass --{role} with one of: {listed}.", path)


def _two_lanes(groups: dict[str, list[Attempt]], request: Request, *, ordered: bool) -> list[Lane]:
    (path,) = request.paths
    if len(groups) == 1:
        message = "This holds one lane. Give two results: the baseline's, then the candidate's."
        raise InputError("USAGE", message, path)
    names = [request.baseline, request.candidate]
    if names == [None, None]:
        keys = set(map(lane_key, groups))
        names = list(groups) if ordered and len(groups) == 2 else names
        names = next((list(pair) for pair in _USUAL_PAIRS if keys.issuperset(pair)), names)
    elif None in names and len(groups) == 2:
        given = request.baseline or request.candidate or ""
        other = next(name for name in groups if lane_key(name) != lane_key(given))
        names = [other if name is None else name for name in names]
    lanes = [_named(groups, name, role, path) for name, role in zip(names, LANES, strict=True)]
    if lanes[0].name == lanes[1].name:
        raise InputError("USAGE", "--baseline and --candidate name the same lane. Change one.")
    return lanes


def _only_lane(source: Source, name: str | None, path: Path, role: str) -> Lane:
    """A file of several lanes must not be taken for repeats of one."""
    groups = _by_lane(source.attempts)
    if len(groups) == 1:
        return Lane(name or str(path), source.attempts)
    lane = _named(groups, name or source.under_test, role, path)
    return lane._replace(name=f"{lane.name} in {path}") if source.under_test or source.ordered else lane
