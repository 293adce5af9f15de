"""A frozen study as the commands for people read it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from burden.cohort.ledger.index import LedgerIndex, UnitReceipts
from burden.cohort.ledger.run.study_lock import study_lock
from burden.cohort.ledger.store import read_ledger
from burden.cohort.study.folder import read_preregistration
from burden.core.errors import InputError
from burden.core.typed import suggest


@contextmanager
def locked_ledger(folder: Path) -> Iterator[LedgerIndex]:
    """No other such command decides on the same receipts until the block ends."""
    preregistration, digest = read_preregistration(folder)
    with study_lock(folder, "people"):
        entries, findings = read_ledger(folder, digest)
        for finding in findings:
            if finding.severity == "error":
                message = f"The ledger is broken. {finding.message} {finding.fix}"
                raise InputError("DOCUMENT-INVALID", message, finding.path, finding.line)
        yield LedgerIndex(preregistration, entries)


def receipts_of_unit(ledger_index: LedgerIndex, unit_id: str) -> UnitReceipts:
    if unit_id not in ledger_index.by_unit:
        hint = suggest(unit_id, list(ledger_index.by_unit))
        hint = hint if hint.startswith("Did") else "units.csv lists them."
        raise InputError("USAGE", f"`{unit_id}` is not a unit of this study. {hint}")
    return ledger_index.by_unit[unit_id]
