"""The units that a study has so far, and the entering of one more."""

from pathlib import Path

from burden.cohort.ledger.run.study_lock import study_lock
from burden.cohort.study.layout import UNITS_FILE
from burden.cohort.study.model import digest_of_checks
from burden.cohort.study.rules import UNIT_REPEATED
from burden.cohort.study.units_table import read_cells, table_bytes
from burden.cohort.units.drafts import Draft, UnitRefusedError
from burden.cohort.units.material import (
    BASE,
    BRIEF,
    HIDDEN,
    UNIT_FILE,
    UNITS_FOLDER,
    read_unit_file,
    write_material,
)
from burden.cohort.units.proving import Proven
from burden.core.files import write_bytes


class Roster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._changes: dict[str, str | None] = {}
        self._rows = self._read()

    def refuse_repeat(self, draft: Draft) -> None:
        change = draft.change
        for row in self._rows:
            if row["id"] == draft.id or self._changes[row["id"]] == change:
                raise UnitRefusedError(UNIT_REPEATED, f"The study has this change already, as {row['id']}.")

    def enter(self, draft: Draft, proven: Proven, author: str, stratum: str, *, reserve: bool) -> None:
        """The row comes last, so a unit that was cut short is not in the study, and can be added again."""
        home, hidden = f"{UNITS_FOLDER}/{draft.id}", proven.hidden
        row = {
            "id": draft.id,
            "author": author,
            "stratum": stratum,
            "base": f"{home}/{BASE}",
            "brief": f"{home}/{BRIEF}",
            "oracle": f"{home}/{HIDDEN}",
            "requiredChecks": digest_of_checks([*hidden.checks]),
            "criteria": str(len(hidden.fixed) + len(hidden.kept)),
            "reserve": "TRUE" if reserve else "FALSE",
        }
        with study_lock(self.folder, "units"):
            self._rows = self._read()
            self.refuse_repeat(draft)
            write_material(
                self.folder / home, draft.brief, draft.base, hidden, proven.oracle, proven.reference
            )
            write_bytes(self.folder / UNITS_FILE, table_bytes([*self._rows, row]), force=True)

    def _read(self) -> list[dict[str, str]]:
        path = self.folder / UNITS_FILE
        rows = read_cells(path) if path.exists() else []
        for name in {row["id"] for row in rows} - self._changes.keys():
            file = self.folder / UNITS_FOLDER / name / UNIT_FILE
            self._changes[name] = read_unit_file(file).change if file.is_file() else None
        return rows
