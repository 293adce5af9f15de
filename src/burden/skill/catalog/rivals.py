"""Which skills are near copies, and which compete for the same prompts."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from burden.skill.catalog.library import Entry
from burden.skill.catalog.similarity import Embed, Index, Ranker, words

NEAR_COPY = 0.8
"""The share of a description's word pairs, or of a body's lines, that two skills have in common."""
NEAREST = 3
_FEWEST_LINES = 5


class Copies(NamedTuple):
    part: str
    skills: list[Entry]


class Contest(NamedTuple):
    """A prompt of one skill's suite that looks at least as much like another skill."""

    skill: Entry
    rival: Entry
    prompt: str
    rank: int
    """Of its own skill, from 1. A tie counts against it."""
    score: float
    rival_score: float


class Rivals(NamedTuple):
    nearest: dict[str, list[tuple[Entry, float]]]
    """By name."""
    contests: list[Contest]
    ranked: int
    """How many prompts were."""


def near_copies(entries: Sequence[Entry]) -> list[Copies]:
    """Groups, so that a thousand copies are one line and not half a million pairs."""
    bodies = (one.lines.tolist() if len(one.lines) >= _FEWEST_LINES else () for one in entries)
    descriptions = (dict.fromkeys(pairwise(words(one.description))).keys() for one in entries)
    by_body, by_description = (_groups(Index(texts, idf=False)) for texts in (bodies, descriptions))
    parts = dict.fromkeys(by_description, "description")
    parts |= {group: "description and body" if group in parts else "body" for group in by_body}
    return [Copies(part, [entries[at] for at in group]) for group, part in sorted(parts.items())]


def _groups(index: Index) -> list[tuple[int, ...]]:
    labels = np.empty(0, int)
    for at, row in enumerate(index.among_themselves()):
        labels = labels if at else np.arange(len(row))
        if len(alike := labels[row >= NEAR_COPY - 1e-4]) > 1 and len(joined := np.unique(alike)) > 1:
            labels[np.isin(labels, joined)] = joined[0]
    return [tuple(np.flatnonzero(labels == one).tolist()) for one in np.flatnonzero(np.bincount(labels) > 1)]


def find_rivals(skills: Sequence[Entry], embed: Embed | None) -> Rivals:
    """`skills` have distinct names."""
    if len(skills) < 2:
        return Rivals({}, [], 0)
    ranker, nearest, contests = Ranker([(one.name, one.description) for one in skills], embed), {}, []
    most = min(NEAREST, len(skills) - 1)
    for at, row in enumerate(ranker.among_themselves()):
        row[at] = 0
        best = sorted(np.argpartition(-row, most - 1)[:most], key=lambda other: (-row[other], other))
        nearest[skills[at].name] = [(skills[other], float(row[other])) for other in best if row[other] > 0]
    labelled = [(at, prompt) for at, one in enumerate(skills) for prompt in one.prompts]
    for (at, prompt), row in zip(labelled, ranker.scores([prompt for _, prompt in labelled]), strict=True):
        own, rank = float(row[at]), int((row >= row[at]).sum())
        row[at] = 0
        rival = int(row.argmax())
        if row[rival] >= own and row[rival] > 0:
            contests.append(Contest(skills[at], skills[rival], prompt, rank, own, float(row[rival])))
    return Rivals(nearest, contests, len(labelled))
