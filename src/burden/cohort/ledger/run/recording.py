"""Adding receipts to a study, as `cohort record` and every other command does, one command at a time."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

from burden.capture import clock
from burden.cohort.ledger.admission import Admission, RefusedError
from burden.cohort.ledger.aliases import Unblinder, read_aliases
from burden.cohort.ledger.index import LedgerIndex, UnitReceipts
from burden.cohort.ledger.receipt_files import read_receipts
from burden.cohort.ledger.receipts import Receipt
from burden.cohort.ledger.rubric import labelled_receipts
from burden.cohort.ledger.store import Appended, BrokenLedgerError, Writer, read_ledger
from burden.cohort.study.folder import read_preregistration
from burden.cohort.study.freezing import status_command
from burden.core.documents import read_document
from burden.core.errors import InputError, from_os_error
from burden.core.files import read_bytes
from burden.core.report import Report, Table, count
from burden.core.state import STATE_FOLDER
from burden.core.status import Status
from burden.core.typed import suggest


class Recorder:
    """Keep one for many batches: it reads the preregistration and verifies the ledger only once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.preregistration, self.digest = read_preregistration(folder)
        self._units = {unit.id for unit in self.preregistration.units}
        self._writer = Writer(folder, self.digest)
        self.unblinder = Unblinder(folder, self.preregistration.study)

    def record(self, receipts: Sequence[Receipt]) -> Appended:
        now = self.check(receipts)
        return self._writer.append(receipts, now)

    def check(self, receipts: Sequence[Receipt]) -> datetime:
        """Refuses what `record` would, and says at what time."""
        now = clock.now()
        admission = Admission(self.preregistration, self._units, self._writer.known, now)
        for number, receipt in enumerate(receipts, 1):
            try:
                admission.admit(receipt, f"receipt {number}")
            except RefusedError as refused:
                field = f", `{refused.field}`" if refused.field else ""
                message = f"Receipt {number}{field}: {refused.message}"
                raise InputError("DOCUMENT-INVALID", message, self.folder) from None
        return now

    def record_file(self, path: Path, kind: str | None, zone: str | None) -> Appended:
        now = clock.now()
        admission = Admission(self.preregistration, self._units, self._writer.known, now)
        if path.suffix.lower() == ".json" and b'"labelsVersion"' in read_bytes(path):
            return self._record_labels(path)
        receipts, findings = read_receipts(path, admission, kind, zone, self.unblinder)
        appended = self._writer.append(receipts, now)
        return appended._replace(findings=[*appended.findings, *findings])

    def _record_labels(self, path: Path) -> Appended:
        study, aliases = self.preregistration.study, read_aliases(self.folder)
        found = list(labelled_receipts(read_document(path), study, aliases))
        self.unblinder.untouched += found.count(None)
        return self.record([one for one in found if one])


def record_file(folder: Path, path: Path, kind: str | None, zone: str | None) -> Report:
    try:
        recorder = Recorder(folder)
        appended = recorder.record_file(path, kind, zone)
    except BrokenLedgerError as broken:
        data = {"added": 0, "alreadyThere": None, "ledgerSha256": None}
        return Report(
            "cohort.record", Status.FAIL, "Nothing was added: the ledger is broken.", [broken.finding], data
        )
    added, already_there, head, findings = appended
    headline = f"Added {count(added, 'receipt')}."
    if already_there:
        headline += f" The ledger already had {count(already_there, 'receipt')} of this file."
        if added:
            headline += (
                " An edited row replaces its earlier receipt only with `corrects`. Without it, both count."
            )
    counts = {"added": added, "alreadyThere": already_there, "ledgerSha256": head}
    if untouched := recorder.unblinder.untouched:
        headline += f" Skipped {count(untouched, 'row')} that nobody filled in."
        counts["untouched"] = untouched
    table = Table(("The ledger's head",), [(head,)])
    return Report("cohort.record", Status.PASS, headline, findings, counts, [table], status_command(folder))


def record_receipts(folder: Path, receipts: Sequence[Receipt]) -> Appended:
    return Recorder(folder).record(receipts)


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


def receipts_of_unit(index: LedgerIndex, unit_id: str) -> UnitReceipts:
    if unit_id not in index.by_unit:
        hint = suggest(unit_id, list(index.by_unit))
        hint = hint if hint.startswith("Did") else "units.csv lists them."
        raise InputError("USAGE", f"`{unit_id}` is not a unit of this study. {hint}")
    return index.by_unit[unit_id]


@contextmanager
def study_lock(folder: Path, job: str, while_waiting: str = "") -> Iterator[None]:
    """One command at a time for each job on a study. The system drops the lock of a process that dies."""
    from filelock import FileLock, Timeout  # Slow to load.

    lock = FileLock(folder / STATE_FOLDER / f"{job}.lock")
    with ExitStack() as stack:
        try:
            try:
                stack.enter_context(lock.acquire(blocking=False))
            except Timeout:
                sys.stderr.write(while_waiting)
                stack.enter_context(lock.acquire())
        except OSError as error:
            raise from_os_error(error, lock.lock_file) from None
        yield
