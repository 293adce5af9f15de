"""The words of a text that tell what it is about."""

from collections.abc import Iterator

from burden.core.lazy import regex

_COMMON = frozenset(
    """the and for are has have with that this from not each all any can must shall should will when its was
    los las del una con por para que""".split()  # noqa: SIM905
)
_WORD = regex(r"(?=([\u0e00-\u0eff\u3040-\ud7af]{2}))|(?<![a-z\xdf-\u0dff])([a-z\xdf-\u0dff]{3,})")


def words_in(text: str) -> Iterator[str]:
    """In lower case. In a script that has no spaces, every two characters are a word."""
    return (pair or word for pair, word in _WORD.findall(text.casefold()) if word not in _COMMON)
