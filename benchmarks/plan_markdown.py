"""Time `burden plan grade` on Markdown plans of 200 tasks, from the start of the process to its end.

    python benchmarks/plan_markdown.py

Exits 1 if a target is missed.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from targets import print_targets

TASKS, REQUIREMENTS, RUNS = 200, 40, 9
TARGET_SECONDS = 0.3


def plan_text(*, labelled: bool) -> str:
    """With every label, or as bare tasks, which give the most findings."""
    lines = ["# Export the reports", "## Requirements", "Risk: low", ""]
    for number in range(1, REQUIREMENTS + 1):
        lines += [
            f"- R{number}: Report {number} can be exported.",
            f"  - Export {number} has a row for each loan.",
        ]
    lines.append("## Tasks")
    for number in range(1, TASKS + 1):
        lines += [f"### Task {number}: Write column {number}", f"- Files: `src/export/column_{number}.py`"]
        if labelled:
            lines += [
                f"- Serves: R{number % REQUIREMENTS + 1}",
                f"- After: Task {number - 1}, because it reads column {number - 1}"
                if number > 1
                else "- Independent: it reads only the loans table",
                f"- Run: `pytest tests/test_column_{number}.py`",
                f"- Expected: column {number} holds each loan's value",
                f"- Does not show: that spreadsheets format column {number}",
            ]
    if labelled:
        lines += [
            "## Rollback",
            "- When: an export has fewer rows than there are loans",
            "- Steps: remove the export route from `src/export/routes.py`",
            "- Check: the reports page shows no export button",
        ]
    return "\n".join(lines) + "\n"


def grade(path: Path) -> tuple[float, float]:
    """Seconds by the clock, and of processor time."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-m", "burden", "plan", "grade", str(path), "--json"]
    output = subprocess.run(command, capture_output=True, check=False).stdout
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if json.loads(output).get("counts") != {"requirements": REQUIREMENTS, "tasks": TASKS}:
        sys.exit(f"The plan was misread: {output[:500]!r}")
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    targets = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "plan.md")
        for name, labelled in (("labelled", True), ("bare", False)):
            path.write_text(plan_text(labelled=labelled), encoding="utf-8")
            clock, processor = map(median, zip(*(grade(path) for _ in range(RUNS)), strict=True))
            text = f"{TASKS} {name} tasks: median {clock:.3f} s, and {processor:.3f} s of processor time"
            targets.append((text, clock < TARGET_SECONDS))
    return print_targets(targets)


if __name__ == "__main__":
    sys.exit(main())
