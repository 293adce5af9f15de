"""Choose one description on the seen prompts, and test it once on the held-out ones."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from burden.skill.invocation import names_skill
from burden.skill.statistics import LEVEL, Stratum, shows_gain
from burden.skill.suite.imports import Case, prompt_key, prompt_words

FEWEST_TO_WIN = 5
"""Held-out prompts that must do better: 1/32 is the first power of a half under the level."""
_FEWEST_SEEN = 2
_NOISE = Fraction(1, 10)
"""The share of one label's runs that a description may lose by chance."""

Verdict = Literal[
    "too-few-prompts", "no-misses", "too-few-misses", "no-better", "trades-off", "not-shown", "wins"
]


class Split(NamedTuple):
    seen: list[Case]
    held_out: list[Case]

    @property
    def can_win(self) -> bool:
        has_both = all(len({case.expected for case in part}) == 2 for part in self)
        return has_both and len(self.held_out) >= FEWEST_TO_WIN


class Score(NamedTuple):
    cases: Sequence[Case]
    right: Sequence[int]
    """For each case, in how many of its runs it was routed rightly."""
    runs: int

    def of(self, *, expected: bool) -> list[int]:
        return [
            right for case, right in zip(self.cases, self.right, strict=True) if case.expected is expected
        ]

    @property
    def missed(self) -> int:
        return sum(right < self.runs for right in self.right)


class Proposal(NamedTuple):
    description: str
    score: Score | None = None
    """On the seen prompts. None if it was not tried."""
    fault: str = ""
    """Why it cannot be chosen."""


class Outcome(NamedTuple):
    verdict: Verdict
    proposals: Sequence[Proposal] = ()
    """The current description comes first."""
    chosen: Proposal | None = None
    before: Score | None = None
    """This and the next are on the held-out prompts."""
    after: Score | None = None


def split(cases: Sequence[Case], name: str, shown: str) -> Split:
    """By a hash of each prompt, so that a new one moves at most one other.

    A prompt that is in `shown`, which the proposer reads, or that names the skill, is never held out.
    Near copies count once: one would show the proposer the other, or win twice.
    """
    text, held_out = prompt_key(shown), []
    copies: set[Case] = set()
    for expected in (True, False):
        own = [case for case in cases if case.expected is expected]
        unseen = [
            case
            for case in own
            if not re.search(
                rf"(?<!\w){re.escape(prompt_key(case.prompt).rstrip('.?!'))}(?!\w)", text, re.ASCII
            )
            and not (expected and names_skill(case.prompt, name))
        ]
        unseen.sort(key=lambda case: hashlib.sha256(prompt_key(case.prompt).encode()).digest())
        kept = [case for case in own if case not in unseen]
        for case in unseen:
            if any(_is_near_copy(case, other) for other in kept):
                copies.add(case)
            else:
                kept.append(case)
        unseen = [case for case in unseen if case not in copies]
        held_out += unseen[: max((len(kept) + 1) // 2, min(FEWEST_TO_WIN, len(kept) - _FEWEST_SEEN))]
    return Split([case for case in cases if case not in held_out and case not in copies], held_out)


def _is_near_copy(one: Case, other: Case) -> bool:
    """Whether the words of one are, in a row, at least two thirds of the other."""
    short, long = sorted((prompt_words(one.prompt), prompt_words(other.prompt)), key=len)
    return f" {short} " in f" {long} " and 3 * len(short) >= 2 * len(long)


def search(
    current: str,
    prompts: Split,
    most: int,
    route: Callable[[str, Sequence[Case]], Score],
    propose: Callable[[Sequence[Proposal], Proposal], Proposal],
) -> Outcome:
    """`propose` gets the proposals so far and the best of them, which hold nothing that is held out."""
    if not prompts.can_win:
        return Outcome("too-few-prompts")
    start = top = route(current, prompts.seen)
    best = Proposal(current, start)
    proposals = [best]
    if not start.missed:
        return Outcome("no-misses", proposals)
    before = route(current, prompts.held_out)
    if before.missed < FEWEST_TO_WIN:
        return Outcome("too-few-misses", proposals, before=before)
    while len(proposals) <= most and top.missed:
        new = propose(proposals, best)
        if any(new.description == one.description for one in proposals):
            new = new._replace(fault=new.fault or "repeats an earlier one")
        if not new.fault:
            score = route(new.description, prompts.seen)
            new = Proposal(new.description, score, trade_off(start, score))
            if not new.fault and sum(score.right) > sum(top.right):
                best, top = new, score
        proposals.append(new)
    if top is start:
        return Outcome("no-better", proposals, before=before)
    after = route(best.description, prompts.held_out)
    verdict: Verdict = "wins" if p_value(before, after) <= LEVEL else "not-shown"
    return Outcome("trades-off" if trade_off(before, after) else verdict, proposals, best, before, after)


def p_value(before: Score, after: Score) -> Fraction:
    """The exact paired permutation test, one-sided, whose unit is the prompt.

    The test of a gain is about the given cases. A description is for prompts that nobody has written yet,
    and one prompt that happens to suit it would pass that test by its repeated runs alone.
    """
    changes = [new - old for old, new in zip(before.right, after.right, strict=True)]
    ways = Counter({0: 1})
    for change in filter(None, changes):
        up, down = (Counter({total + step: n for total, n in ways.items()}) for step in (change, -change))
        ways = up + down
    return Fraction(sum(n for total, n in ways.items() if total >= sum(changes)), ways.total())


def trade_off(before: Score, after: Score) -> str:
    """What a description gives up on one label, whatever it gains on the other."""
    runs = before.runs
    for expected, loss in ((False, "fires on more near misses"), (True, "misses more positive prompts")):
        pairs = list(zip(before.of(expected=expected), after.of(expected=expected), strict=True))
        lost = [old - new for old, new in pairs]
        if (
            sum(lost) > _NOISE * runs * len(pairs)
            or shows_gain(Stratum(old, runs, new, runs) for old, new in pairs)
            or (not expected and 2 * max(lost) > runs)
        ):
            return loss
    old, new = before.of(expected=False), after.of(expected=False)
    return "fires on most near misses" if 2 * sum(new) < runs * len(new) and sum(new) <= sum(old) else ""
