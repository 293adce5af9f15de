"""A whole synthetic study on disk, to learn with."""

from itertools import islice
from pathlib import Path

from burden.cohort.ledger.store import Writer
from burden.cohort.study.folder import write_study
from burden.cohort.study.freezing import build_preregistration, write_frozen
from burden.cohort.study.synthetic.made_up import (
    FROZEN_AT,
    OBSERVED_AT,
    Odds,
    made_up_receipts,
    made_up_study,
)
from burden.core.errors import InputError
from burden.core.folders import scratch_folder

MOST_UNITS = 20_000
_BATCH = 10_000


def simulate(folder: Path, units: int, seed: int) -> str:
    """Returns the preregistration's digest."""
    if not 1 <= units <= MOST_UNITS:
        raise InputError("USAGE", f"--units takes a number from 1 to {MOST_UNITS:,}.")
    if not 0 <= seed <= 10**15:
        raise InputError("USAGE", "--seed takes a number from 0 to 10^15.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError("FILE-EXISTS", "Something is already here. Name a new or empty folder.", folder)
    with scratch_folder(folder) as scratch:
        digest = _write(scratch, units, seed)
        for path in list(scratch.iterdir()):
            path.rename(folder / path.name)
    return digest


def _write(folder: Path, units: int, seed: int) -> str:
    write_study(folder, *made_up_study(units, seed))
    frozen = build_preregistration(folder, FROZEN_AT)
    digest = write_frozen(folder, frozen)
    writer, receipts = Writer(folder, digest), made_up_receipts(frozen, Odds())
    while batch := list(islice(receipts, _BATCH)):
        writer.append(batch, OBSERVED_AT)
    return digest
