"""Following merged results through their windows."""

import shlex
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

from burden.capture import clock
from burden.capture.git.branch import Branch, Commit
from burden.cohort.lanes.results import load_result, result_path
from burden.cohort.ledger.index import LedgerIndex, UnitReceipts
from burden.cohort.ledger.receipts import Attempt, Merge, Observation, Receipt, Revert
from burden.cohort.ledger.run.locked_ledger import locked_ledger
from burden.cohort.ledger.run.recording import record_receipts
from burden.cohort.ledger.run.watch.history import Merged, find_merge, find_undoing
from burden.cohort.ledger.run.watch.traces import Trace, traces_of
from burden.cohort.study.freezing import status_command
from burden.cohort.study.thresholds import window_days
from burden.cohort.units.material import open_material
from burden.cohort.verdict.missing_evidence import MissingEvidence
from burden.cohort.verdict.outcomes import outcomes_of, window_end
from burden.core.findings import Finding, Rule, has_error
from burden.core.report import Closing, Report, Table, count
from burden.core.status import Status

WATCHER = "burden watch"

HISTORY_INCOMPLETE = Rule(
    "HISTORY-INCOMPLETE",
    "A clone that lacks commits can lack the revert, so it closes no window.",
    "Run `git fetch` (with --unshallow in a shallow clone), bring the branch up to date, and watch again.",
)
MERGE_UNSEEN = Rule(
    "MERGE-UNSEEN",
    "The ledger has a merge that cannot be followed on this branch, so its window stays open.",
    "Give the right --repo and --branch, or record a `merge` with the `commit` that is on the branch.",
)
REVERT_POSSIBLE = Rule(
    "REVERT-POSSIBLE",
    "Part of a merged result was undone, and only a person can say whether that is a revert.",
    "Read the commit. Record a `revert`, or after the window an `observation` that `lookedFor` reverts.",
)


def watch(folder: Path, repo: Path, branch_name: str | None) -> Report:
    with locked_ledger(folder) as ledger_index:
        now = clock.now()  # Before the branch is read, so that an observation claims no more than was seen.
        watcher = _Watcher(folder, ledger_index, Branch(repo, branch_name), now)
        outcomes = [outcome for outcome in outcomes_of(ledger_index) if outcome.verified]
        rows = [
            watcher.follow(ledger_index.by_unit[one.unit.id], is_closed=one.reverted is False)
            for one in outcomes
        ]
        record_receipts(folder, watcher.receipts)
    states = Counter(row["state"] for row in rows)
    tally = ", ".join(f"{number:,} {state}" for state, number in sorted(states.items(), key=str))
    headline = f"{count(len(rows), 'verified result')} on {watcher.branch.name}: {tally or 'none to follow'}."
    headline += f" Added {count(len(watcher.receipts), 'receipt')}."
    data = {"branch": watcher.branch.name, "added": len(watcher.receipts), "windows": rows}
    cells = [[row[key] or "-" for key in ("unit", "state", "commit", "closes")] for row in rows]
    table = Table(("Unit", "State", "Commit", "Window ends"), [(a, b, c[:12], d) for a, b, c, d in cells])
    owes_defects = any(
        MissingEvidence.DEFECT_WINDOW in one.missing or MissingEvidence.MERGE in one.missing
        for one in outcomes
    )
    return Report(
        "cohort.watch",
        Status.BLOCKED if has_error(watcher.findings) else Status.PASS,
        headline,
        watcher.findings,
        data,
        [table] if rows else [],
        status_command(folder),
        closing=_look_for_defects(folder) if owes_defects else None,
    )


class _Watcher:
    def __init__(self, folder: Path, ledger_index: LedgerIndex, branch: Branch, now: datetime) -> None:
        self.folder, self.ledger_index, self.branch, self.now = folder, ledger_index, branch, now
        self.receipts: list[Receipt] = []
        self.findings: list[Finding] = []
        if branch.is_shallow:
            self.findings.append(HISTORY_INCOMPLETE.finding("This clone is shallow.", str(branch.repo)))

    def follow(self, unit_receipts: UnitReceipts, *, is_closed: bool) -> dict[str, str | None]:
        unit, result, merges = (
            unit_receipts.unit.id,
            unit_receipts.candidate.result,
            unit_receipts.other.all(Merge),
        )
        assert result is not None
        written = [merge.commit for merge in merges if merge.commit]
        dates = [merge.at for merge in merges]

        def row(state: str, commit: str | None = None) -> dict[str, str | None]:
            closes = self._closes(result, dates).isoformat(timespec="seconds") if dates else None
            return {"unit": unit, "state": state, "commit": commit, "closes": closes}

        reverts = unit_receipts.other.all(Revert)
        if any(not dates or one.at <= self._closes(result, dates) for one in reverts):
            return row("reverted", reverts[0].commit)
        if is_closed and any(one.by == WATCHER for one in unit_receipts.other.all(Observation)):
            return row("closed", next(iter(written), None))
        named = next(filter(None, map(self.branch.find, written)), None)
        since = self.ledger_index.preregistration.frozen_at.replace(microsecond=0)
        merged = None
        if named or not written:
            merged = find_merge(self.branch, unit, self._traces(unit_receipts, result), named, since)
        if merged is None or not merged.traces:
            if (merges or merged) and not is_closed:
                what = f"the commit {written[0]}" if written and not named else "a commit with its change"
                self.findings.append(MERGE_UNSEEN.finding(f"{unit}: {self.branch.name} lacks {what}."))
            return row("closed" if is_closed else "open" if merges else "unmerged")
        commit, landed = merged.commits[0].id, self.branch.line[merged.place].committed
        # A commit's date can only lengthen a window: it may be older than the merge, or simply false.
        if not dates or max(dates) < landed <= self.now:
            dates.append(landed if dates else self.now)
            self.receipts.append(Merge(at=dates[-1], unit=unit, commit=commit, note=self._seen_on))
        state, culprit = self._look(unit_receipts, merged, max(dates), self._closes(result, dates), is_closed)
        return row("closed" if is_closed and state == "open" else state, culprit or commit)

    def _look(
        self, unit_receipts: UnitReceipts, merged: Merged, opened: datetime, closes: datetime, is_closed: bool
    ) -> tuple[str, str | None]:
        unit = unit_receipts.unit.id
        revert, doubted = find_undoing(self.branch, merged)
        if revert:
            at = self._earliest(revert, opened)
            if not any(one.commit == revert.id for one in unit_receipts.other.all(Revert)):
                self.receipts.append(Revert(at=at, unit=unit, commit=revert.id, note=self._seen_on))
            if at <= closes:
                return "reverted", revert.id
        if doubted and not is_closed and self._earliest(doubted, opened) <= closes:
            self.findings.append(REVERT_POSSIBLE.finding(f"{unit}: {doubted.id[:12]} undoes part of it."))
            return "open", None
        if self.now < closes or self.branch.is_shallow:
            return "open", None
        if behind := self.branch.why_behind(closes):
            self.findings.append(HISTORY_INCOMPLETE.finding(f"{unit}: {behind}.", str(self.branch.repo)))
            return "open", None
        self.receipts.append(
            Observation(at=self.now, by=WATCHER, looked_for=["reverts"], unit=unit, note=self._seen_on)
        )
        return "closed", None

    @property
    def _seen_on(self) -> str:
        return f"Seen on {self.branch.name} at {self.branch.tip}."

    def _closes(self, result: Attempt, merges: list[datetime]) -> datetime:
        return window_end(result, merges, timedelta(days=window_days(self.ledger_index.study)))

    def _earliest(self, revert: Commit, merged: datetime) -> datetime:
        """Dated when it is seen, a revert on day 5 would escape a watch that is first run on day 15."""
        made = min(revert.authored, revert.committed)
        return made if merged <= made <= self.now else merged

    def _traces(self, unit_receipts: UnitReceipts, result: Attempt) -> dict[str, Trace]:
        unit, revision = unit_receipts.unit, result.revision or ""
        if not result_path(self.folder, unit.id, "candidate", revision).exists():
            return {}  # Another harness ran it.
        base = open_material(self.folder, unit).base
        tree = load_result(self.folder, unit.id, "candidate", revision, base).tree
        old, new = (
            {path: blob.data for path, blob in one.files.items()}
            | {path: target.encode(errors="surrogateescape") for path, target in one.links.items()}
            for one in (base, tree)
        )
        paths = sorted(path for path in old | new if old.get(path) != new.get(path))
        # A lane's build output is in its result, and in no commit of it.
        ignored = self.branch.ignores([path for path in paths if path not in old])
        paths = [path for path in paths if path not in ignored] or paths
        return traces_of({path: (old.get(path), new.get(path)) for path in paths})


def _look_for_defects(folder: Path) -> Closing:
    command = shlex.join(["burden", "cohort", "looked", str(folder), "--by", "PSEUDONYM"])
    lines = [
        "Once a window has ended, look for defects and record each. Then, to say that you looked:",
        command,
    ]
    return Closing("defects", "The look for defects is a person's", lines)


def record_look(folder: Path, by: str, unit_id: str | None) -> str:
    record_receipts(folder, [Observation(at=clock.now(), by=by, looked_for=["defects"], unit=unit_id)])
    return (
        f"Recorded that {by} looked for defects in {unit_id or 'every merged result'}. "
        "It counts only for windows that have already ended."
    )
