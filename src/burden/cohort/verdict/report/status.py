"""The evidence that a study still lacks. It shows no sealed result, so anyone may look."""

from collections.abc import Mapping
from pathlib import Path

from burden.cohort.ledger.index import LedgerIndex
from burden.cohort.ledger.receipts import Cohort
from burden.cohort.study.layout import LEDGER_FILE
from burden.cohort.verdict.amendments import tear_reasons
from burden.cohort.verdict.integrity import changes_since_freeze, head_of
from burden.cohort.verdict.looks import compare_lanes
from burden.cohort.verdict.missing_evidence import MissingEvidence, missing_by_kind
from burden.cohort.verdict.outcomes import outcomes_of
from burden.cohort.verdict.reasons import placed, some_of
from burden.cohort.verdict.spot_check import is_unassessed, unchecked_reasons
from burden.core.findings import has_error
from burden.core.report import Report, Table, count
from burden.core.status import Status, worst

_ANCHOR = ("--trusted-preregistration-sha256", "DIGEST")


def status_report(cohort: Cohort, folder: Path) -> Report:
    ledger_index = LedgerIndex(cohort.preregistration, cohort.entries)
    comparison = None if ledger_index.study.promotes else compare_lanes(ledger_index)
    outcomes = comparison.needed if comparison else outcomes_of(ledger_index)
    missing_units, study = missing_by_kind(outcomes), cohort.preregistration.study
    complete = sum(not outcome.missing for outcome in outcomes)
    findings = [one._replace(path=(folder / LEDGER_FILE).as_posix()) for one in cohort.ledger_findings]
    # Told now, and not after the weeks of work that `evaluate` comes at the end of.
    findings += placed(folder, (reason.finding for reason in changes_since_freeze(cohort)))
    status = (
        Status.FAIL
        if has_error(findings)
        else Status.NOT_TESTED
        if missing_units or not outcomes
        else Status.PASS
    )
    tears = [
        one.finding for one in tear_reasons(ledger_index, cohort.entries) if one.status is not Status.PASS
    ]
    findings += placed(folder, tears)
    if tears or cohort.ledger_findings:
        status = worst([status, Status.BLOCKED])
    if owed := [one.finding for one in unchecked_reasons(ledger_index)]:
        status, findings = worst([status, Status.NOT_TESTED]), [*findings, *owed]
    data = {
        "study": study.id,
        "units": len(outcomes),
        "completeUnits": complete,
        "receipts": len(cohort.entries),
        "owed": {item.key: names for item, names in missing_units.items()},
        "ledgerSha256": head_of(cohort),
    }
    headline = f"{study.id} has all the evidence for {complete:,} of {count(len(outcomes), 'unit')}."
    if comparison:
        data["nextLook"] = comparison.next_size
        if len(outcomes) < len(comparison.pairs):
            look = "The next look needs" if comparison.next_size else "A look has stopped it at"
            headline += f" {look} these {len(outcomes):,} of its {len(comparison.pairs):,}."
    rows = [(item.words, f"{len(names):,}", some_of(names)) for item, names in missing_units.items()]
    tables = [Table(("Still owed", "Units", "Which"), rows)]
    headline += " This is not a verdict."
    next_command = ("burden", "cohort", *_next_step(cohort, missing_units, str(folder)))
    if next_command[2] == "packet" and is_unassessed(ledger_index):
        next_command = ("burden", "cohort", "assess", str(folder))
    elif owed and not missing_units:
        next_command = ("burden", "cohort", "packet", str(folder), "-o", "FOLDER")
    return Report("cohort.status", status, headline, findings, data, tables, next_command)


def _next_step(
    cohort: Cohort, missing_units: Mapping[MissingEvidence, list[str]], folder: str
) -> tuple[str, ...]:
    if not missing_units:
        return ("evaluate", folder, *_ANCHOR)
    steps: dict[MissingEvidence, tuple[str, ...]] = {}
    # Burden can do the work only on units that `add` made.
    if any(path.startswith("units/") for path in cohort.preregistration.sources):
        steps = {
            **dict.fromkeys((MissingEvidence.BASELINE, MissingEvidence.CANDIDATE), ("run", folder)),
            **dict.fromkeys(
                (MissingEvidence.REVIEW, MissingEvidence.CLAIMS), ("packet", folder, "-o", "FOLDER")
            ),
            **dict.fromkeys(
                (MissingEvidence.MERGE, MissingEvidence.REVERT_WINDOW), ("watch", folder, "--repo", "REPO")
            ),
            MissingEvidence.DEFECT_WINDOW: ("looked", folder, "--by", "PSEUDONYM"),
        }
        if not cohort.preregistration.study.promotes:
            unverified = (MissingEvidence.VERIFICATION, MissingEvidence.BASELINE_VERIFICATION)
            steps |= dict.fromkeys(unverified, ("run", folder))
        if (
            cohort.preregistration.study.baseline.kind == "manual"
            and MissingEvidence.BASELINE in missing_units
        ):
            steps[MissingEvidence.BASELINE] = (
                "manual",
                "start",
                folder,
                missing_units[MissingEvidence.BASELINE][0],
                "--by",
                "PSEUDONYM",
            )
    return next(
        (words for missing, words in steps.items() if missing in missing_units), ("record", folder, "FILE")
    )
