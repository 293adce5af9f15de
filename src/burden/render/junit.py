"""The report for a CI's test view: JUnit XML. BLOCKED and NOT TESTED are errors, never skips."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from burden.core.errors import InputError
from burden.core.report import Case, Report, Table
from burden.core.status import Status, worst
from burden.render import text
from burden.render.verdict import findings_of, title_of


class _Outcome(NamedTuple):
    group: str
    name: str
    status: str
    message: str
    details: str


def render(report: Report) -> str:
    report = report._replace(findings=findings_of(report))
    whole = text.render(report)
    details = "" if report.status is Status.PASS else whole
    cases = [_Outcome("", "verdict", report.status, report.headline, details), *_outcomes(report)]
    properties = {"status": report.status, "headline": report.headline}
    if report.status is Status.PASS:
        # The command did not require these. As cases they would turn it red, or claim a pass.
        properties |= {f"{c.group}: {c.name}": c.status for c in cases if c.status is not Status.PASS}
        cases = [case for case in cases if case.status is Status.PASS]
    return _document(title_of(report), f"burden.{report.gate}", cases, properties, whole)


def render_error(error: InputError) -> str:
    whole = text.render_error(error)
    case = _Outcome("", "verdict", "ERROR", f"{error.code} {error}", whole)
    return _document("burden", "burden", [case], {"status": "ERROR"}, whole)


def _outcomes(report: Report) -> Iterator[_Outcome]:
    lines: dict[PurePath, list[str]] = defaultdict(list)
    for finding in report.findings:
        place, shown = PurePath(finding.path or ""), list(text.finding_lines([finding]))
        for folder in (place, *place.parents):
            lines[folder] += shown
    for case in _table_cases(report.tables) if report.cases is None else report.cases:
        details = "" if case.folder is None else "\n".join(lines[PurePath(case.folder)])
        yield _Outcome(case.group, case.name, case.status, case.message, details)


def _table_cases(tables: Sequence[Table]) -> list[Case]:
    cases: dict[tuple[str, str], Case] = {}
    for table in tables:
        for case in _rows(table):
            # Several runs come side by side first, with each dimension's worst status.
            cases.setdefault((case.group, case.name), case)
    return list(cases.values())


def _rows(table: Table) -> Iterator[Case]:
    """A row is a case if it opens with a name and a status, in either order."""
    for row in table.rows:
        if len(row) > 1 and isinstance(row[0], Status) != isinstance(row[1], Status):
            at = int(isinstance(row[0], Status))
            status = worst(cell for cell in row if isinstance(cell, Status))
            rest = [
                f"{title}: {cell}" if title else cell
                for index, (title, cell) in enumerate(zip(table.columns, row, strict=True))
                if index != at and cell and title != "Status"
            ]
            yield Case(table.columns[at], row[at], status, "; ".join(rest))


def _document(
    title: str, prefix: str, cases: Sequence[_Outcome], properties: dict[str, str], whole: str
) -> str:
    """All text passes through `inert`, which spells out every character that XML 1.0 forbids."""
    tags = [{"PASS": None, "FAIL": "failure"}.get(case.status, "error") for case in cases]
    counts = {"tests": len(cases), "failures": tags.count("failure"), "errors": tags.count("error")}
    totals = {name: str(number) for name, number in counts.items()}
    root = Element("testsuites", {"name": title, **totals})
    suite = SubElement(root, "testsuite", {"name": title, **totals, "skipped": "0"})
    listed = SubElement(suite, "properties")
    for name, value in properties.items():
        SubElement(listed, "property", name=text.inert(name), value=text.inert(str(value)))
    for case, tag in zip(cases, tags, strict=True):
        group = text.inert(f"{prefix}.{case.group}" if case.group else prefix)
        element = SubElement(suite, "testcase", classname=group, name=text.inert(case.name))
        message = text.inert(f"{case.status}: {case.message}".removesuffix(": "))
        attributes = {"type": str(case.status), "message": message} if tag else {}
        SubElement(element, tag or "system-out", attributes).text = case.details or message
    SubElement(suite, "system-out").text = whole
    indent(root)
    # ASCII, so that the declaration is true whatever encoding stdout has.
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="us-ascii").decode()}\n'
