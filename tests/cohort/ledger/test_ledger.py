import errno
import hashlib
import json
import os
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta, timezone
from pathlib import Path

import pytest
from cohort.study_folder import DIGEST, FROZEN_AT, edit

from burden.cohort.ledger import chain
from burden.cohort.ledger.receipts import Intervention
from burden.cohort.ledger.store import BrokenLedgerError, Writer, read_ledger, receipt_id
from burden.cohort.study.folder import read_cohort
from burden.core.errors import InputError

WRITER = """
import itertools, resource, signal, sys
from datetime import UTC, datetime
from pathlib import Path
from burden.cohort.ledger.store import Writer
from burden.cohort.ledger.receipts import Intervention

digest, name, batches, size, *limit = sys.argv[1:]
if limit:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit[0]),) * 2)
    signal.signal(signal.SIGXFSZ, getattr(signal, limit[1]))
writer = Writer(Path(), digest)
print("ready", flush=True)
sys.stdin.readline()
for batch in range(int(batches)):
    receipts = [Intervention(unit="u", by=f"{name}-{batch}", minutes=n) for n in range(int(size))]
    writer.append(receipts, datetime.now(UTC))
    print(f"{name}-{batch}", flush=True)
"""


def append(folder, digest, receipts, recorded):
    return Writer(folder, digest).append(receipts, recorded)


def batch(name, size=2):
    return [Intervention(unit="u", by=name, minutes=number) for number in range(size)]


@pytest.fixture
def ledger(tmp_path):
    """Lines 2 and 3 are one batch, and 4 and 5 another."""
    path = tmp_path / "ledger.jsonl"
    path.write_bytes(chain.header_line(DIGEST))
    for name in ("a", "b"):
        append(tmp_path, DIGEST, batch(name), FROZEN_AT)
    return path


def read(ledger):
    entries, findings = read_ledger(ledger.parent, DIGEST)
    return Counter(getattr(one.receipt, "by", "tear") for one in entries), [
        (found.code, found.line) for found in findings
    ]


def start_writer(ledger, *words):
    command = [sys.executable, "-B", "-c", WRITER, DIGEST, *map(str, words)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen(command, cwd=ledger.parent, text=True, **pipes)
    assert process.stdout.readline() == "ready\n"
    return process


def test_the_chain_is_as_documented(ledger):
    head = DIGEST
    for line in ledger.read_text().splitlines()[1:]:
        head = "sha256:" + hashlib.sha256((head + line.rpartition(',"head":')[0]).encode()).hexdigest()
        assert json.loads(line)["head"] == head
    assert append(ledger.parent, DIGEST, batch("b"), FROZEN_AT)[:3] == (0, 2, head)


def test_a_receipt_has_one_id_however_it_is_spelled():
    elsewhere = FROZEN_AT.astimezone(timezone(timedelta(hours=2)))
    assert receipt_id(Intervention(unit="u", by="a", minutes=5, at=FROZEN_AT)) == receipt_id(
        Intervention(unit="u", by="a", minutes=5.0, at=elsewhere, lane="candidate")
    )


def test_ids_of_the_first_version_still_match():
    entries = read_cohort(Path(__file__).parents[2] / "golden" / "cohort-v1").entries
    assert [receipt_id(entry.receipt) for entry in entries] == [entry.id for entry in entries] != []


@pytest.mark.parametrize(
    ("kept", "line"),
    [
        ((1, 2, 4, 5), 3),
        ((1, 4, 5), 2),
        ((1, 3, 2, 4, 5), 2),
        ((1, 2, 3, 4, 5, 5), 6),
        ((2, 3, 4, 5), 1),
        ((), 1),
    ],
)
def test_a_removal_or_a_reordering_breaks_the_chain(ledger, kept, line):
    lines = ledger.read_bytes().splitlines(keepends=True)
    ledger.write_bytes(data := b"".join(lines[number - 1] for number in kept))
    assert read(ledger)[1] == [("LEDGER-BROKEN", line)]
    with pytest.raises(BrokenLedgerError):
        append(ledger.parent, DIGEST, batch("c"), FROZEN_AT)
    assert ledger.read_bytes() == data


def test_a_change_to_any_one_byte_never_passes_unseen(ledger):
    data = ledger.read_bytes()
    for place in range(len(data) - 1):
        ledger.write_bytes(data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :])
        assert read(ledger)[1] == [("LEDGER-BROKEN", data.count(b"\n", 0, place) + 1)], place


@pytest.mark.parametrize("added", ['{"kind": "defect"}', "a note", '{"id":"sha\n{"id":"sha'])
def test_a_line_added_by_hand_is_a_break_not_a_tear(ledger, added):
    ledger.write_text(ledger.read_text() + added)
    assert read(ledger)[1] == [("LEDGER-BROKEN", 6)]


def test_a_missing_ledger_is_broken_and_is_not_started_again(ledger):
    ledger.unlink()
    with pytest.raises(BrokenLedgerError):
        append(ledger.parent, DIGEST, batch("c"), FROZEN_AT)
    assert read(ledger)[1] == [("LEDGER-BROKEN", None)]


def test_a_newer_ledger_asks_for_an_upgrade(ledger):
    edit(ledger, '"ledgerVersion":1', '"ledgerVersion":2')
    with pytest.raises(InputError, match="Upgrade"):
        read(ledger)


@pytest.mark.parametrize(
    "resave",
    [lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"), bytes.rstrip, lambda data: data + b"\n "],
)
def test_saving_it_in_an_editor_changes_nothing(ledger, resave):
    before = read_ledger(ledger.parent, DIGEST)
    ledger.write_bytes(resave(ledger.read_bytes()))
    assert read_ledger(ledger.parent, DIGEST) == before
    assert append(ledger.parent, DIGEST, batch("c"), FROZEN_AT).added == 2
    assert read(ledger) == ({"a": 2, "b": 2, "c": 2}, [])


def test_a_write_cut_at_any_byte_counts_for_nothing(ledger):
    data = ledger.read_bytes()
    start = len(b"".join(data.splitlines(keepends=True)[:3]))
    for cut in range(start + 1, len(data) - 1):
        ledger.write_bytes(data[:cut])
        assert read(ledger) == ({"a": 2}, [("LEDGER-TORN", 4)]), cut


def test_the_next_write_keeps_what_was_torn_in_a_file_of_its_own(ledger):
    data = ledger.read_bytes()
    ledger.write_bytes(data[:-30])
    (finding,) = append(ledger.parent, DIGEST, batch("b"), FROZEN_AT).findings
    (aside,) = ledger.parent.glob("ledger.torn-*")
    assert (finding.code, aside.name in finding.message) == ("LEDGER-TORN", True)
    assert aside.read_bytes() == b"".join(data.splitlines(keepends=True)[3:])[:-30]
    assert read(ledger) == ({"a": 2, "tear": 1, "b": 2}, [])


def test_recorded_never_goes_backwards(ledger):
    append(ledger.parent, DIGEST, batch("c"), FROZEN_AT - timedelta(hours=1))
    entries, _ = read_ledger(ledger.parent, DIGEST)
    assert {entry.recorded for entry in entries} == {FROZEN_AT}
    receipt = (DIGEST, b'{"kind":"opened","unit":"u","by":"p"}')
    earlier = chain.batch_lines(chain.Position(0, 0, entries[-1].head), [receipt], FROZEN_AT - timedelta(1))
    ledger.write_bytes(ledger.read_bytes() + b"".join(earlier))
    assert read(ledger)[1] == [("LEDGER-BROKEN", 8)]


def test_a_kept_writer_verifies_only_what_is_new(ledger, monkeypatch):
    writer, verified, verify = Writer(ledger.parent, DIGEST), [], chain._verified
    writer.append(batch("c"), FROZEN_AT)
    monkeypatch.setattr(chain, "_verified", lambda *line: verified.append(line) or verify(*line))
    assert writer.append(batch("a") + batch("d"), FROZEN_AT)[:2] == (2, 2)
    assert len(verified) == 2


@pytest.mark.parametrize("name", ['"x"', '"longer"'])
def test_a_kept_writer_notices_an_edit(ledger, name):
    writer = Writer(ledger.parent, DIGEST)
    writer.append(batch("c"), FROZEN_AT)
    edit(ledger, '"a"', name)
    os.utime(ledger, (1, 1))
    with pytest.raises(BrokenLedgerError):
        writer.append(batch("d"), FROZEN_AT)


def test_the_batch_is_on_disk_before_it_is_acknowledged(ledger, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_size))
    append(ledger.parent, DIGEST, batch("c"), FROZEN_AT)
    assert synced == [ledger.stat().st_size]


def test_threads_share_a_writer(ledger):
    writer = Writer(ledger.parent, DIGEST)
    with ThreadPoolExecutor(4) as pool:
        added = pool.map(lambda n: writer.append(batch(str(n // 2)), FROZEN_AT).added, range(40))
    assert (sum(added), read(ledger)[0].total(), read(ledger)[1]) == (40, 44, [])


def test_writers_at_once_lose_nothing_and_repeat_nothing(ledger):
    writers = [start_writer(ledger, name, 40, 5) for name in "xyy"]
    for writer in writers:
        print(file=writer.stdin, flush=True)
    while any(writer.poll() is None for writer in writers):
        assert read(ledger)[1] == []
    assert [writer.communicate()[1] for writer in writers] == [""] * 3
    assert read(ledger) == ({"a": 2, "b": 2} | {f"{name}-{n}": 5 for name in "xy" for n in range(40)}, [])


def test_kill_9_loses_no_acknowledged_batch_and_leaves_no_part_of_one(ledger):
    acknowledged = set()
    for turn in range(5):
        with start_writer(ledger, turn, 10**6, 2000) as writer:
            print(file=writer.stdin, flush=True)
            acknowledged.add(writer.stdout.readline().strip())
            size = ledger.stat().st_size
            while ledger.stat().st_size == size and writer.poll() is None:
                pass  # The kill lands as the next batch is being written.
            writer.kill()
            acknowledged.update(writer.stdout.read().split())
        sizes, findings = read(ledger)
        assert writer.returncode == -signal.SIGKILL
        assert {code for code, _ in findings} <= {"LEDGER-TORN"}
        assert acknowledged <= sizes.keys()
        assert {size for name, size in sizes.items() if "-" in name} == {2000}


@pytest.mark.parametrize(("ending", "left"), [("SIG_IGN", []), ("SIG_DFL", [("LEDGER-TORN", 6)])])
def test_running_out_of_room_adds_nothing(ledger, ending, left):
    """A limit on the file's size stands in for a full disk. It fails the write, or kills the writer in it."""
    out, err = start_writer(ledger, "x", 1, 50, ledger.stat().st_size + 1000, ending).communicate("\n")
    assert (out, "File too large" in err) == ("", not left)
    assert read(ledger) == ({"a": 2, "b": 2}, left)
    append(ledger.parent, DIGEST, batch("c"), FROZEN_AT)
    assert read(ledger) == (Counter(a=2, b=2, c=2, tear=len(left)), [])


def test_a_ledger_with_a_tear_an_approval_and_an_end_mark_still_opens():
    golden = Path(__file__).parents[2] / "golden"
    entries, findings = read_ledger(golden / "cohort-torn-v1", read_cohort(golden / "cohort-v1").digest)
    tear, _, correction = (entry.receipt for entry in entries)
    assert (tear.missing, findings) == ([entries[1].id], [])
    assert (correction.fault_seconds, correction.approved_by) == (1, ["rev-1"])
    assert [receipt_id(entry.receipt) for entry in entries] == [entry.id for entry in entries]


def test_reading_leaves_the_folder_as_it_was(ledger):
    def listing():
        return {path: path.stat().st_mtime_ns for path in (ledger.parent, *ledger.parent.iterdir())}

    before = listing()
    assert read(ledger) == ({"a": 2, "b": 2}, [])
    assert listing() == before


def test_a_disk_with_no_locks_is_read_and_never_written(ledger, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", no_locks)
    with pytest.raises(InputError, match="No locks"):
        append(ledger.parent, DIGEST, batch("c"), FROZEN_AT)
    assert read(ledger) == ({"a": 2, "b": 2}, [])
