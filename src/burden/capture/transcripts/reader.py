"""What every format's reader shares."""

from abc import ABC, abstractmethod
from typing import Any, TypeVar

from burden.capture.transcripts.timeline import Timeline

Record = dict[str, Any]
T = TypeVar("T")

NO_BEGINNING = "The record's beginning is missing."
NO_END = "The record's end is missing."


class MalformedError(Exception):
    """A record of a known type has another shape. It may have been a step, so it becomes a gap."""


class Reader(ABC):
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.unfinished = False
        """A turn has begun, and the format's closing record has not come."""
        self._begun = False

    @staticmethod
    @abstractmethod
    def recognises(record: Record) -> bool:
        """Whether only this format has such a record."""

    @abstractmethod
    def read(self, record: Record) -> None: ...

    def begin(self, *, properly: bool) -> None:
        """Call this at the opening record, and at every step, which should not be the first."""
        if not self._begun and not properly:
            self.timeline.gap(NO_BEGINNING)
        self._begun = True

    def close(self) -> None:
        if self.unfinished:
            self.timeline.gap(NO_END)
        else:
            self.timeline.close()


def need(record: Record, key: str, kind: type[T]) -> T:
    value = record.get(key)
    if not isinstance(value, kind):
        raise MalformedError(f"`{key}` is missing, or of the wrong type")
    return value


def get(record: Record, key: str, kind: type[T]) -> T:
    """An absent or null value reads as an empty one."""
    return kind() if record.get(key) is None else need(record, key, kind)


def records(record: Record, key: str) -> list[Record]:
    items = get(record, key, list)
    if not all(isinstance(item, dict) for item in items):
        raise MalformedError(f"`{key}` holds something other than objects")
    return items


def texts(record: Record, key: str) -> list[str]:
    """Of content that is a string, a part or a list of parts."""
    content = record.get(key)
    parts = content if isinstance(content, list) else [content]
    found = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return [text for text in found if isinstance(text, str)]


def text_of(record: Record, key: str) -> str:
    return "\n".join(texts(record, key))


def type_of(record: Record) -> str:
    return kind if isinstance(kind := record.get("type"), str) else ""
