"""Tells a transcript's format by its content, and reads it."""

import codecs
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from burden.capture.transcripts.atif_reader import Atif
from burden.capture.transcripts.claude_code import ClaudeCode
from burden.capture.transcripts.codex_exec import CodexExec
from burden.capture.transcripts.codex_rollout import CodexRollout
from burden.capture.transcripts.gemini import GeminiChat, GeminiStream
from burden.capture.transcripts.opencode import OpenCodeExport, OpenCodeRun
from burden.capture.transcripts.reader import MalformedError, Reader
from burden.capture.transcripts.timeline import Timeline
from burden.core.documents import parse_json
from burden.core.errors import InputError
from burden.core.events import Event
from burden.core.files import decode, open_regular, read_bytes
from burden.core.json_lines import DAMAGED, CutOffError, parse_value, read_damaged_lines

READERS: dict[type[Reader], str] = {
    ClaudeCode: "Claude Code's stream-json or saved session",
    CodexExec: "`codex exec --json`",
    CodexRollout: "a Codex rollout file",
    OpenCodeRun: "`opencode run --format json`",
    OpenCodeExport: "`opencode export`",
    GeminiStream: "Gemini CLI's stream-json",
    GeminiChat: "a saved Gemini chat",
    Atif: "ATIF",
}
_RECORDS_TO_TELL_BY = 1000

Numbered = Iterable[tuple[int, Any]]


def read_events(path: Path) -> Iterator[Event]:
    """A file of no known format is refused at the call. A damaged line is a gap."""
    whole = _as_one_document(path)
    reader = reader_for(read_damaged_lines(path) if whole is None else whole, path)
    if whole is None:
        return events_of(reader, read_damaged_lines(path), path)
    return events_of(reader, whole, path, "record")


def reader_for(records: Numbered, path: str | Path) -> type[Reader]:
    for _, record in islice(records, _RECORDS_TO_TELL_BY):
        for reader in READERS:
            if isinstance(record, dict) and reader.recognises(record):
                return reader
    raise _unrecognised(path)


def events_of(kind: type[Reader], records: Numbered, path: str | Path, unit: str = "line") -> Iterator[Event]:
    timeline = Timeline()
    reader = kind(timeline)
    previous = None
    try:
        for number, record in records:
            timeline.source = f"{unit} {number}"
            if record is DAMAGED:
                timeline.gap("This line is damaged, or cut off.")
            elif record != previous or not _is_stamped(record):
                _read_one(reader, record, path)
            previous = record
            if not timeline.running:
                yield from timeline.take()
    except CutOffError as error:
        timeline.source = f"line {error.line}"
        timeline.gap("The last line is cut off.")
    reader.close()
    yield from timeline.take()


def _is_stamped(record: Any) -> bool:
    """Two alike that bear a time are one record, saved twice."""
    return isinstance(record, dict) and "timestamp" in record and not record.get("delta")


def _read_one(reader: Reader, record: Any, path: str | Path) -> None:
    try:
        if not isinstance(record, dict):
            raise MalformedError("it is not an object")
        reader.read(record)
    except MalformedError as error:
        reader.timeline.gap(f"A record cannot be read: {error}.")
    except InputError as error:
        raise InputError(error.code, error.message, path) from None


def _as_one_document(path: Path) -> Numbered | None:
    """The records of a file that is an array, or one object over several lines."""
    with open_regular(path) as stream:
        head = stream.read(4096).removeprefix(codecs.BOM_UTF8).lstrip()
    if not head.startswith((b"{", b"[")):
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            decode(head, path)
        return None
    if head.startswith(b"{") and not head.partition(b"\n")[0].rstrip().endswith((b"{", b",", b"[")):
        return None
    if head.startswith(b"{") and b"\n" not in head:
        return None
    data = read_bytes(path).removeprefix(codecs.BOM_UTF8)
    try:
        value = parse_value(data, path)
    except (msgspec.DecodeError, UnicodeDecodeError):
        with suppress(InputError):
            reader_for(read_damaged_lines(path), path)
            return None  # These are lines, and the first is damaged.
        value = parse_json(decode(data, path), path).value  # This parser's errors name the line.
    return list(enumerate(value if isinstance(value, list) else [value], 1))


def _unrecognised(path: str | Path) -> InputError:
    message = f"This is no transcript that Burden reads. Give one of: {'; '.join(READERS.values())}."
    return InputError("DOCUMENT-INVALID", message, path)
