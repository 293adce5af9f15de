"""Time the paired bootstrap against SciPy's, and `burden cohort evaluate` on synthetic studies.

    python benchmarks/cohort_speed.py [--only bootstrap|evaluate]

Exits 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from targets import print_targets

SIZES = (200, 2_000, 20_000)
BURDEN = (str(Path(sys.executable).with_name("burden")), "cohort")
MOST_GROWTH = 15  # For ten times the units. Linear is 10, a little more past the CPU's cache; square is 100.
MOST_MEGABYTES = 500


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def against_scipy(units: int) -> tuple[str, bool]:
    # Imported here: a child's peak memory starts from that of the process that started it.
    import numpy as np
    from scipy.stats import bootstrap

    from burden.cohort.verdict.statistics import RESAMPLES, bootstrap_ratios

    candidate, baseline = np.random.default_rng(1).lognormal(7, 1, (2, units))
    pairs = list(zip(candidate.tolist(), baseline.tolist(), strict=True))
    ours = partial(bootstrap_ratios, [pairs], ["all"] * units, 1)
    theirs = partial(
        bootstrap,
        (candidate, baseline),
        lambda top, bottom, axis: top.sum(axis) / bottom.sum(axis),
        paired=True,
        vectorized=True,
        method="percentile",
        n_resamples=RESAMPLES,
        rng=1,
        # Without batches, SciPy needs over 4 GB for 20,000 units.
        batch=None if units <= 2_000 else 500,
    )
    turns = [(seconds(ours), seconds(theirs)) for _ in range(9 if units <= 2_000 else 3)]
    mine, other = (1000 * statistics.median(side) for side in zip(*turns, strict=True))
    text = f"bootstrap of {units:,} pairs: {mine:,.0f} ms, SciPy {other:,.0f} ms: {other / mine:.1f}x"
    return text, other >= 2 * mine


def evaluate_once(study: Path, units: int) -> tuple[float, float]:
    """Wall seconds, process start included, and peak megabytes."""
    start = time.perf_counter()
    with subprocess.Popen([*BURDEN, "evaluate", study, "--json"], stdout=subprocess.PIPE) as process:
        report = process.stdout.read()
        peak = os.wait4(process.pid, 0)[2].ru_maxrss
    elapsed = time.perf_counter() - start
    if json.loads(report).get("metrics", {}).get("elapsedTime", {}).get("upper") is None:
        sys.exit(f"The study of {units:,} units was not measured: {report[:500].decode()}")
    return elapsed, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def time_evaluate() -> list[tuple[str, bool]]:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    targets, allowed = [], 1.0
    with tempfile.TemporaryDirectory() as folder:
        for units in SIZES:
            study = Path(folder, str(units))
            simulate = [*BURDEN, "simulate", study, "--units", str(units), "--seed", "1"]
            subprocess.run(simulate, check=True, stdout=subprocess.DEVNULL)
            times, peaks = zip(*(evaluate_once(study, units) for _ in range(3)), strict=True)
            wall = statistics.median(times)
            text = f"evaluate of {units:,} units: {wall:.2f} s (limit {allowed:.2f}), {max(peaks):.0f} MB"
            targets.append((text, wall < allowed and max(peaks) < MOST_MEGABYTES))
            allowed = MOST_GROWTH * wall
    return targets


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("bootstrap", "evaluate"))
    only = parser.parse_args().only
    targets = [] if only == "bootstrap" else time_evaluate()
    if only != "evaluate":
        targets += map(against_scipy, SIZES)
    return print_targets(targets)


if __name__ == "__main__":
    sys.exit(main())
