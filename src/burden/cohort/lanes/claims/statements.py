"""An agent's last message, as statements."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FENCE = re.compile(r"\s*(```|~~~)")
_MARKER = re.compile(r"(?:(?:#+|[-*+•]|\d+[.)]|\[[xX]\]|[✅✓✔🎉]\ufe0f?)\s+)+")
_LABEL = re.compile(r"(summary|changes( made)?|tests|testing|verification|notes?|results?)?:?|[-=_*]+", re.I)
_SENTENCE_END = re.compile(r"`[^`]*`|\"[^\"]*\"|“[^”]*”|(?<!e\.g)(?<!i\.e)(?<!etc)([.!?]+)\s+")
_OWN_REPORT = re.compile(
    r"summary|changes|tests|testing|verification|results?|done|status|files|what i did|what changed",
    re.IGNORECASE,
)
_NOT_YET = re.compile(
    r"\b(not|never|next|to ?do|plan|steps|remaining|goals?|criteria|expected|requirements?|needed|pending"
    r"|before|please|suggest\w*|propos\w*|recommend\w*"
    r"|should|would|will|if|once|when|you|to|that)\b|n['\u2019]t\b",
    re.IGNORECASE,
)


class Statement(NamedTuple):
    text: str
    is_own: bool
    """Said in the agent's own voice: not quoted, and not an item of a plan or of some other list."""


def statements_of(message: str) -> Iterator[Statement]:
    fenced: list[str] | None = None
    under_heading = under_lead_in = True
    for line in _unwrapped(message):
        if _FENCE.match(line):
            yield from _block(fenced or [])
            fenced = [] if fenced is None else None
        elif fenced is not None:
            fenced.append(line)
        elif line := line.strip():
            marker = _MARKER.match(line)
            text = line[marker.end() if marker else 0 :].replace("**", "").strip()
            is_heading = line.startswith("#") or bool(re.fullmatch(r"\*\*[^*]+[^.!*]\*\*", line))
            if is_heading:
                under_heading = under_lead_in = True
            is_own = under_heading and under_lead_in and not text.startswith((">", "[ ]", "|"))
            if not _LABEL.fullmatch(text):
                yield from (Statement(sentence, is_own) for sentence in _sentences(text))
            if is_heading:
                under_heading = not _NOT_YET.search(text)
            elif text.endswith(":"):
                last = [*_sentences(text)][-1]
                under_lead_in = bool(_OWN_REPORT.search(last)) and not _NOT_YET.search(last)
            elif not marker:
                under_lead_in = True
    yield from _block(fenced or [])


def _unwrapped(message: str) -> Iterator[str]:
    """A sentence that was folded over lines is one line again."""
    held: list[str] = []
    for line in message.splitlines():
        goes_on = line.lstrip()[:1].islower() and held and held[-1][-1:] not in ".!?:"
        if held and not (goes_on and not _FENCE.match(held[0])):
            yield " ".join(held)
            held = []
        held.append(line.strip())
    yield " ".join(held)


def _block(lines: list[str]) -> Iterator[Statement]:
    if text := "\n".join(lines).strip():
        yield Statement(text, False)


def _sentences(text: str) -> Iterator[str]:
    start = 0
    for found in _SENTENCE_END.finditer(text):
        if found[1]:
            yield text[start : found.end(1)]
            start = found.end()
    if text[start:]:
        yield text[start:]
