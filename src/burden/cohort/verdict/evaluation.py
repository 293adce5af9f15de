"""From a study's folder to the report of its verdict, for the command and the Python API alike."""

from datetime import datetime
from pathlib import Path

from burden.cohort.study.folder import read_cohort
from burden.cohort.verdict.integrity import Anchors
from burden.cohort.verdict.judge import evaluate
from burden.cohort.verdict.report.verdict import verdict_report
from burden.core.report import Report


def evaluate_folder(
    folder: Path, preregistration_sha256: str | None, ledger_sha256: str | None, as_of: datetime | None
) -> tuple[Report, int]:
    """With the number of receipts that `as_of` leaves out."""
    cohort = read_cohort(folder)
    verdict = evaluate(cohort, Anchors(preregistration_sha256, ledger_sha256), as_of)
    return verdict_report(verdict, folder), len(cohort.entries) - len(verdict.cohort.entries)
