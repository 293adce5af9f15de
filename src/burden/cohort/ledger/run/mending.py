"""`cohort mend`: assessors agree to go on without what a torn ledger lost."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from burden.cohort.ledger.index import LedgerIndex
from burden.cohort.ledger.run.recording import Recorder
from burden.cohort.study.folder import read_cohort
from burden.cohort.verdict.amendments import approvers, needed, open_tears
from burden.core.errors import InputError
from burden.core.report import count


def mend(folder: Path, names: Sequence[str], note: str) -> str:
    if not note.strip() or not all(name.strip() for name in names):
        raise InputError("USAGE", "--by names an assessor, and --note says what happened.")
    recorder = Recorder(folder)
    recorder.record([])  # Any write sets a torn end aside, and records that it did.
    cohort = read_cohort(folder)
    index = LedgerIndex(cohort.preregistration, cohort.entries)
    mended = []
    for tear in open_tears(index, cohort.entries):
        mended.append(replace(tear, corrects=index.entry(tear).id, note=note, approved_by=list(names)))
        if len(approvers(mended[-1], index.study)) < needed(tear):
            people = ", ".join(one.id for one in index.study.assessors if one.kind == "person") or "none"
            message = (
                f"To go on without what is missing takes {needed(tear)} of the people among the "
                f"study's assessors ({people}), each with --by. Or record the missing receipts again."
            )
            raise InputError("USAGE", message, folder)
    head = recorder.record(mended).head
    return f"Mended {count(len(mended), 'tear')}. The ledger's head is {head}."
