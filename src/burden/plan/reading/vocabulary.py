"""Labels whose value is one of a few words, and the warning for a label that cannot be used."""

import re
from typing import Literal, TypeVar, get_args

from burden.core.findings import Rule
from burden.core.typed import suggest
from burden.plan.model import STOP_CLASSES, Boundary, StopClass
from burden.plan.reading.feature import ParsedFeature, quote
from burden.plan.reading.labels import Field

LABEL_UNREAD = Rule(
    "LABEL-UNREAD",
    "A label is misspelt, has a value that it does not take, or stands where it says nothing.",
    "Put it under the requirement, task or row that it is about, or name that with `For:`.",
    "warning",
)

Word = TypeVar("Word", bound=str)
BOUNDARIES: tuple[Boundary, ...] = get_args(Boundary)[:-1]
RATINGS: tuple[Literal["low", "medium", "high", "critical"], ...] = ("low", "medium", "high", "critical")
IMPACTS: tuple[Literal["material", "low"], ...] = ("material", "low")
CLASSES: tuple[Literal[StopClass, "other"], ...] = (*STOP_CLASSES, "other")

_REMARK = re.compile(r"[,.;(\u2013\u2014]| - ")


def word_of(field: Field) -> str:
    """`High (it touches money)` is `high`."""
    word = "-".join(_REMARK.split(field.value, maxsplit=1)[0].strip("` ").lower().split())
    return "end-to-end" if word == "e2e" else word


def choice(field: Field, words: tuple[Word, ...], parsed: ParsedFeature) -> Word | None:
    word = word_of(field)
    found = next((one for one in words if one == word), None)
    if found is None:
        message = f"`{field.name.capitalize()}:` does not take {quote(field.value)}."
        parsed.warn(LABEL_UNREAD, message, field.location, suggest(word, list(words)))
    return found
