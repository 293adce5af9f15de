"""A drafted step's `source` ends in a mark of the README's lines, which shows when they have changed."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from burden.core.digests import digest_bytes
from burden.core.markdown import Markdown, unix_newlines
from burden.scorecard.protocol import Step

_MARKED = re.compile(r"(.+):\d+((?:#[0-9a-f]{8})+)")
_MOST_LINES = 12


class CodeLines:
    """A README's code, less blank lines and comments. Prose can change, and blocks can move."""

    def __init__(self, text: str) -> None:
        document = Markdown(unix_newlines(text))
        self._lines = {
            number: line.strip()
            for piece in document.pieces(spans=False)
            if piece.kind == "block"
            for number, line in enumerate(piece.text.split("\n"), document.line(piece.start))
            if not re.match(r"\s*(?:#|```|~~~|$)", line)
        }
        lines = tuple(self._lines.values())
        self._spans = Counter(
            lines[start : start + length]
            for length in range(1, _MOST_LINES + 1)
            for start in range(len(lines) - length + 1)
        )

    def mark(self, first: int, last: int) -> str:
        lines = [self._lines[number] for number in range(first, last + 1) if number in self._lines]
        # A long step has a mark for each part.
        parts = (tuple(lines[at : at + _MOST_LINES]) for at in range(0, len(lines), _MOST_LINES))
        return "".join(map(self._mark, parts))

    def marks(self) -> set[str]:
        return set(map(self._mark, self._spans))

    def _mark(self, span: tuple[str, ...]) -> str:
        """With their number, so that one `make` cannot stand in for another that was broken."""
        return "#" + digest_bytes("\n".join([str(self._spans[span]), *span]).encode())[-8:]


def place_of(step: Step) -> str:
    """Its `source` as a note cites it."""
    found = _MARKED.fullmatch(step.source or "")
    return f" ({found[0][: found.start(2)] if found else step.source})" if step.source else ""


def stale_steps(steps: Sequence[Step], files: Mapping[str, bytes]) -> Iterator[str]:
    known: dict[str, set[str]] = {}
    for step in steps:
        if found := _MARKED.fullmatch(step.source or ""):
            if found[1] not in known:
                text = files.get(found[1], b"").decode("utf-8-sig", errors="replace")
                known[found[1]] = CodeLines(text).marks()
            if not known[found[1]].issuperset(re.findall(r"#\w+", found[2])):
                yield step.id
