"""Characters that make a reviewer and a model read different things."""

import re
import unicodedata
from collections.abc import Iterator

from burden.core.findings import Rule

TEXT_HIDDEN = Rule(
    "TEXT-HIDDEN",
    "A model reads Unicode tag characters that a reviewer cannot see, and overrides reorder what is shown.",
    "Remove the characters. Where code needs one, write it as an escape.",
    under_spec="error",
)

_TAG_START = b"\xf3"  # One byte is found far faster than two.
_TAGS = rb"\xf3\xa0[\x80\x81][\x80-\xbf](?>(?:\xf3\xa0[\x80\x81][\x80-\xbf])*)"
_RIGHT_TO_LEFT_OPENERS = "\u202b\u2067"
_DIRECTION_CONTROLS = rb"\xe2(?:\x80[\xab\xad\xae]|\x81\xa7)"
_LAST_BYTES_OF_CONTROLS = b"\xab\xad\xae\xa7"

_BLACK_FLAG = "\U0001f3f4".encode()
_FLAG_TAGS = {
    "".join(chr(0xE0000 + ord(c)) for c in region + "\x7f").encode() for region in ("gbeng", "gbsct", "gbwls")
}
"""England, Scotland and Wales: the only emoji that are spelled with tags."""

_READ_AS_TEXT = (".md", ".txt", ".py", ".sh", ".js", ".ts", ".json", ".yaml", ".yml")
_NEARBY = 120


def hidden_text_in(path: str, data: bytes) -> Iterator[tuple[int, str]]:
    """The offset and a description of each run."""
    if data.isascii():
        return
    for offset, message in (*_tags(data), *_direction_controls(data)):
        if path.lower().endswith(_READ_AS_TEXT) or _reads_as_text(_around(data, offset)):
            yield offset, message


def _tags(data: bytes) -> Iterator[tuple[int, str]]:
    for run in re.finditer(_TAGS, data) if _TAG_START in data else ():
        if not (run[0] in _FLAG_TAGS and data.endswith(_BLACK_FLAG, 0, run.start())):
            yield run.start(), f"This line has invisible Unicode tag characters ({len(run[0]) // 4:,})."


def _direction_controls(data: bytes) -> Iterator[tuple[int, str]]:
    if not any(last in data for last in _LAST_BYTES_OF_CONTROLS):
        return
    for match in re.finditer(_DIRECTION_CONTROLS, data):
        control = match[0].decode()
        # Arabic and Hebrew need embeddings and isolates. Without such letters they only reorder the line.
        if control in _RIGHT_TO_LEFT_OPENERS and _has_right_to_left_letters(_around(data, match.start())):
            continue
        name = f"U+{ord(control):04X} {unicodedata.name(control)}"
        yield match.start(), f"This line has {name}, so it may not be shown in the order that it is read."


def _around(data: bytes, offset: int) -> str:
    return data[max(0, offset - _NEARBY) : offset + _NEARBY].decode(errors="replace")


def _has_right_to_left_letters(text: str) -> bool:
    return any(c.isalpha() and unicodedata.bidirectional(c) in ("R", "AL") for c in text)


def _reads_as_text(text: str) -> bool:
    """Any three bytes turn up by chance in an image or a font."""
    return sum(c == "\ufffd" or c < "\t" for c in text) <= len(text) / 8
