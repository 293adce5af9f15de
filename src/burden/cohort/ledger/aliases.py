"""Which result each alias of a review packet stands for, and the packet's rows as they come back."""

from pathlib import Path
from typing import Literal

from burden.cohort.study.model import LaneName, Study, Weights
from burden.cohort.study.rules import same_name
from burden.core.csv_table import Row, fold_name
from burden.core.documents import read_document
from burden.core.typed import StrictModel, convert_versioned, suggest

ALIASES_FILE = "aliases.json"
SCORES = Weights.__struct_encode_fields__
REVIEW_COLUMNS = ("alias", "reviewer", *SCORES, "regression", "note")
CLAIM_COLUMNS = ("alias", "claim", "text", "assessor", "verdict", "evidence", "note")
_GIVEN = ("alias", "claim", "text")


class Aliased(StrictModel):
    unit: str
    lane: LaneName
    revision: str
    claims: dict[str, str]
    """The text of each claim that has gone out, by its label."""


class Aliases(StrictModel):
    aliases_version: Literal[1]
    results: dict[str, Aliased]


def read_aliases(folder: Path) -> Aliases:
    path = folder / ALIASES_FILE
    return (
        convert_versioned(read_document(path), Aliases, "aliasesVersion") if path.exists() else Aliases(1, {})
    )


class Unblinder:
    """Turns a packet's row into a receipt's."""

    def __init__(self, folder: Path, study: Study) -> None:
        self._folder, self._assessors = folder, [one.id for one in study.assessors]
        self._results: dict[str, Aliased] | None = None
        self.untouched = 0

    def resolve(self, row: Row, *, is_claim: bool) -> Row | None:
        cells = {name: text for name, text in row.cells.items() if name not in _GIVEN}
        if not any(cells.values()):
            self.untouched += 1
            return None
        result = self._result(row)
        needed = ["assessor", "verdict"] if is_claim else ["reviewer", *SCORES, "regression"]
        if fold_name(cells.get("verdict", "")) == "supported":
            needed.append("evidence")
        for column in needed:
            if not cells.get(column):
                raise row.error(column, "This row is half filled in. Fill in this cell, or empty the rest.")
        if not any(same_name(cells[needed[0]], name) for name in self._assessors):
            hint = suggest(cells[needed[0]], self._assessors)
            raise row.error(needed[0], f"`{cells[needed[0]]}` is not one of the study's assessors. {hint}")
        cells |= {"unit": result.unit, "lane": result.lane}
        cells |= {"text": _claim(row, result)} if is_claim else {"revision": result.revision}
        return row._replace(cells=cells)

    def _result(self, row: Row) -> Aliased:
        if self._results is None:
            self._results = read_aliases(self._folder).results
        alias = row.cells.get("alias", "")
        if alias.lower() not in self._results:
            raise row.error("alias", f"No packet of this study has `{alias}`. Put back what the packet had.")
        return self._results[alias.lower()]


def _claim(row: Row, result: Aliased) -> str:
    """By its label, since a spreadsheet may have turned the text into a formula, a number or a date."""
    label, shown = row.cells.get("claim", "").lower(), row.cells.get("text")
    if label not in result.claims:
        raise row.error("claim", f"This result has no claim `{label}`. Put back what the packet had.")
    if shown != result.claims[label] and shown in result.claims.values():
        raise row.error("text", f"This is the text of another claim than {label}. Sort whole rows only.")
    return result.claims[label]
