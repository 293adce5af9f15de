"""The moments that decide a scorecard, in a list of bounded length."""

from collections import deque
from typing import Literal, NamedTuple

from burden.core.matchers.actions import Action

Kind = Literal[
    "scaffold",
    "planning-checkpoint",
    "mutation",
    "evidence",
    "product-checkpoint",
    "change",
    "release",
    "browser-proof",
    "claim",
    "intervention",
    "gap",
    "omitted",
]
_FIRST, _LAST = 150, 49


class TimelineEntry(NamedTuple):
    order: int
    source: str
    kind: Kind
    text: str
    ok: bool | None = True
    """False for a step that failed, and None for one that the record leaves in doubt."""


class Timeline:
    def __init__(self) -> None:
        self._first: list[TimelineEntry] = []
        self._last: deque[TimelineEntry] = deque(maxlen=_LAST)
        self._omitted = 0

    def add(self, action: Action, kind: Kind, ok: bool | None = True) -> None:
        """Of a run of like mutations or gaps, only the first is kept."""
        kept = self._last or self._first
        if kind in ("mutation", "gap") and kept and (kept[-1].kind, kept[-1].ok) == (kind, ok):
            return
        self._omitted += len(self._last) == _LAST
        (self._first if len(self._first) < _FIRST else self._last).append(
            TimelineEntry(action.order, action.source, kind, action.text, ok)
        )

    def moments(self) -> list[TimelineEntry]:
        if not self._omitted:
            return [*self._first, *self._last]
        left_out = self._first[-1]._replace(kind="omitted", text=f"{self._omitted:,} more", ok=None)
        return [*self._first, left_out, *self._last]
