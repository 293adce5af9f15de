"""`cohort open`: showing the candidate's patch, and recording who saw it."""

from pathlib import Path

from burden.capture import clock
from burden.capture.git.patches import make_patch
from burden.cohort.lanes.results import load_result
from burden.cohort.ledger.receipts import Opened
from burden.cohort.ledger.run.recording import locked_ledger, receipts_of_unit, record_receipts
from burden.cohort.units.snapshots import Snapshot
from burden.cohort.units.task import load_task
from burden.core.errors import InputError


def patch_between(base: Snapshot, tree: Snapshot) -> bytes:
    return make_patch({**base.files, **base.links}, {**tree.files, **tree.links})


def open_result(folder: Path, unit_id: str, by: str, *, before_baseline: bool) -> bytes:
    """The candidate's patch. The receipt is on disk before anyone can see it."""
    with locked_ledger(folder) as ledger_index:
        unit_receipts = receipts_of_unit(ledger_index, unit_id)
        result = unit_receipts.candidate.result
        if unit_receipts.baseline.result is None and not before_baseline:
            message = (
                f"The baseline of {unit_id} is not locked, so the candidate's result is sealed. "
                "Finish that lane first. --before-baseline opens it anyway, "
                "and the study then holds for good (BASELINE-LATE)."
            )
            raise InputError("USAGE", message)
        if result is None or result.revision is None:
            why = "ended without a result" if result else "has not finished. Run `burden cohort run` first"
            raise InputError("USAGE", f"There is nothing to open: the candidate of {unit_id} {why}.")
        base = load_task(folder, unit_receipts.unit).base
        patch = patch_between(base, load_result(folder, unit_id, "candidate", result.revision, base).tree)
        record_receipts(folder, [Opened(at=clock.now(), unit=unit_id, by=by)])
        return patch
