"""Showing results to people: `cohort open` for one patch, and `cohort packet` for a blind review."""

import secrets
from pathlib import Path

import msgspec

from burden.capture import clock
from burden.capture.git.patches import make_patch
from burden.cohort.lanes.manual.folder import brief_with_constraints, expect_fresh_folder
from burden.cohort.lanes.results import load_result, result_path
from burden.cohort.ledger.aliases import (
    ALIASES_FILE,
    CLAIM_COLUMNS,
    REVIEW_COLUMNS,
    Aliased,
    Aliases,
    read_aliases,
)
from burden.cohort.ledger.index import LaneReceipts
from burden.cohort.ledger.receipts import Claim, Opened, Review
from burden.cohort.ledger.run.recording import locked_ledger, receipts_of_unit, record_receipts
from burden.cohort.study.model import LANES, LaneName
from burden.cohort.units.task import load_task
from burden.core.csv_table import csv_bytes
from burden.core.documents import json_bytes
from burden.core.errors import InputError
from burden.core.files import write_bytes
from burden.core.folders import staged_folder
from burden.core.report import count

_RUBRIC = """\
# Reviewing these results

Each folder holds one result: the task (`brief.md`) and the exact change (`change.diff`). Its name is random.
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


def write_packet(folder: Path, destination: Path) -> str:
    expect_fresh_folder(destination, folder, "-o")
    files, reviews, claims = {"README.md": _RUBRIC.encode()}, [], []
    elsewhere = 0
    with locked_ledger(folder) as index:
        aliases = read_aliases(folder)
        paired = [unit_receipts for unit_receipts in index.active if unit_receipts.is_paired]
        for unit_receipts, lane in ((unit_receipts, lane) for unit_receipts in paired for lane in LANES):
            unit, lane_receipts = unit_receipts.unit, unit_receipts.lane(lane)
            revision = lane_receipts.result.revision if lane_receipts.result else None
            is_reviewed = any(review.revision == revision for review in lane_receipts.all(Review))
            texts = _unreviewed(lane_receipts)
            if revision is None or (is_reviewed and not texts):
                continue
            if not result_path(folder, unit.id, lane, revision).exists():
                elsewhere += 1
                continue
            task = load_task(folder, unit)
            tree = load_result(folder, unit.id, lane, revision, task.base).tree
            alias = _alias(aliases, unit.id, lane, revision)
            files[f"{alias}/brief.md"] = brief_with_constraints(task.brief, index.study)
            files[f"{alias}/change.diff"] = make_patch(task.base.entries, tree.entries)
            reviews += [] if is_reviewed else [alias]
            claims += [(alias, _label(aliases.results[alias], text), text) for text in texts]
        sealed = sum(one.candidate.result is not None and not one.is_paired for one in index.active)
        left_out = f" Left out until their baseline is locked: {count(sealed, 'unit')}." if sealed else ""
        left_out += f" Left out, as not kept here: {count(elsewhere, 'result')}." if elsewhere else ""
        if not reviews and not claims:
            raise InputError("USAGE", f"No result of a finished pair waits for review.{left_out}", folder)
        write_bytes(folder / ALIASES_FILE, json_bytes(msgspec.to_builtins(aliases)), force=True)
    # Everything goes in the order of the aliases, so that no order and no file's time shows a lane.
    claims.sort(key=lambda claim: claim[0])
    files["reviews.csv"] = _table(REVIEW_COLUMNS, [(alias,) for alias in sorted(reviews)])
    files["claims.csv"] = _table(CLAIM_COLUMNS, [*claims])
    with staged_folder(destination.absolute()) as staged:
        for name in sorted(files):
            write_bytes(staged / name, files[name], force=False)
    what = f"{count(len(reviews), 'result')} to score and {count(len(claims), 'claim')} to judge"
    return f"Wrote {destination}: {what}.{left_out}"


def _unreviewed(lane_receipts: LaneReceipts) -> list[str]:
    claims = [(" ".join(claim.text.split()), claim) for claim in lane_receipts.all(Claim)]
    settled = {text for text, claim in claims if claim.assessor and claim.verdict != "unreviewed"}
    return list(dict.fromkeys(text for text, _ in claims if text not in settled))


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
