"""A reason to hold: something was broken, or something is not there yet."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from burden.cohort.ledger.receipts import Entry
from burden.cohort.study.layout import LEDGER_FILE, PREREGISTRATION_FILE
from burden.core.findings import Finding, Rule
from burden.core.status import Status

_NAMED = 5


class Reason(NamedTuple):
    status: Status
    """PASS for a remark, which holds nothing."""
    finding: Finding


def of_receipt(rule: Rule, message: str, entry: Entry) -> Reason:
    return Reason(Status.FAIL, rule.finding(message, LEDGER_FILE, entry.line))


def of_study(rule: Rule, message: str, pointer: str, status: Status = Status.FAIL) -> Reason:
    return Reason(status, rule.finding(message, PREREGISTRATION_FILE, pointer=pointer))


def remark(rule: Rule, message: str, entry: Entry | None = None) -> Reason:
    path, line = (LEDGER_FILE, entry.line) if entry else (None, None)
    return Reason(Status.PASS, rule.finding(message, path, line, severity="warning"))


def some_of(names: Sequence[str]) -> str:
    rest = len(names) - _NAMED
    return ", ".join(names[:_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def placed(folder: Path, findings: Iterable[Finding]) -> list[Finding]:
    """The judge names files from the study's folder, and the ledger's reader names them in full."""
    return [
        one._replace(path=(folder / one.path).as_posix())
        if one.path and (one.path == LEDGER_FILE or not one.code.startswith("LEDGER-"))
        else one
        for one in findings
    ]
