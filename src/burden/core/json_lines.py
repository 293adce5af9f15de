"""JSON Lines, read one line at a time."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from burden.core import limits
from burden.core.errors import InputError
from burden.core.files import decode, open_regular

_ESCAPE = re.compile(rb"\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)|\\.", re.IGNORECASE)
DAMAGED = object()


class CutOffError(InputError):
    """The last line stops short, as when its writer was killed. Every line before it has been read."""


def read_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """The number and the value of each line that is not blank."""
    with open_regular(path) as stream:
        yield from parse_lines(stream, path)


def read_damaged_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """As `read_lines`, but the value of a line that is not JSON is `DAMAGED`."""
    with open_regular(path) as stream:
        for number, line in _filled_lines(stream, path):
            try:
                yield number, parse_value(line, path, number)
            except (msgspec.DecodeError, UnicodeDecodeError):
                yield number, DAMAGED


def parse_lines(stream: BinaryIO, path: str | Path) -> Iterator[tuple[int, Any]]:
    lines = _filled_lines(stream, path)
    for number, line in lines:
        try:
            value = parse_value(line, path, number)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            if _stops_short(line, error) and next(lines, None) is None:
                message = "The last line is cut off. Restore the file, or remove the line."
                raise CutOffError("DOCUMENT-INVALID", message, path, number) from None
            try:
                decode(line, path)
            except InputError as not_text:
                raise InputError(not_text.code, not_text.message, path, number) from None
            message = (
                f"This line is not one JSON value ({error}). "
                "Restore the file, and keep other output, such as stderr, out of it."
            )
            raise InputError("DOCUMENT-INVALID", message, path, number) from None
        yield number, value


def parse_value(data: bytes, path: str | Path, line: int | None = None) -> Any:
    """Raises msgspec's errors for what is not JSON."""
    limits.check_json_values(data, path, line)
    # JavaScript programs cut long text in the middle of an emoji, and write the half that is left.
    if b"\\ud" in data or b"\\uD" in data:
        data = _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], data)
    try:
        value = msgspec.json.decode(data)
    except RecursionError:
        raise limits.nested_too_deep(path, line) from None
    if data.count(b"{") + data.count(b"[") > limits.NESTING and limits.is_too_deep(value):
        raise limits.nested_too_deep(path, line)
    return value


def _filled_lines(stream: BinaryIO, path: str | Path) -> Iterator[tuple[int, bytes]]:
    longest = limits.DOCUMENT_BYTES
    for number, raw in enumerate(iter(lambda: stream.readline(longest + 2), b""), 1):
        line = raw.removesuffix(b"\n").removesuffix(b"\r")
        if len(line) > longest:
            raise limits.exceeded(f"{longest // limits.MIB} MiB for a line", path, number)
        # Files that were joined have a byte order mark wherever one of them began.
        if line := line.removeprefix(codecs.BOM_UTF8).strip():
            yield number, line


def _stops_short(line: bytes, error: Exception) -> bool:
    return line.startswith((b"{", b"[")) and ("truncated" in str(error) or not line.endswith((b"}", b"]")))
