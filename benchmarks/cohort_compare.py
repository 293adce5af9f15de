"""Time `burden cohort compare` on synthetic tables of 100,000 rows.

    python benchmarks/cohort_compare.py [--keep FOLDER]

The measure is CPU seconds, process start included, so that other load counts for little.
Exits 1 if a target is missed.
"""

import argparse
import csv
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from targets import print_targets

ROWS = 100_000
MOST_SECONDS = 5
BASIC = ("task", "agent", "passed")
FULL = (*BASIC, "seconds", "cost")
# Each table's attempts at a unit, its columns, and the share of its results that are missing.
TABLES = {
    "pass-or-fail.csv": (1, BASIC, 0),
    "time-and-cost.csv": (1, FULL, 0),
    "time-and-cost.jsonl": (1, FULL, 0),
    "five-repeats.csv": (5, FULL, 0),
    "strata-and-gaps.csv": (1, (*FULL, "stratum"), 0.01),
}


def write_table(path: Path) -> None:
    repeats, columns, missing = TABLES[path.name]
    draw = random.Random(1)
    rows = [
        {
            "task": f"task-{unit}",
            "agent": lane,
            "passed": None if draw.random() < missing else draw.random() < rate,
            "seconds": round(draw.lognormvariate(5, 1), 1),
            "cost": round(draw.lognormvariate(-1, 1), 4),
            "stratum": f"kind-{unit % 4}",
        }
        for unit in range(ROWS // 2 // repeats)
        for lane, rate in (("old", 0.6), ("new", 0.62))
        for _ in range(repeats)
    ]
    with path.open("w", newline="") as stream:
        if path.suffix == ".csv":
            csv.writer(stream).writerows([columns, *([row[name] for name in columns] for row in rows)])
        else:
            stream.writelines(json.dumps({name: row[name] for name in columns}) + "\n" for row in rows)


def cpu_and_wall_seconds(path: Path) -> tuple[float, float]:
    started = time.monotonic()
    command = [sys.executable, "-m", "burden", "cohort", "compare", path, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        report = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    if not json.loads(report).get("units"):
        sys.exit(f"{path.name} was not compared: {report[:500].decode()}")
    return usage.ru_utime + usage.ru_stime, time.monotonic() - started


def measure(path: Path) -> tuple[str, bool]:
    write_table(path)
    cpu, wall = map(statistics.median, zip(*(cpu_and_wall_seconds(path) for _ in range(3)), strict=True))
    return f"{path.name}: {cpu:.1f} CPU s (limit {MOST_SECONDS}), {wall:.1f} s elapsed", cpu <= MOST_SECONDS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write the tables here")
    keep = parser.parse_args().keep
    with tempfile.TemporaryDirectory() as folder:
        return print_targets(measure(Path(keep or folder, name)) for name in TABLES)


if __name__ == "__main__":
    sys.exit(main())
