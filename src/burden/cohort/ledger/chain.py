"""The lines of a ledger, and the hash chain through them."""

import codecs
import hashlib
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

import msgspec

from burden.cohort.ledger.receipts import Entry, Receipt
from burden.cohort.study.model import Count, Digest, Time
from burden.cohort.verdict.amendments import TORN
from burden.core import limits
from burden.core.documents import Document
from burden.core.errors import InputError
from burden.core.findings import Finding, Rule
from burden.core.report import count
from burden.core.typed import StrictModel, convert_versioned

BROKEN = Rule(
    "LEDGER-BROKEN",
    "Each line of a ledger is chained to all before it, so an edit, a removal or a reordering shows.",
    "Restore the ledger and the preregistration from a copy. To put a receipt right, record a correction.",
)


class _Header(StrictModel):
    ledger_version: Literal[1]
    preregistration: Digest


class _Line(StrictModel):
    id: str
    recorded: Time
    more: Count
    """How many lines of the same batch follow."""
    receipt: Receipt
    head: str


_decode_line = msgspec.json.Decoder(_Line).decode
_WHOLE_SEAL = re.compile(rb',"head":"[^\0]{73}|\}.{9}sha256:[0-9a-f]{64}"}$')
_SEAL_LENGTH = len(',"head":"sha256:"}') + 64


class Position(NamedTuple):
    """Just after the header, or after a whole batch."""

    offset: int
    line: int
    head: str
    recorded: datetime = datetime.min.replace(tzinfo=UTC)


class Scan(NamedTuple):
    entries: list[Entry]
    end: Position
    finding: Finding | None = None


def header_line(preregistration_digest: str) -> bytes:
    return msgspec.json.encode(_Header(1, preregistration_digest)) + b"\n"


def batch_lines(
    after: Position, receipts: Sequence[tuple[str, bytes]], recorded: datetime
) -> Iterator[bytes]:
    """Each receipt comes as its id and its JSON."""
    head, stamp = after.head, msgspec.json.encode(max(recorded, after.recorded).astimezone(UTC))
    for done, (name, receipt) in enumerate(receipts, 1):
        body = b'{"id":"%b","recorded":%b,"more":%d,"receipt":%b'
        body %= (name.encode(), stamp, len(receipts) - done, receipt)
        head = _next_head(head, body)
        yield b'%b,"head":"%b"}\n' % (body, head.encode())


def scan(stream: BinaryIO, path: Path, preregistration_digest: str, after: Position | None = None) -> Scan:
    """Verify the chain from the top, or from a place that is already verified."""
    end = after or Position(0, 0, preregistration_digest)
    lines = _filled_lines(stream, end)
    if after is None:
        number, offset, text = next(lines, (1, 0, b""))
        if problem := _header_problem(text, path, preregistration_digest):
            return Scan([], end, BROKEN.finding(problem, str(path), number))
        end = Position(offset, number, preregistration_digest)
    entries: list[Entry] = []
    head, recorded, whole, torn = end.head, end.recorded, 0, None
    for number, offset, text in lines:
        line = _verified(text, head, recorded)
        if isinstance(line, str):
            if not _is_torn(text) or next(lines, None):
                return Scan(entries, end, BROKEN.finding(line, str(path), number))
            torn = number
            break
        head, recorded = line.head, line.recorded
        entries.append(Entry(line.receipt, line.id, number, recorded, head))
        if not line.more:
            end, whole = Position(offset, number, head, recorded), len(entries)
    unfinished = [entry.line for entry in entries[whole:]] + ([torn] if torn else [])
    if not unfinished:
        return Scan(entries, end)
    message = f"A write did not finish, and left {count(len(unfinished), 'line')}, set aside."
    return Scan(entries[:whole], end, TORN.finding(message, str(path), unfinished[0]))


def _next_head(head: str, body: bytes) -> str:
    return "sha256:" + hashlib.sha256(head.encode() + body).hexdigest()


def _filled_lines(stream: BinaryIO, after: Position) -> Iterator[tuple[int, int, bytes]]:
    """Each line's number, the offset of its end, and its bytes less what an editor or Git may add."""
    offset = stream.seek(after.offset)
    for number, raw in enumerate(iter(lambda: stream.readline(limits.DOCUMENT_BYTES), b""), after.line + 1):
        offset += len(raw)
        if text := raw.removeprefix(codecs.BOM_UTF8).strip():
            yield number, offset, text


def _header_problem(text: bytes, path: Path, preregistration_digest: str) -> str | None:
    try:
        header = convert_versioned(Document(msgspec.json.decode(text), str(path)), _Header, "ledgerVersion")
    except (InputError, ValueError, RecursionError, msgspec.DecodeError) as error:
        if isinstance(error, InputError) and error.code == "VERSION-NEWER":
            raise
        return "The ledger does not start with its header."
    if header.preregistration != preregistration_digest:
        return (
            f"The ledger was started for the preregistration {header.preregistration}, "
            f"and the one here is {preregistration_digest}."
        )
    return None


def _verified(text: bytes, head: str, recorded: datetime) -> _Line | str:
    """The line, or what is wrong with it."""
    sealed = f',"head":"{_next_head(head, text[:-_SEAL_LENGTH])}"}}'
    if not text.endswith(sealed.encode()):
        return "This line does not follow from those before it: a line was edited, removed, added or moved."
    try:
        line = _decode_line(text)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        return f"This line holds no receipt that this Burden knows ({error})."
    return line if line.recorded >= recorded else "This line was recorded earlier than the one before it."


def _is_torn(text: bytes) -> bool:
    """The start of a line and no more. A power cut can also leave zeros."""
    if not text.startswith((b"{", b"\0")) or _WHOLE_SEAL.search(text):
        return False
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return True
    return False
