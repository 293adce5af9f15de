"""A change's fingerprint: the lines that it adds and removes, and whether a later text still has them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from difflib import SequenceMatcher, get_close_matches
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

ChangeState = Literal["stands", "doubtful", "undone"]

_EDGE = b"\0edge"
_TESTS_AND_PROSE = re.compile(
    r"(^|/)(tests?|testing|__tests__|specs?|docs?|changelog[^/]*|news[^/]*)/|(^|/)(test_|conftest|changes|changelog)[^/]*$"
    r"|[._](test|spec)\.\w+$|\.(md|rst)$",
    re.IGNORECASE,
)
_SHELVED = re.compile(
    r"(^|/)[._]?(attic|archived?|backups?)/|(~|\.(bak|orig|old|disabled|txt))$", re.IGNORECASE
)
_DEFINITION = re.compile(
    rb"[\w@]|#include|\s*(@|(async|def|class|fn|func?|function|pub|public|private|protected|import|from)\s"
    rb"|(?!(if|for|while|switch)\b)\w+\(.*\{\s*$)"
)
"""A line that starts something that means the same anywhere in its file: at the top level, or a method."""
_COMMENT_OR_STRING = re.compile(
    rb'"""(.*?)"""|'
    rb"'{3}(.*?)'{3}|`([^`]*)`|(?<![\w/*.])/\*+(.*?)\*/|<!--(.*?)-->|^#if 0\b(.*?)^#e"
    rb'|(?P<line>#+|//+|--+(?=\s))([^\n]*)|"((?:\\.|[^"\\\n])*)"|'
    rb"'((?:\\.|[^'\\\n])*)'",
    re.DOTALL | re.MULTILINE,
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
        self._base = set(old.lines) - {_EDGE}
        self._before, self._after = before or b"", after or b""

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

    def is_displaced(self, merged: bytes | None, now: bytes | None) -> bool:
        """Whether added lines have left their place, or stopped being code, wherever else they may stand."""
        then, text = self._text(merged), self._text(now)
        if any(
            text.count(base) > then.count(base) and text.count(changed) < then.count(changed)
            for base, changed in self._places
        ):
            return True
        pieces = [piece for one in self.added if (piece := _loose(one.piece))]
        return any(
            code < code_then and inert > inert_then
            for (code_then, inert_then), (code, inert) in zip(
                _as_code_and_inert(pieces, merged), _as_code_and_inert(pieces, now), strict=True
            )
        )

    def is_copy(self, kept: bytes | None, old: bytes | None, new: bytes | None) -> bool:
        """Whether another file gained most of the base's lines, and this one kept them too."""
        gained = set(self._text(new).lines) - set(self._text(old).lines)
        return 2 * len(self._base & gained & set(self._text(kept).lines)) > len(self._base)

    def is_like_base(self, data: bytes | None) -> bool:
        return not self.is_in(data) and 2 * len(self._base & set(self._text(data).lines)) > len(self._base)

    def state(self, merged: bytes | None, now: bytes | None) -> ChangeState:
        if now is None:
            return "undone" if self._creates else "stands"
        state = self._state_by_count(merged, now)
        return "doubtful" if state == "stands" and self.is_displaced(merged, now) else state

    def _state_by_count(self, merged: bytes | None, now: bytes) -> ChangeState:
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

    @cached_property
    def _places(self) -> list[tuple[bytes, bytes]]:
        return list(_places_of(self._before, self._after, self._form))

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


def is_shelved(old_path: str, path: str) -> bool:
    """Whether lines that went from the one path to the other have left the product."""
    return any(kind.search(path) and not kind.search(old_path) for kind in (_SHELVED, _TESTS_AND_PROSE))


def _as_code_and_inert(pieces: list[bytes], data: bytes | None) -> list[tuple[int, int]]:
    """How often each piece stands as code, and how often in a comment or a string."""
    found = [(one["line"], one[one.lastindex or 0]) for one in _COMMENT_OR_STRING.finditer(data or b"")]
    whole = _Text(data, _loose)
    inert = _Text(b"\n".join(body for _, body in found), _loose)
    blocks = _Text(b"\n".join(body for marker, body in found if not marker and b"\n" in body), _loose)
    return [(whole.count(piece) - blocks.count(piece), inert.count(piece)) for piece in pieces]


def _places_of(before: bytes, after: bytes, form: Callable[[bytes], bytes]) -> Iterator[tuple[bytes, bytes]]:
    """The lines around each insertion, without it and with it. Definitions and list items may move freely."""
    old, new = (_Text(data, form).lines for data in (before, after))
    written = [b"", *filter(form, after.split(b"\n")), b""]
    for at, start, end in _insertions(old, new):
        block = written[start:end]
        if any(map(_DEFINITION.match, block)):
            continue
        if not all(line.rstrip().endswith(b",") for line in block):
            # Reaching back to the function's name tells it from a copy under another name.
            named = next((n for n in range(1, start) if _DEFINITION.match(written[start - n])), 1)
            for reach in {1, min(named, at)}:
                yield b"".join(old[at - reach : at + 1]), b"".join(new[start - reach : end + 1])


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
    return [old[at - 1] + old[at] for at, _, _ in _insertions(old, new)]


def _insertions(old: list[bytes], new: list[bytes]) -> list[tuple[int, int, int]]:
    """Each one's place in the old lines, and its start and end in the new."""
    return [
        (at, start, end)
        for kind, at, _, start, end in SequenceMatcher(None, old, new).get_opcodes()
        if kind == "insert" and 0 < at < len(old)
    ]
