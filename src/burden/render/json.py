"""The report for programs."""

import json
from typing import Any

from burden import __version__
from burden.core.errors import InputError
from burden.core.findings import Finding, by_severity
from burden.core.report import Report

REPORT_VERSION = 1


def render(report: Report) -> str:
    return dump(
        {
            "reportVersion": REPORT_VERSION,
            "tool": {"name": "burden", "version": __version__},
            "gate": report.gate,
            "status": report.status,
            **({"additions": [one._asdict() for one in report.additions]} if report.additions else {}),
            **report.data,
            "findings": [_finding(finding) for finding in by_severity(report.findings)],
            **({report.closing.key: list(report.closing.lines)} if report.closing else {}),
        }
    )


def _finding(finding: Finding) -> dict[str, Any]:
    fields = {key: value for key, value in finding._asdict().items() if key not in ("cause", "places")}
    if finding.places:
        fields["places"] = [{"path": path, "line": line} for path, line in finding.places]
    return fields


def render_error(error: InputError) -> str:
    details = {"code": error.code, "message": error.message, "path": error.path, "line": error.line}
    return dump({"reportVersion": REPORT_VERSION, "status": "ERROR", "passed": False, "error": details})


def dump(value: dict[str, Any]) -> str:
    # ASCII, so that no control character in users' text reaches a terminal.
    text = json.dumps(value, indent=2, allow_nan=False)
    # A CI runner takes `##[` anywhere in a line for a command.
    return text.replace("##[", "##\\u005b") + "\n"
