"""A unit's task, as kept in its folder: what the lanes are given, and the tests and fix that are hidden."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from burden.capture.snapshots import Snapshot
from burden.cohort.study.model import Unit, digest_of_checks
from burden.cohort.study.sealing import digest_path
from burden.cohort.units.unit_file import UnitFile
from burden.core.documents import json_bytes, read_document
from burden.core.errors import InputError
from burden.core.files import open_regular, read_text, write_bytes
from burden.core.typed import convert_versioned

UNITS_FOLDER = "units"
BASE, BRIEF, HIDDEN = "base.tar", "brief.md", "hidden"
UNIT_FILE, _ORACLE, _REFERENCE = f"{HIDDEN}/unit.json", f"{HIDDEN}/oracle.tar", f"{HIDDEN}/reference.tar"


class Task(NamedTuple):
    unit: Unit
    brief: str
    base: Snapshot
    hidden: UnitFile
    oracle: Snapshot
    """Every test, and every setting of their runner."""
    reference: Snapshot
    """What the true fix creates or changes."""

    @property
    def required_checks(self) -> dict[str, str]:
        return self.hidden.checks

    @property
    def canaries(self) -> dict[str, str]:
        return {f"the hidden material of {self.unit.id}": self.hidden.canary}

    @property
    def criteria(self) -> list[str]:
        return [*self.hidden.fixed, *self.hidden.kept]

    @property
    def solved(self) -> Snapshot:
        return self.base.under(self.reference, self.hidden.deleted)


def load_task(folder: Path, unit: Unit) -> Task:
    home = folder / UNITS_FOLDER / unit.id
    if not (home / UNIT_FILE).is_file():
        message = (
            f"The unit {unit.id} has no material here, so Burden cannot run or verify it. "
            "Make units with `burden cohort add`, or run the lanes elsewhere and use `burden cohort record`."
        )
        raise InputError("FILE-MISSING", message, home)
    for name, sealed in ((BASE, unit.base), (BRIEF, unit.brief), (HIDDEN, unit.oracle)):
        if digest_path(home / name) != sealed:
            message = f"This is not what was sealed for {unit.id}. Restore it, or start a new cohort."
            raise InputError("FILE-UNUSABLE", message, home / name)
    hidden = read_unit_file(home / UNIT_FILE)
    base, oracle, reference = (_read_tar(home / name) for name in (BASE, _ORACLE, _REFERENCE))
    task = Task(unit, read_text(home / BRIEF), base, hidden, oracle, reference)
    stated = (len(task.criteria), digest_of_checks([*hidden.checks]))
    if stated != (unit.criteria, unit.required_checks):
        message = f"The row of {unit.id} has other criteria or checks than this. Restore the row."
        raise InputError("FILE-UNUSABLE", message, home / UNIT_FILE)
    return task


def read_unit_file(path: Path) -> UnitFile:
    return convert_versioned(read_document(path), UnitFile, "unitVersion")


def write_task(
    home: Path, brief: str, base: Snapshot, hidden: UnitFile, oracle: Snapshot, reference: Snapshot
) -> None:
    files = {
        BRIEF: brief.encode(),
        BASE: base.to_tar(),
        _ORACLE: oracle.to_tar(hidden.canary),
        _REFERENCE: reference.to_tar(hidden.canary),
        UNIT_FILE: json_bytes(msgspec.to_builtins(hidden)),
    }
    for name, data in files.items():
        write_bytes(home / name, data, force=True)


def _read_tar(path: Path) -> Snapshot:
    with open_regular(path) as stream:
        return Snapshot.read_tar(stream, path)
