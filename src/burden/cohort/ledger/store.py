"""Reading a study's ledger, and adding to it."""

import errno
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from burden.cohort.ledger import chain
from burden.cohort.ledger.receipts import Entry, Receipt, Tear, unit_of
from burden.cohort.study.layout import LEDGER_END_FILE, LEDGER_FILE
from burden.cohort.verdict.amendments import TORN
from burden.core import limits
from burden.core.digests import digest_bytes
from burden.core.errors import InputError, from_os_error
from burden.core.files import open_regular, write_bytes
from burden.core.findings import Finding

_TAIL_BYTES = 100
_MOST_IDS = 5000
_END = re.compile(rb"(\d{1,15}) (sha256:[0-9a-f]{64})")
_LINE_START = re.compile(rb'\{"id":"(sha256:[0-9a-f]{64})"(?:,"recorded":"[^"]*","more":(\d{1,15}),)?')
_HARM = re.compile(rb'"kind":"(?:defect|revert|exposure)"|"verdict":"fab|"regression":"[csp]')
# NFS gives EBADF for a file that is open only for reading.
_NO_LOCKS = (errno.ENOLCK, errno.ENOTSUP, errno.EBADF)
_decode_receipt = msgspec.json.Decoder(Receipt).decode


class Appended(NamedTuple):
    added: int
    already_there: int
    head: str
    findings: Sequence[Finding] = ()
    """A warning, if an unfinished write was set aside first."""


class KindAndUnit(NamedTuple):
    """As much of a receipt as a correction is checked against."""

    kind: type[Receipt]
    unit: str | None


class BrokenLedgerError(InputError):
    def __init__(self, finding: Finding) -> None:
        message = f"{finding.message} Nothing was added. {finding.fix}"
        super().__init__(finding.code, message, finding.path, finding.line)
        self.finding = finding


def receipt_id(receipt: Receipt) -> str:
    return digest_bytes(_receipt_bytes(receipt))


def read_ledger(folder: Path, preregistration_digest: str) -> tuple[list[Entry], list[Finding]]:
    path = folder / LEDGER_FILE
    if not path.exists():
        return [], [_missing(path)]
    # Nothing is ever written where there are no locks, so reading is safe there.
    with open_regular(path) as stream, locked(stream, optional=True):
        found = chain.scan(stream, path, preregistration_digest)
        is_cut = _cut_off(path, {entry.id for entry in found.entries})
    finding = found.finding or (_cut(path) if is_cut else None)
    return found.entries, [finding] if finding else []


class Writer:
    """Verifies the ledger once, and after that only what was added. Threads may share one."""

    def __init__(self, folder: Path, preregistration_digest: str) -> None:
        self._path = folder / LEDGER_FILE
        self._digest = preregistration_digest
        self._known: dict[str, KindAndUnit] = {}
        self._end: chain.Position | None = None
        self._tail = b""
        self._modified = 0

    def known(self) -> dict[str, KindAndUnit]:
        """Every receipt in the ledger now, by id."""
        with self._open_locked() as stream:
            self._catch_up(stream)
            return dict(self._known)

    def append(self, receipts: Iterable[Receipt], recorded: datetime) -> Appended:
        """One batch, whole or not at all. It checks the chain, and leaves the rest to `admission`."""
        batch = [(digest_bytes(data), data) for data in map(_receipt_bytes, receipts)]
        if any(len(data) > limits.MIB for _, data in batch):
            raise limits.exceeded("1 MiB for a receipt", self._path)
        with self._open_locked() as stream:
            end, torn = self._catch_up(stream)
            findings = []
            if torn or _cut_off(self._path, self._known):
                findings.append(self._record_tear(stream, end, torn or _cut(self._path), recorded))
                end, _ = self._catch_up(stream)
            new = {name: data for name, data in batch if name not in self._known}
            end = self._add(stream, end, list(new.items()), recorded)
            if new or findings:
                self._mark_end()
        return Appended(len(new), len(batch) - len(new), end.head, findings)

    def _add(
        self, stream: BinaryIO, end: chain.Position, batch: list[tuple[str, bytes]], recorded: datetime
    ) -> chain.Position:
        if not self._tail.endswith(b"\n"):
            # An editor took the last line end off, so the line numbers are counted again.
            self._write(stream, [b"\n"])
            self._end = None
        self._write(stream, chain.batch_lines(end, batch, recorded))
        return self._catch_up(stream)[0]

    def _mark_end(self) -> None:
        """The receipts are safe by now, so a failure only leaves the older mark."""
        partial = self._path.with_name(f".{LEDGER_END_FILE}.new")
        with suppress(OSError):
            try:
                partial.unlink(missing_ok=True)
                with partial.open("xb") as mark:
                    mark.write(f"{len(self._known)} {next(reversed(self._known))}\n".encode())
                partial.replace(self._path.with_name(LEDGER_END_FILE))
            finally:
                partial.unlink(missing_ok=True)

    @contextmanager
    def _open_locked(self) -> Iterator[BinaryIO]:
        if not self._path.is_file():
            raise BrokenLedgerError(_missing(self._path))
        try:
            with self._path.open("r+b") as stream, locked(stream):
                yield stream
        except OSError as error:
            raise from_os_error(error, self._path) from None

    def _catch_up(self, stream: BinaryIO) -> tuple[chain.Position, Finding | None]:
        status = os.fstat(stream.fileno())
        if self._end and not self._has_only_grown(stream, self._end, status):
            self._end = None
        if self._end is None:
            self._known = {}
        entries, end, finding = chain.scan(stream, self._path, self._digest, self._end)
        if finding and finding.severity == "error":
            self._end = None
            raise BrokenLedgerError(finding)
        self._known.update(
            (entry.id, KindAndUnit(type(entry.receipt), unit_of(entry.receipt))) for entry in entries
        )
        self._end, self._tail, self._modified = end, _tail_at(stream, end), status.st_mtime_ns
        return end, finding

    def _has_only_grown(self, stream: BinaryIO, end: chain.Position, status: os.stat_result) -> bool:
        rewritten = status.st_size == end.offset and status.st_mtime_ns != self._modified
        return not rewritten and self._tail.endswith(b"\n") and _tail_at(stream, end) == self._tail

    def _record_tear(
        self, stream: BinaryIO, end: chain.Position, torn: Finding, recorded: datetime
    ) -> Finding:
        stream.seek(end.offset)
        data, cut = stream.read(), _cut_off(self._path, self._known)
        starts = _LINE_START.findall(data)
        tear = Tear(
            after=end.head,
            size=max(1, cut[0] if cut else 0, *(int(more or 0) + 1 for _, more in starts)),
            # The size speaks for those between, so a long batch makes no long receipt.
            missing=[name.decode() for name, _ in starts[:_MOST_IDS]] + ([cut[1]] if cut else []),
            grave=bool(cut or _HARM.search(data)),
        )
        if data.strip():
            tear.kept = f"{self._path.stem}.torn-{digest_bytes(data)[-12:]}.txt"
            write_bytes(self._path.with_name(tear.kept), data, force=True)
            sync_folder(self._path.parent)
            torn = torn._replace(message=f"{torn.message} It is kept in {tear.kept}.")
        stream.truncate(end.offset)
        try:
            self._add(stream, end, [(receipt_id(tear), _receipt_bytes(tear))], recorded)
        except OSError:
            self._write(stream, [data])  # Still torn, and not whole with no word of it.
            raise
        return torn

    @staticmethod
    def _write(stream: BinaryIO, lines: Iterable[bytes]) -> None:
        """Past the stream's buffer, which would try a failed write again as it closes."""
        start = stream.seek(0, os.SEEK_END)
        try:
            data = memoryview(b"".join(lines))
            while data:
                data = data[os.write(stream.fileno(), data) :]
            # Even with nothing to add: a writer that died may have left these receipts unsynced.
            os.fsync(stream.fileno())
        except BaseException:
            with suppress(OSError):
                os.ftruncate(stream.fileno(), start)
            raise
        stream.seek(0, os.SEEK_END)


def sync_folder(folder: Path) -> None:
    """So that a new file's name outlasts a power cut. Not every system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _receipt_bytes(receipt: Receipt) -> bytes:
    """One spelling for each receipt: 5 is 5.0, and every time is in UTC."""
    try:
        same = _decode_receipt(msgspec.json.encode(receipt))
    except msgspec.ValidationError as error:
        raise InputError("DOCUMENT-INVALID", f"This is not a receipt: {error}.") from None
    if same.at:
        same.at = same.at.astimezone(UTC)
    return msgspec.json.encode(same, order="sorted")


def _tail_at(stream: BinaryIO, end: chain.Position) -> bytes:
    return stream.read(end.offset - stream.seek(max(0, end.offset - _TAIL_BYTES)))


def read_end(folder: Path) -> tuple[int, str] | None:
    """How many receipts were acknowledged, and the id of the last."""
    with suppress(OSError, InputError), open_regular(folder / LEDGER_END_FILE) as stream:
        if mark := _END.match(stream.read(_TAIL_BYTES)):
            return int(mark[1]), mark[2].decode()
    return None


def _cut_off(path: Path, ids: Collection[str]) -> tuple[int, str] | None:
    """How many acknowledged receipts are gone, and the id of the last. A chain alone cannot show this."""
    mark = read_end(path.parent)
    return (mark[0] - len(ids), mark[1]) if mark and mark[1] not in ids else None


def _cut(path: Path) -> Finding:
    return TORN.finding(
        f"The last receipt that was recorded, as {LEDGER_END_FILE} has it, is gone.", str(path)
    )


def _missing(path: Path) -> Finding:
    return chain.BROKEN.finding("The study is frozen, and its ledger is missing.", str(path))


@contextmanager
def locked(stream: BinaryIO, *, optional: bool = False) -> Iterator[None]:
    """On the ledger itself, so it writes nothing. The system drops the lock of a process that dies."""
    from filelock import lock_descriptor, unlock_descriptor  # Slow to load.

    with ExitStack() as stack:
        try:
            lock_descriptor(stream.fileno(), poll_interval=0.005)
            stack.callback(unlock_descriptor, stream.fileno())
        except OSError as error:
            if not optional or error.errno not in _NO_LOCKS:
                raise
        yield
