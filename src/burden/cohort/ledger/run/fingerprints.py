"""A change's fingerprint: the lines that it adds and removes, and whether a later text still has them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher, get_close_matches
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

ChangeState = Literal["stands", "doubtful", "undone"]

_EDGE = b"\0edge"
_TESTS_AND_PROSE = re.compile(
    r"(^|/)(tests?|testing|__tests__|specs?|docs?|changelog[^/]*|news[^/]*)/|(^|/)(test_|conftest|changes|changelog)[^/]*$"
    r"|[._](test|spec)\.\w+$|\.(md|rst)$",
    re.IGNORECASE,
)


def _loose(line: bytes) -> bytes:
    """Without what a formatter changes."""
    return line.translate(bytes.maketrans(b"'", b'"'), b" \t\r\f\v(),;\\")


def _exact(line: bytes) -> bytes:
    return line.rstrip(b"\r")


class _Text:
    def __init__(self, data: bytes | None, form: Callable[[bytes], bytes]) -> None:
        lines = filter(None, map(form, (data or b"").split(b"\n")))
        self.lines = [] if data is None else [_EDGE, *lines, _EDGE]
        self._joined = b"".join(self.lines)
        self._breaks = {0, *accumulate(map(len, self.lines))}

    def count(self, piece: bytes) -> int:
        """As whole lines, however they are wrapped."""
        found, at = 0, self._joined.find(piece)
        while at >= 0:
            found += at in self._breaks and at + len(piece) in self._breaks
            at = self._joined.find(piece, at + 1)
        return found


class Snippet(NamedTuple):
    piece: bytes
    before: int
    after: int
    """How often the file has the piece."""


class Fingerprint:
    """In the loosest form that tells the two texts apart: a fix to indentation needs the exact one."""

    def __init__(self, before: bytes | None, after: bytes | None) -> None:
        self._creates, self._deletes = before is None, after is None
        for self._form in (_loose, _exact):
            old, new = self._text(before), self._text(after)
            snippets = _snippets(_differing(old.lines, new.lines), old, new)
            snippets = snippets or _snippets(_differing(_pairs(old.lines), _pairs(new.lines)), old, new)
            if snippets:
                break
        self.added = _distinctive([snippet for snippet in snippets if snippet.after > snippet.before])
        self.removed = _distinctive([snippet for snippet in snippets if snippet.after < snippet.before])
        self._insertion_points = (
            [] if self.removed else _snippets(_insertion_points(old.lines, new.lines), old, new)
        )
        """Neighbours that an insertion parted."""

    def __bool__(self) -> bool:
        return bool(self.added or self.removed) or self._creates != self._deletes

    def is_in(self, data: bytes | None) -> bool:
        if data is None or self._deletes:
            return data is None and self._deletes
        text = self._text(data)
        return all(text.count(snippet.piece) >= snippet.after for snippet in self.added) and all(
            text.count(snippet.piece) <= snippet.after for snippet in self.removed
        )

    def has_moved_to(self, old: bytes | None, new: bytes | None) -> bool:
        """Whether this edit of another file brought most of the added lines there."""
        before, after = self._text(old), self._text(new)
        return 2 * sum(after.count(one.piece) > before.count(one.piece) for one in self.added) > len(
            self.added
        )

    def state(self, merged: bytes | None, now: bytes | None) -> ChangeState:
        if now is None:
            return "undone" if self._creates else "stands"
        then, text = self._text(merged), self._text(now)

        def is_reversed(snippet: Snippet) -> bool:
            moved, made = (
                text.count(snippet.piece) - then.count(snippet.piece),
                snippet.after - snippet.before,
            )
            return moved * made < 0 if snippet.after and snippet.before else moved * made <= -made * made

        gone = [snippet for snippet in self.added if is_reversed(snippet)]
        back = [snippet for snippet in self.removed if is_reversed(snippet)]
        if self.removed:
            if len(back) == len(self.removed) and len(gone) == len(self.added):
                return "undone"
            return "doubtful" if back and (gone or not self.added or back == self.removed) else "stands"
        closed = [point for point in self._insertion_points if is_reversed(point)]
        if not gone or len(gone) < len(self.added):
            return "doubtful" if gone and closed else "stands"
        fresh = list(set(text.lines) - set(then.lines))
        if not fresh or (closed and closed == self._insertion_points):
            return "undone"
        is_edited = any(get_close_matches(snippet.piece, fresh, 1) for snippet in gone)
        return "stands" if is_edited else "doubtful"

    def _text(self, data: bytes | None) -> _Text:
        return _Text(data, self._form)


def fingerprints_of(changes: dict[str, tuple[bytes | None, bytes | None]]) -> dict[str, Fingerprint]:
    """Tests and prose count only when they are the whole change: a revert often keeps them."""
    fingerprints = {
        path: fingerprint for path, texts in changes.items() if (fingerprint := Fingerprint(*texts))
    }
    return {
        path: fingerprint for path, fingerprint in fingerprints.items() if not _TESTS_AND_PROSE.search(path)
    } or fingerprints


def _pairs(lines: list[bytes]) -> list[bytes]:
    return [one + other for one, other in pairwise(lines)]


def _differing(old: list[bytes], new: list[bytes]) -> list[bytes]:
    before, after = Counter(old), Counter(new)
    return [line for line in before | after if before[line] != after[line] and line != _EDGE]


def _snippets(pieces: Iterable[bytes], old: _Text, new: _Text) -> list[Snippet]:
    snippets = (Snippet(piece, old.count(piece), new.count(piece)) for piece in pieces)
    return [snippet for snippet in snippets if snippet.before != snippet.after]


def _distinctive(snippets: list[Snippet]) -> list[Snippet]:
    """A line such as `else:` comes and goes with any edit."""
    return [snippet for snippet in snippets if not (snippet.before and snippet.after)] or snippets


def _insertion_points(old: list[bytes], new: list[bytes]) -> list[bytes]:
    return [
        old[start - 1] + old[start]
        for kind, start, _, _, _ in SequenceMatcher(None, old, new).get_opcodes()
        if kind == "insert" and 0 < start < len(old)
    ]
