"""Where a branch gained a result, and where it lost it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from burden.capture.git.branch import Branch, Commit, Edit
from burden.cohort.ledger.run.watch.traces import Fate, Trace, traces_of

TRAILER = "Burden-Unit"
_TRAILER = re.compile(rf"^[ \t*]*{TRAILER}:[ \t]*(.*?)\s*$", re.IGNORECASE | re.MULTILINE)
_REVERTS = re.compile(r"\bThis reverts commit\s+([0-9a-f]{7,64})\b")


class Merged(NamedTuple):
    place: int
    """In the branch's line of first parents."""
    commits: list[Commit]
    """To revert one of these is to revert the result. The first is the one that the receipt names."""
    traces: dict[str, Trace]


def find_merge(
    branch: Branch, unit_id: str, traces: dict[str, Trace], named: Commit | None, since: datetime
) -> Merged | None:
    labelled = [
        commit
        for commit in reversed(branch.commits.values())
        if TRAILER.lower() in commit.message.lower() and unit_id in _TRAILER.findall(commit.message)
    ]
    if named is None:
        carrier = _first_carrier(branch, traces, since)
        named = carrier or min(labelled, key=lambda commit: branch.landings[commit.id], default=None)
        if named is None:
            return None
    place = branch.landings[named.id]
    landing = branch.line[place]
    if not traces or not _carries(branch, landing, traces):
        # It was changed on its way in, or Burden never had it. The commit says what was merged.
        edits = branch.edits(named.id)
        if traces and _names(traces).isdisjoint(_names(one.path for one in edits)):
            edits = []  # It is some other commit, and to follow it would say nothing of the result.
        traces = traces_of({one.path: (branch.blob(one.old_blob), branch.blob(one.blob)) for one in edits})
    return Merged(
        place, [named, landing, *(one for one in labelled if branch.landings[one.id] <= place)], traces
    )


class Undoing(NamedTuple):
    revert: Commit | None
    """The first one stands, whatever comes after it."""
    doubted: Commit | None
    """An earlier commit that undid a part."""


@dataclass
class _Followed:
    trace: Trace
    path: str
    merged: bytes | None
    fate: Fate = "stands"

    def step(self, branch: Branch, edits: list[Edit]) -> None:
        edit = next((one for one in edits if one.old_path == self.path), None)
        if edit is None:
            return
        trace, text = self.trace, branch.blob(edit.blob)
        self.path, self.fate = edit.path, trace.fate(self.merged, text)
        if trace.is_in(text) or (trace.removed and self.fate != "stands"):
            return
        # The lines may have gone to another file, in a way that Git does not take for a rename.
        for other in (one for one in edits if one is not edit):
            old, new = branch.blob(other.old_blob), branch.blob(other.blob)
            if trace.has_moved_to(old, new):
                self.path, self.merged, self.fate = other.path, new, "stands"
                return
            if text is None and old is None and trace.removed and trace.fate(self.merged, new) == "undone":
                self.path, self.fate = other.path, "undone"


def find_undoing(branch: Branch, merged: Merged) -> Undoing:
    stated, landing = _stated_reverts(branch, merged), branch.line[merged.place]
    files = [_Followed(trace, path, branch.file(landing, path)) for path, trace in merged.traces.items()]
    doubted = None
    for place, commit in enumerate(branch.line[merged.place + 1 :], merged.place + 1):
        if place in stated:
            return Undoing(stated[place], doubted)
        for file in files:
            file.step(branch, branch.edits(commit.id))
        fates = {file.fate for file in files}
        if fates == {"undone"}:
            return Undoing(commit, doubted)
        if doubted is None and fates != {"stands"}:
            doubted = commit
    return Undoing(None, doubted)


def _stated_reverts(branch: Branch, merged: Merged) -> dict[int, Commit]:
    return {
        branch.landings[commit.id]: commit
        for commit in branch.commits.values()
        for named in _REVERTS.findall(commit.message)
        if any(one.id.startswith(named) for one in merged.commits)
    }


def _first_carrier(branch: Branch, traces: dict[str, Trace], since: datetime) -> Commit | None:
    """An older commit with the same change is the fix that the unit was made from, not this result."""
    for commit in branch.line[1:]:
        if commit.committed < since or not any(one.path in traces for one in branch.edits(commit.id)):
            continue
        if _carries(branch, commit, traces) and not _carries(
            branch, branch.commits[commit.parents[0]], traces
        ):
            return commit
    return None


def _names(paths: Iterable[str]) -> set[str]:
    return {path.rpartition("/")[2] for path in paths}


def _carries(branch: Branch, commit: Commit, traces: dict[str, Trace]) -> bool:
    return all(trace.is_in(branch.file(commit, path)) for path, trace in traces.items())
