"""What the formats for CI share. Their readers colour by severity, so severity must agree with the status."""

from burden.core.findings import Finding, by_severity
from burden.core.report import Report
from burden.core.status import Status

_LABELS = ("fixture", "synthetic", "pilot", "exploratory")


def findings_of(report: Report) -> list[Finding]:
    """An error beyond what the command required did not fail it, so it is shown as a warning."""
    passed = report.status is Status.PASS
    return [
        finding._replace(severity="warning") if passed and finding.severity == "error" else finding
        for finding in by_severity(report.findings)
    ]


def title_of(report: Report) -> str:
    """The command, with the labels that keep a rehearsal from being read as a real result."""
    labels = [name for name in _LABELS if report.data.get(name) is True or report.data.get("level") == name]
    command = "burden " + report.gate.replace(".", " ")
    return f"{command} ({', '.join(labels)})" if labels else command
