"""How long a ledger takes to read and to add to, on made-up receipts."""

import resource
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from burden.cohort.ledger import store
from burden.cohort.ledger.receipts import Attempt, Claim
from burden.cohort.ledger.run.recording import Recorder
from burden.cohort.study import freezing
from burden.cohort.study.folder import read_cohort, write_study
from burden.cohort.study.model import Assessor, Budgets, Lane, Stratum, Study, Unit
from burden.core.digests import digest_bytes

APPENDS = 200


def build(folder, size):
    lanes = Lane("new", "agent"), Lane("manual", "manual")
    study = Study(1, "bench", 1, *lanes, [Stratum("all", 1)], Budgets(1, 1), [Assessor("burden", "program")])
    units = [
        Unit(f"u{n}", "author", "all", *(digest_bytes(b"%d %d" % (n, part)) for part in range(4)))
        for n in range(size)
    ]
    write_study(folder, study, units, None)
    now = datetime.now(UTC)
    writer = store.Writer(folder, freezing.write_frozen(folder, freezing.build_preregistration(folder, now)))
    for start in range(0, size, 100):
        writer.append(
            [receipt for unit in units[start : start + 100] for receipt in receipts(unit, now)], now
        )


def receipts(unit, now):
    same = {"unit": unit.id, "at": now, "origin": "synthetic"}
    for number in range(1, 5):
        done = {"revision": unit.brief, "inputs": unit.base, "seconds": 1.5, "checks": ["lint", "test"]}
        yield Attempt(**same, **done, lane="candidate", by="new", attempt=number)
    for number in range(9):
        yield Claim(
            **same, text=f"Test {number} passes.", verdict="supported", assessor="burden", evidence="log"
        )


def measure(folder):
    start = time.perf_counter()
    entries = len(read_cohort(folder).entries)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    recorder = Recorder(folder)
    recorder.record([])
    start = time.perf_counter()
    for number in range(APPENDS):
        recorder.record([Claim(unit="u0", text=str(number), verdict="unreviewed", origin="synthetic")])
    each = (time.perf_counter() - start) / APPENDS * 1000
    print(f"{entries:>9,} receipts: read in {seconds:.2f} s and {peak:.0f} MB; {each:.2f} ms for an append")


if __name__ == "__main__" and sys.argv[1:]:
    measure(Path(sys.argv[1]))
elif __name__ == "__main__":
    for size in (200, 2_000, 20_000):
        with tempfile.TemporaryDirectory() as scratch:
            build(Path(scratch), size)
            subprocess.run([sys.executable, __file__, scratch], check=True)
