"""Whether a judge's quote is really in what the agent said, wrote or did."""

import re
import unicodedata
from functools import lru_cache

from burden.core.model_judge.model import Material

_FEWEST_CHARACTERS = 3
_ELISION = re.compile(r"\[\.\.\.\]|\.\.\.")
_LINK = re.compile(r"\[([^\[\]\n]*)\]\([^()\s]*\)")
_MARKUP = re.compile(
    r"^[ \t>]*(?:#+|\+ )?|(?<!\S)-(?!\S)|\\[nt]|[*_`~|\\\"'\u2018\u2019\u201c\u201d\u2022]", re.M
)
_DASHES = dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-")


def is_quoted(quote: str, material: Material) -> bool:
    """White space, case and Markdown make no difference. The pieces around `...` must come in order."""
    whole = _plain(quote)
    if any(map(str.isalnum, whole)) and whole.strip(".") == _plain(material.answer).strip("."):
        return True  # However short, it is all that was said.
    pieces = [piece for piece in (piece.strip(".") for piece in _ELISION.split(whole)) if piece]
    readings = [one for one in ([whole], pieces) if any(map(_says_something, one))]
    texts = [material.answer, *(f"{path}\n{text}" for path, text in material.files.items())]
    texts.append("\n".join(material.actions))
    shapes = (_plain(shape) for text in texts for shape in dict.fromkeys((text, _LINK.sub(r"\1", text))))
    return any(_in_order(reading, shape) for shape in shapes for reading in readings)


@lru_cache(maxsize=64)  # A run is searched once for each sentence.
def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).translate(_DASHES)
    return "".join(_MARKUP.sub("", text).casefold().split())


def _says_something(piece: str) -> bool:
    return sum(map(str.isalnum, piece)) >= _FEWEST_CHARACTERS


def _in_order(pieces: list[str], text: str) -> bool:
    start = 0
    for piece in pieces:
        if (start := text.find(piece, start)) < 0:
            return False
        start += len(piece)
    return True
