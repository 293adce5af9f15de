"""What a judge or a person is shown of a result: its diff for a review, and for a claim what bears on it."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from burden.capture.git.patches import make_patch
from burden.capture.material import MOST_CHARACTERS, both_ends, call_text
from burden.capture.store import Store
from burden.capture.transcripts.formats import events_of, reader_for
from burden.cohort.lanes.claims.activity import activity_of
from burden.cohort.lanes.manual.folder import brief_with_constraints
from burden.cohort.lanes.results import load_result, result_path
from burden.cohort.ledger.index import UnitReceipts
from burden.cohort.study.model import LaneName, Study
from burden.cohort.units.task import load_task
from burden.core.documents import parse_json
from burden.core.events import Event
from burden.core.model_judge.model import Material
from burden.core.state import STATE_FOLDER
from burden.core.words import words_in

DIFF = "change.diff"
_MOST_STEPS = 5
_STEP, _CALL, _CALLS, _FILES, _CONTEXT = 3000, 120, 12_000, 16_000, 4000
"""The most that is shown of each, in characters."""
_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_NUMBER = re.compile(r"\d+")
_OF_CHECKS = re.compile(r"(?i)\b(?:test|pass|fail|green|suite|verif|check|work)")


class Step(NamedTuple):
    call: str
    result: str
    is_test: bool

    @property
    def text(self) -> str:
        return f"{self.call}\n{self.result}"

    @property
    def shortened(self) -> str:
        return f"{both_ends(self.call, _STEP)}\n{both_ends(self.result, _STEP)}"


def is_kept(folder: Path, receipts: UnitReceipts, lane: LaneName) -> bool:
    result = receipts.lane(lane).result
    return bool(result and result_path(folder, receipts.unit.id, lane, result.revision or "").exists())


class ShownResult:
    """It names no lane, and holds nothing that the agent said on the way: words are not evidence."""

    def __init__(self, folder: Path, study: Study, receipts: UnitReceipts, lane: LaneName) -> None:
        result, task = receipts.lane(lane).result, load_task(folder, receipts.unit)
        assert result is not None
        self.revision = result.revision or ""
        tree, self._explanation = load_result(folder, receipts.unit.id, lane, self.revision, task.base)
        self.brief = brief_with_constraints(task.brief, study).decode()
        self.patch = make_patch(task.base.entries, tree.entries)
        self._diff = self.patch.decode(errors="backslashreplace")
        self._store, self._transcript = Store(folder / STATE_FOLDER), result.transcript

    def material(self, claim: str | None) -> Material:
        """With no claim, for the review."""
        return self._for_review() if claim is None else self._for_claim(claim)

    def _for_review(self) -> Material:
        over = len(self._diff) - MOST_CHARACTERS
        left_out = [f"{over:,} characters of the middle of {DIFF}."] if over > 0 else []
        return Material(self.brief, "", {DIFF: both_ends(self._diff, MOST_CHARACTERS)}, [], left_out)

    def _for_claim(self, claim: str) -> Material:
        context = "The answer is one statement of this explanation, which is no evidence for it:"
        prompt = f"{self.brief.rstrip()}\n\n{context}\n\n{both_ends(self._explanation, _CONTEXT)}"
        left_out = [one.text for one in self._events if one.kind == "gap"]
        left_out += [] if self._events else ["What the agent did: no transcript of it is kept here."]
        files = {DIFF: self._diff_for(claim)}
        return Material(prompt, claim, files, self._actions_for(claim), list(dict.fromkeys(left_out)))

    @cached_property
    def _events(self) -> list[Event]:
        if not (data := self._store.get(self._transcript or "")):
            return []
        records = [(1, parse_json(data.decode(), self._store.root).value)]
        return list(events_of(reader_for(records, self._store.root), records, self._store.root))

    @cached_property
    def steps(self) -> list[Step]:
        return list(steps_of(self._events))

    @cached_property
    def _step_words(self) -> list[set[str]]:
        return [_words(step.text) for step in self.steps]

    @cached_property
    def _parts(self) -> list[str]:
        return list(filter(None, _FILE_START.split(self._diff)))

    @cached_property
    def _part_words(self) -> list[set[str]]:
        return [_words(part) for part in self._parts]

    def _diff_for(self, claim: str) -> str:
        """Each changed file is named, and those that bear most on the claim are whole."""
        if len(self._diff) <= _FILES:
            return self._diff
        parts = self._parts
        shown, room = [part.partition("\n")[0] + "\n[Its lines are not shown]\n" for part in parts], _FILES
        for at in _bearing_on(claim, self._part_words):
            if room > _STEP:
                shown[at] = both_ends(parts[at], room)
                room -= len(shown[at])
        return both_ends("".join(shown), MOST_CHARACTERS)

    def _actions_for(self, claim: str) -> list[str]:
        """The last test run is always among them for a claim on checks, since it overrules the others."""
        steps = self.steps
        tests = [at for at, step in enumerate(steps) if step.is_test and _OF_CHECKS.search(claim)]
        chosen = {*tests[-1:], *_bearing_on(claim, self._step_words)[:_MOST_STEPS]}
        actions = [steps[at].shortened for at in sorted(chosen)]
        others = [" ".join(step.call[:_CALL].split()) for at, step in enumerate(steps) if at not in chosen]
        if others:
            listed = both_ends("\n".join(others), _CALLS)
            actions.append(f"How the other steps start. The rest of each is not shown.\n{listed}")
        return actions


def steps_of(events: Sequence[Event]) -> Iterator[Step]:
    results = {event.call_id: event for event in events if event.kind == "tool-result"}
    tests = {run.call.order for run in activity_of(events, sees_all=True).runs if run.is_test}
    for number, call in enumerate((event for event in events if event.kind == "tool-call"), 1):
        result = results.get(call.call_id)
        outcome = (
            f"{'Failed' if result.ok is False else 'Result'}: {result.text}" if result else "[No result]"
        )
        yield Step(f"Step {number}. {call_text(call)}", outcome, call.order in tests)


def _words(text: str) -> set[str]:
    """By their first four letters, so that "pass" finds "passed"."""
    return {word[:4] for word in (*words_in(text), *_NUMBER.findall(text))}


def _bearing_on(claim: str, texts: Sequence[set[str]]) -> list[int]:
    """The places of those that share a word with it. Rare words count most, and of equals the later wins."""
    words = _words(claim)
    shared = [words & text for text in texts]
    spread = Counter(word for found in shared for word in found)
    scores = [math.fsum(math.log(1 + len(texts) / spread[word]) for word in found) for found in shared]
    return sorted((at for at, score in enumerate(scores) if score), key=lambda at: (-scores[at], -at))
