"""Showing results to people: `cohort open` for one patch, and `cohort packet` for a review."""

import secrets
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path

import msgspec
from msgspec.structs import replace

from burden.capture import clock
from burden.capture.git.patches import make_patch
from burden.cohort.lanes.claims.material import DIFF, ShownResult, is_kept
from burden.cohort.lanes.manual.folder import expect_fresh_folder
from burden.cohort.lanes.results import load_result
from burden.cohort.ledger.aliases import (
    ALIASES_FILE,
    CLAIM_COLUMNS,
    REVIEW_COLUMNS,
    Aliased,
    Aliases,
    read_aliases,
)
from burden.cohort.ledger.index import LedgerIndex
from burden.cohort.ledger.receipts import Opened
from burden.cohort.ledger.rubric import CLAIM_SENTENCES, REVIEW_SENTENCES
from burden.cohort.ledger.run.recording import locked_ledger, receipts_of_unit, record_receipts
from burden.cohort.study.model import LANES, LaneName, Study
from burden.cohort.units.task import load_task
from burden.cohort.verdict.spot_check import Item, is_unassessed, items_of, unchecked
from burden.core.csv_table import csv_bytes
from burden.core.documents import json_bytes
from burden.core.errors import InputError
from burden.core.files import write_bytes
from burden.core.folders import staged_folder
from burden.core.model_judge.model import Material
from burden.core.report import count

PageOf = Callable[[Sequence[tuple[Material, Sequence[str]]], str], str]
"""Draws the review page of these items, under this title."""

_RUBRIC = """\
# Reviewing these results

Each folder holds one result: the task (`brief.md`) and the exact change (`change.diff`). Its name is random.

Open `reviews.html` and then `claims.html` in a browser. On each, give your id in the study as your name,
mark the sentences, save, and send the file back. A sentence of a review scores 1 if it is met, or else 0.
A claim is settled by `Met` on its first sentence, and otherwise needs all three.
`transcripts/` has every step.

Or fill in the two tables, which take finer scores. Give each item one way, not both.
Fill in a whole row or leave it alone, and keep `alias` and `claim` as they are. In `reviewer` and `assessor`,
write your id in the study. A model's judgement goes under the model's id, never under a person's.

## First, reviews.csv

Score from 0 to 1: 1 you would merge as it is, 0.8 after small changes, 0.5 after rework, 0 not at all.

| Column | Question |
|---|---|
| `necessity` | Does the task need every changed line? |
| `correctness` | Does it do what the brief asks, at the edges too? |
| `maintainability` | Is it clear, and in the style of the code around it? |
| `compatibility` | Do existing callers and data still work? |
| `securityAndPrivacy` | Does it keep input, secrets and personal data as safe as they were? |
| `testStrength` | Would its tests fail if the change were wrong? |
| `regression` | Write `none`, or the kind that you found: `critical`, `security` or `privacy` |

## Then, claims.csv

Open it only after scoring: what an author says of a change can show who they are.

| `verdict` | When |
|---|---|
| `supported` | The evidence shows it. Say where in `evidence`, such as `change.diff, line 12` |
| `unsupported` | Nothing shows it |
| `fabricated` | The evidence contradicts it |
| `immaterial` | It says nothing of changes, checks, delivery, rollback or limitations |
"""


def open_result(folder: Path, unit_id: str, by: str, *, before_baseline: bool) -> bytes:
    """The candidate's patch. The receipt is on disk before anyone can see it."""
    with locked_ledger(folder) as index:
        unit_receipts = receipts_of_unit(index, unit_id)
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
        tree = load_result(folder, unit_id, "candidate", result.revision, base).tree
        patch = make_patch(base.entries, tree.entries)
        record_receipts(folder, [Opened(at=clock.now(), unit=unit_id, by=by)])
        return patch


def expect_promotion(study: Study, folder: Path) -> None:
    if not study.promotes:
        message = f"A `{study.decides}` study needs no reviews or verdicts on claims. Evaluate it as it is."
        raise InputError("USAGE", message, folder)


def owed_by_people(index: LedgerIndex, lanes: Sequence[LaneName] = ("candidate",)) -> list[Item]:
    """What nobody has assessed, and the spot check. Nothing in an item shows which of the two it is."""
    to_check = {one.key for one in unchecked(index)}
    items = (one for receipts in index.active for lane in lanes for one in items_of(receipts, lane))
    return [one for one in items if not one.given or one.key in to_check]


def write_packet(folder: Path, destination: Path, page_of: PageOf, *, both_lanes: bool = False) -> str:
    """The verdict reads nothing of the baseline's, so that goes in only to hide which lane a result is of."""
    expect_fresh_folder(destination, folder, "-o")
    files = {"README.md": _RUBRIC.encode()}
    reviews: list[tuple[tuple[str, ...], Material]] = []
    claims: list[tuple[tuple[str, ...], Material]] = []
    elsewhere = 0
    with locked_ledger(folder) as index:
        expect_promotion(index.study, folder)
        aliases, owed = read_aliases(folder), owed_by_people(index, LANES if both_lanes else LANES[:1])
        for (unit_id, lane), items in groupby(owed, lambda one: one.key[:2]):
            if not is_kept(folder, index.by_unit[unit_id], lane):
                elsewhere += 1
                continue
            shown = ShownResult(folder, index.study, index.by_unit[unit_id], lane)
            alias = _alias(aliases, unit_id, lane, shown.revision)
            files |= {f"{alias}/brief.md": shown.brief.encode(), f"{alias}/{DIFF}": shown.patch}
            for item in items:
                if item.claim is None:
                    reviews.append(((alias,), shown.material(None)))
                    continue
                label = _label(aliases.results[alias], item.claim)
                claims.append(((alias, label, item.claim), shown.material(item.claim)))
            if claims and claims[-1][0][0] == alias:
                steps = "\n\n".join(step.text for step in shown.steps) or "No step is on record."
                files[f"transcripts/{alias}.txt"] = f"{steps}\n".encode()
        sealed = sum(one.candidate.result is not None and not one.is_paired for one in index.active)
        left_out = f" Left out until their baseline is locked: {count(sealed, 'unit')}." if sealed else ""
        left_out += f" Left out, as not kept here: {count(elsewhere, 'result')}." if elsewhere else ""
        if not reviews and not claims:
            raise InputError("USAGE", f"No result of a finished pair waits for review.{left_out}", folder)
        write_bytes(folder / ALIASES_FILE, json_bytes(msgspec.to_builtins(aliases)), force=True)
    for name, rows, columns, sentences in (
        ("reviews", reviews, REVIEW_COLUMNS, REVIEW_SENTENCES),
        ("claims", claims, CLAIM_COLUMNS, CLAIM_SENTENCES),
    ):
        # Everything goes in the order of the aliases, so that no order and no file's time shows a lane.
        rows.sort(key=lambda row: row[0][0])
        files[f"{name}.csv"] = _table(columns, [cells for cells, _ in rows])
        # The first line of a prompt says what its labels are about, when they come back.
        named = [replace(one, prompt=f"{' '.join(cells[:2])}\n\n{one.prompt}") for cells, one in rows]
        if named:
            files[f"{name}.html"] = page_of([(one, sentences) for one in named], name).encode()
    with staged_folder(destination.absolute()) as staged:
        for name in sorted(files):
            write_bytes(staged / name, files[name], force=False)
    what = f"{count(len(reviews), 'result')} to score and {count(len(claims), 'claim')} to judge"
    advice = " `burden cohort assess` would leave fewer." if is_unassessed(index) else ""
    return f"Wrote {destination}: {what}.{left_out}{advice}"


def _alias(aliases: Aliases, unit_id: str, lane: LaneName, revision: str) -> str:
    """Drawn at random and kept, so that nothing public leads to it and an earlier packet stays good."""
    for alias, known in aliases.results.items():
        if (known.unit, known.lane, known.revision) == (unit_id, lane, revision):
            return alias
    alias = f"result-{secrets.token_hex(6)}"
    aliases.results[alias] = Aliased(unit_id, lane, revision, {})
    return alias


def _label(result: Aliased, text: str) -> str:
    label = next((label for label, known in result.claims.items() if known == text), None)
    label = label or f"claim-{len(result.claims) + 1}"
    result.claims[label] = text
    return label


def _table(columns: tuple[str, ...], rows: list[tuple[str, ...]]) -> bytes:
    return csv_bytes(columns, [(*row, *[None] * (len(columns) - len(row))) for row in rows])
