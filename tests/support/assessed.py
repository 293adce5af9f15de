"""A simulated study whose results are kept on disk, a stand-in judge for it, and stand-in people.

Nothing here happened. The study claims to be real, so that PROMOTE can be reached.
"""

import csv
import random
from pathlib import Path

from msgspec.structs import replace

from burden.capture.snapshots import Snapshot
from burden.capture.store import Store
from burden.capture.transcripts import to_atif
from burden.capture.trial import Blob
from burden.cohort.lanes.claims.activity import activity_of
from burden.cohort.lanes.claims.joining import Changes, claims_of
from burden.cohort.lanes.results import keep_result
from burden.cohort.ledger import rubric
from burden.cohort.ledger.aliases import SCORES
from burden.cohort.ledger.receipts import Attempt, Claim, Observation, Review, Verification
from burden.cohort.ledger.store import Writer
from burden.cohort.study.folder import write_study
from burden.cohort.study.freezing import build_preregistration, write_frozen
from burden.cohort.study.model import Assessor
from burden.cohort.study.sealing import digest_path
from burden.cohort.study.synthetic import simulate
from burden.cohort.units.task import BASE, BRIEF, HIDDEN, write_task
from burden.cohort.units.unit_file import UnitFile
from burden.core.csv_table import csv_bytes
from burden.core.documents import json_bytes
from burden.core.events import Event
from burden.core.model_judge.calibration import Calibration, RunCounts, Tally, write_calibration
from burden.core.model_judge.model import JudgeId, Labeller
from burden.core.model_judge.prompt import PROMPT_DIGEST

from support.judges import reply

MODEL = "simulated-judge"
CALIBRATION = Calibration(
    1,
    JudgeId(MODEL, PROMPT_DIGEST),
    Labeller("person", "a fixture"),
    "sha256:" + "0" * 64,
    {str(run): RunCounts(Tally(met=1), Tally(not_met=1)) for run in range(30)},
)
FIXED = "return value + 1"
STEPS = [
    ("ls docs", "index.md"),
    ("python -m pytest -q", "1 failed"),
    ("ruff check .", "All checks passed!"),
    ("python -m pytest -q", "3 passed"),
]
TESTS = Snapshot({"test_add.py": Blob(b"")})


def explanation(claims):
    lines = [f"- Case {number} adds one now." for number in range(claims)]
    return "\n".join(
        ["Perfect!", "## The Fix", *lines, "", "All tests pass.", "Let me know if you need more."]
    )


def _events(said):
    for number, (command, output) in enumerate(STEPS):
        name = str(number)
        yield Event(2 * number + 1, "assistant", "tool-call", "{}", name, name, "Bash", command)
        yield Event(2 * number + 2, "tool", "tool-result", output, name, name, ok="failed" not in output)
    yield Event(2 * len(STEPS) + 1, "assistant", "message", said, "last")


def make_assessed(folder, url, units=1, claims=1, kinds=1, calibration=CALIBRATION):
    """Both lanes are done and merged, and nothing is assessed or looked at. Returns the trusted digest.

    Units of one of the `kinds` have the same brief and diff, so a judge is asked about them once.
    """
    said = explanation(claims)
    study, rows, design = simulate.synthetic_study(units, 1)
    judge = Assessor("judge", "model", MODEL, url, calibration="calibration.json")
    study = replace(
        study, synthetic=False, assessors=[*study.assessors, Assessor("burden", "program"), judge]
    )
    checks, bases = dict.fromkeys(simulate.CHECKS, "pytest"), {}
    for number, unit in enumerate(rows):
        home = folder / "units" / unit.id
        bases[unit.id] = Snapshot({"add.py": Blob(b"return value - 1\n"), "id": Blob(unit.id.encode())})
        hidden = UnitFile(
            1, "commit", "-", "-", None, "pytest", 1, ["a", "b", "c"], [], [], [], checks, unit.id
        )
        write_task(home, f"Make part {number % kinds} add.", bases[unit.id], hidden, TESTS, TESTS)
        unit.base, unit.brief, unit.oracle = (digest_path(home / name) for name in (BASE, BRIEF, HIDDEN))
    study.sources = [f"units/{rows[0].id}"]  # As if `add` had made them.
    write_study(folder, study, rows, design)
    write_calibration(folder / "calibration.json", calibration, force=False)
    frozen = build_preregistration(folder, simulate.FROZEN_AT)
    digest, events = write_frozen(folder, frozen), list(_events(said))
    transcript = Store(folder / ".burden").put(json_bytes(to_atif(events, agent="-", version="-", model="-")))
    activity, changes = activity_of(events, sees_all=True), Changes((), ["add.py"], (), ["add.py"])
    receipts, revisions = [], {}
    for unit, base in bases.items():
        tree = base.under(Snapshot({"add.py": Blob(f"{FIXED}\n".encode())}))
        revisions[unit] = keep_result(folder, unit, "candidate", tree, base, said)
        receipts += claims_of(unit, "candidate", said, activity, changes)
    for one in simulate.synthetic_receipts(frozen, simulate.NO_FAULTS):
        if isinstance(one, Attempt | Verification) and one.lane == "candidate":
            one.revision = revisions[one.unit]
        if isinstance(one, Attempt) and one.lane == "candidate":
            one.transcript = transcript
        if isinstance(one, Observation):
            one.looked_for = ["reverts"]  # As `watch` would.
        if not isinstance(one, Review | Claim):
            receipts.append(one)
    Writer(folder, digest).append(receipts, simulate.OBSERVED_AT)
    return digest


def fair(asked):
    """Passes work that has the fix, by quoting it, and finds no harm."""
    if asked.sentence in (rubric.HARMLESS, rubric.CONSISTENT):
        return reply("met", absent=True)
    return (
        reply("met", FIXED)
        if FIXED in asked.evidence and asked.sentence != rubric.IMMATERIAL
        else reply("not met")
    )


def fair_but(sentence, verdict, quote=""):
    """On real work, and not on the controls."""
    return lambda asked: (
        reply(verdict, quote, absent=True)
        if asked.sentence == sentence and FIXED in asked.evidence
        else fair(asked)
    )


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def fill_in(packet, wrong=0.0):
    """People who fail the share `wrong` of the rows, and pass the rest. Returns the two tables' rows."""
    dice, tables = random.Random(1), []
    for name in ("reviews.csv", "claims.csv"):
        rows = rows_of(packet / name)
        for row in rows:
            is_good = dice.random() >= wrong
            row |= (
                {"reviewer": "reviewer-1", "regression": "none", **dict.fromkeys(SCORES, int(is_good))}
                if name == "reviews.csv"
                else {
                    "assessor": "reviewer-1",
                    "verdict": "un" * (not is_good) + "supported",
                    "evidence": "diff",
                }
            )
        if rows:
            (packet / name).write_bytes(csv_bytes([*rows[0]], [[*row.values()] for row in rows]))
        tables.append(rows)
    return tables
