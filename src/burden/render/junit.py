"""The report for a CI's test view: JUnit XML. BLOCKED and NOT TESTED are errors, never skips."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from burden.core.errors import InputError
from burden.core.report import Report
from burden.core.status import Status
from burden.core.table import Case, cases_in
from burden.render import text
from burden.render.ci import findings_of, title_of


def render(report: Report) -> str:
    report = report._replace(findings=findings_of(report))
    whole = text.render(report)
    details = "" if report.status is Status.PASS else whole
    cases = [Case("", "verdict", report.status, report.headline, details), *_cases(report)]
    properties = {"status": report.status, "headline": report.headline}
    if report.status is Status.PASS:
        # The command did not require these. As cases they would turn it red, or claim a pass.
        properties |= {f"{c.group}: {c.name}": c.status for c in cases if c.status is not Status.PASS}
        cases = [case for case in cases if case.status is Status.PASS]
    return _document(title_of(report), f"burden.{report.gate}", cases, properties, whole)


def render_error(error: InputError) -> str:
    whole = text.render_error(error)
    case = Case("", "verdict", "ERROR", f"{error.code} {error}", whole)
    return _document("burden", "burden", [case], {"status": "ERROR"}, whole)


def _cases(report: Report) -> Iterator[Case]:
    cases = cases_in(report.tables) if report.cases is None else report.cases
    lines: dict[PurePath, list[str]] = {PurePath(case.folder): [] for case in cases if case.folder}
    for finding in report.findings:
        place = PurePath(finding.path or "")
        for folder in lines.keys() & {place, *place.parents}:
            lines[folder] += text.finding_lines([finding])
    for case in cases:
        yield case._replace(details="\n".join(lines[PurePath(case.folder)])) if case.folder else case


def _document(title: str, prefix: str, cases: Sequence[Case], properties: dict[str, str], whole: str) -> str:
    """All text passes through `printable`, which spells out every character that XML 1.0 forbids."""
    tags = [{"PASS": None, "FAIL": "failure"}.get(case.status, "error") for case in cases]
    counts = {"tests": len(cases), "failures": tags.count("failure"), "errors": tags.count("error")}
    totals = {name: str(number) for name, number in counts.items()}
    root = Element("testsuites", {"name": title, **totals})
    suite = SubElement(root, "testsuite", {"name": title, **totals, "skipped": "0"})
    listed = SubElement(suite, "properties")
    for name, value in properties.items():
        SubElement(listed, "property", name=text.printable(name), value=text.printable(str(value)))
    for case, tag in zip(cases, tags, strict=True):
        group = text.printable(f"{prefix}.{case.group}" if case.group else prefix)
        element = SubElement(suite, "testcase", classname=group, name=text.printable(case.name))
        message = text.printable(f"{case.status}: {case.message}".removesuffix(": "))
        attributes = {"type": str(case.status), "message": message} if tag else {}
        SubElement(element, tag or "system-out", attributes).text = case.details or message
    SubElement(suite, "system-out").text = whole
    indent(root)
    # ASCII, so that the declaration is true whatever encoding stdout has.
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="us-ascii").decode()}\n'
