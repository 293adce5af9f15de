"""The report for code scanning: SARIF 2.1.0, with what GitHub requires of it."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote

from burden import __version__
from burden.core.errors import ERROR_CODES, InputError
from burden.core.findings import Finding, Rule, has_error
from burden.core.report import Report
from burden.core.status import Status
from burden.render.ci import findings_of, title_of
from burden.render.json import dump
from burden.render.text import printable

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
MOST_RESULTS = 25_000
"""GitHub rejects a run with more."""
MOST_LOCATIONS = 100
"""GitHub shows no more of one result."""

_VERDICT = Rule(
    "verdict",
    "The gate did not pass. What is blocked or not tested is never a pass.",
    "Run the command with --format text to see what is missing.",
)


def render(report: Report, *, rules: Sequence[Rule] = (), subject: str = ".") -> str:
    """`rules` explain the codes. A finding with no place of its own is put on `subject`."""
    findings = findings_of(report)
    if report.status is not Status.PASS and not has_error(findings):
        findings.insert(0, _VERDICT.finding(f"{report.status}: {report.headline}"))
    invocation = {
        "executionSuccessful": report.status in (Status.PASS, Status.FAIL),
        "exitCode": report.status.exit_code,
        "exitCodeDescription": f"{report.status}: {report.headline}",
    }
    properties = {
        "gate": report.gate,
        "title": title_of(report),
        "status": report.status,
        "headline": report.headline,
        "omittedResults": max(len(findings) - MOST_RESULTS, 0),
        "tables": [{"columns": table.columns, "rows": table.rows} for table in report.tables if table.rows],
        **({report.closing.key: list(report.closing.lines)} if report.closing else {}),
    }
    return _sarif_log(findings[:MOST_RESULTS], [*rules, _VERDICT], subject, invocation, properties)


def render_error(error: InputError) -> str:
    """With a result, since a log with none reads as a clean scan."""
    rule = Rule(
        error.code, ERROR_CODES.get(error.code, error.code), "Put it right and run the command again."
    )
    invocation = {
        "executionSuccessful": False,
        "exitCode": 2,
        "toolExecutionNotifications": [{"level": "error", "message": _message(str(error))}],
    }
    finding = rule.finding(error.message, error.path, error.line)
    return _sarif_log([finding], [rule], ".", invocation, {"status": "ERROR"})


def _sarif_log(
    findings: Sequence[Finding],
    rules: Sequence[Rule],
    subject: str,
    invocation: dict[str, Any],
    properties: dict[str, Any],
) -> str:
    known = {one.code: Rule(one.code, one.code, one.fix, one.severity) for one in findings}
    known |= {rule.code: rule for rule in rules if rule.code in known}
    codes = sorted(known)
    driver = {"name": "burden", "version": __version__, "rules": [_descriptor(known[c]) for c in codes]}
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": list(_results(findings, codes, subject)),
        "properties": properties,
    }
    return dump({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]})


def _descriptor(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.code,
        "shortDescription": _message(rule.reason),
        "fullDescription": _message(f"{rule.reason} {rule.fix}"),
        "help": _message(rule.fix),
        "defaultConfiguration": {"level": rule.severity},
    }


def _results(findings: Sequence[Finding], codes: list[str], subject: str) -> Iterator[dict[str, Any]]:
    seen: Counter[str] = Counter()
    for finding in findings:
        uri = _uri(finding.path or subject)
        line = finding.line if finding.path else None
        physical = {"artifactLocation": {"uri": uri}, "region": {"startLine": line or 1}}
        location: dict[str, Any] = {"physicalLocation": physical}
        if finding.pointer:
            location["logicalLocations"] = [{"fullyQualifiedName": finding.pointer}]
        # Without the line and the message's figures, which change while the fault stays.
        identity = (finding.code, uri, finding.pointer, re.sub(r"\d+", "0", finding.message))
        digest = sha256(ascii(identity).encode()).hexdigest()[:32]
        seen[digest] += 1
        fingerprints = {"burdenFinding/v1": f"{digest}:{seen[digest]}"}
        if not line:
            # GitHub reads only this key. Its uploader would give all of these the hash of line 1, or none.
            fingerprints["primaryLocationLineHash"] = fingerprints["burdenFinding/v1"]
        yield {
            "ruleId": finding.code,
            "ruleIndex": codes.index(finding.code),
            "level": finding.severity,
            "message": _message(f"{finding.message} Fix: {finding.fix}"),
            "locations": [location],
            **({"relatedLocations": _related(finding)} if finding.places else {}),
            "partialFingerprints": fingerprints,
        }


def _related(finding: Finding) -> list[dict[str, Any]]:
    return [
        {
            "id": number,
            "physicalLocation": {
                "artifactLocation": {"uri": _uri(path or ".")},
                "region": {"startLine": line or 1},
            },
        }
        for number, (path, line) in enumerate(finding.places[1:MOST_LOCATIONS], 1)
    ]


def _uri(path: str) -> str:
    """Relative to the working directory, for all that is inside it. GitHub shows no file behind a link."""
    place = Path(os.path.normpath(path))
    if os.path.exists(path) and (real := Path(path).resolve()).is_relative_to(Path.cwd()):
        place = real
    if place.is_absolute():
        if not place.is_relative_to(Path.cwd()):
            return place.as_uri()
        place = place.relative_to(Path.cwd())
    return quote(os.fsencode(place.as_posix()))


def _message(text: str) -> dict[str, str]:
    """In SARIF, `{0}` is a placeholder and `[a](b)` is a link."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text)).replace("{", "{{").replace("}", "}}")}
