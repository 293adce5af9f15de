"""Take parts out of the Markdown of real plans, and see that `coverage` falls and never rises.

    python benchmarks/plan_coverage.py CORPUS [--list]

CORPUS has a folder for each form, and in it a Markdown file or a folder for each plan. Tests, order and
rollback are found by the patterns below, not by Burden's readers, so one that the readers miss counts as a
miss. Tasks are cut at the lines where the readers found them. Exits 1 if a target is missed.
"""

import argparse
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from targets import print_targets

from burden.core.errors import InputError
from burden.plan.coverage import coverage_of
from burden.plan.run.loading import load
from burden.plan.view import PlanIndex

LEAST_FALLING = 0.95
EMPTY_SPEC = {
    "spec.md": "# Feature\n### User Story 1 - stuff (Priority: P1)\nDo stuff.\n\n**Acceptance Scenarios**:\n"
    "1. **Given** a thing, **When** stuff, **Then** it is good\n",
    "plan.md": "# Plan\n",
    "tasks.md": "- [ ] T001 [US1] Do the stuff in src/a.py\n",
}

Files = dict[str, str]
"""Each file's text, by its path in the plan."""

_ITEM = r"\s*(?:[-*+]|\d+[.)])\s"
_LABEL = rf"(?:{_ITEM})?[\s*_]*"
_TESTS = re.compile(
    r"(?i)##+ .*(?:\btest(?:s|ing)?\b|\bverification\b|\bvalidation(?: and acceptance)?\s*$|测试|验证|テスト)"
    rf"|{_ITEM}(?:\[.\].*(?:\btests?\b|测试|テスト))"
    rf"|{_LABEL}(?:run|guard|expected|verify|tests?|independent test)[*_]*:"
)
_ORDER = re.compile(
    r"(?i)##+ .*(?:(?:task|phase|story) dependenc|dependenc(?:y graph|ies (?:and|&) (?:paral|order))"
    r"|(?:execution|implementation) order|依赖关系|依存関係)"
    rf"|{_LABEL}(?:after|depends(?: on)?|blocked by)[*_]*:"
)
_PHASE = re.compile(r"(?i)##+ \W*(?:phase|wave|阶段|フェーズ) ?\d")
_INLINE_ORDER = re.compile(r"(?i)\((?:depends on|after|blocked by|requires) (?:T|tasks? )?\d[^)]*\)")
_ROLLBACK = re.compile(
    rf"(?i)##+ .*(?:\broll ?back\b|idempotence and recovery|回滚)|{_LABEL}roll ?back(?: \w+)?[*_]*:"
)
_WAY_BACK = re.compile(r"(?i)roll(?:ed|ing)? ?back|revert|restor|undo|回滚")
_NUMBER = re.compile(r"(?i)^(\W*(?:[x ]\]\W*)?(?:T|(?:task|step|phase|milestone) )?)((?:\d+\.)*)(\d+)")
_ACCEPTANCE = re.compile(r"(?i)##+ \W*(?:acceptance|success) criteria")
_GOAL_FILES = ("spec.md", "requirements.md", "bugfix.md")


def outline(text: str) -> list[tuple[str, bool]]:
    """Each line, and whether it belongs to a fence."""
    lines, fence = [], ""
    for line in text.split("\n"):
        mark = re.match(r"\s*(`{3,}|~{3,})([^`]*)$", line)
        lines.append((line, bool(fence or mark)))
        if mark and not fence:
            fence = mark[1]
        elif mark and mark[1].startswith(fence) and not mark[2].strip():
            fence = ""
    return lines


def span(lines: list[tuple[str, bool]], start: int) -> range:
    """A heading's section, or a line with what is indented or fenced below it."""
    first = lines[start][0]
    level, indent = len(re.match(r"#*", first)[0]), len(first) - len(first.lstrip())
    for at in range(start + 1, len(lines)):
        line, is_fenced = lines[at]
        if is_fenced or not line.strip():
            continue
        heading = re.match(r"(#+) ", line)
        if (heading and len(heading[1]) <= level) if level else len(line) - len(line.lstrip()) <= indent:
            return range(start, at)
    return range(start, len(lines))


def cut(text: str, starts: Iterable[int]) -> str:
    lines = outline(text)
    gone = {at for start in starts for at in span(lines, start)}
    return "\n".join(line for at, (line, _) in enumerate(lines) if at not in gone)


def matches(text: str, pattern: re.Pattern[str]) -> list[int]:
    return [at for at, (line, is_fenced) in enumerate(outline(text)) if not is_fenced and pattern.match(line)]


def without(pattern: re.Pattern[str], files: Files) -> Files:
    """The requirements stay as they are."""
    less = dict(files)
    for name, text in files.items():
        if not name.endswith(_GOAL_FILES):
            lines = outline(text)
            asked = {at for start in matches(text, _ACCEPTANCE) for at in span(lines, start)}
            less[name] = cut(text, set(matches(text, pattern)) - asked)
    return less


def without_rollback(files: Files) -> Files:
    """An ExecPlan always has the heading, and may say under it only that its steps can be repeated."""
    less = without(_ROLLBACK, files)
    gone = {line for name in files for line in set(files[name].split("\n")) - set(less[name].split("\n"))}
    return less if any(map(_WAY_BACK.search, gone)) else files


def without_order(files: Files) -> Files:
    """A phase loses its heading and keeps its tasks."""
    name = "tasks.md" if "tasks.md" in files else next(iter(files))
    text = cut(files[name], matches(files[name], _ORDER))
    phases = matches(text, _PHASE)
    kept = (line for at, line in enumerate(text.split("\n")) if at not in phases)
    return {**files, name: _INLINE_ORDER.sub("", "\n".join(kept))}


def without_tasks(
    half: Callable[[int], slice], renumber: bool, tasks: list[tuple[str, int]], files: Files
) -> Files:
    """Renumbering changes the tasks' own numbers and no reference to them, as a careless edit does."""
    gone, changed = set(tasks[half(len(tasks))]), dict(files)
    numbers: Counter[str] = Counter()
    renamed: dict[str, str] = {}
    cut_lines = (files[name].split("\n")[at] for name, at in gone)
    lost = {f"{found[2]}{found[3]}." for found in map(_NUMBER.match, cut_lines) if found}

    def next_number(found: re.Match[str]) -> str:
        """A subtask stays with its task: parting them would state an order that the plan did not."""
        lead, parent, own = found.groups()
        if parent in lost and parent not in renamed:  # Nor may another task adopt it.
            numbers[""] += 1
            renamed[parent] = f"{numbers['']}."
        numbers[parent] += 1
        new = renamed.get(parent, parent) + str(numbers[parent]).zfill(len(own))
        renamed[f"{parent}{own}."] = f"{new}."
        return lead + new

    for name in {name for name, _ in tasks} if len(tasks) > 1 else ():
        lines = files[name].split("\n")
        for _, at in (one for one in tasks if renumber and one[0] == name and one not in gone):
            lines[at] = _NUMBER.sub(next_number, lines[at])
        changed[name] = cut("\n".join(lines), [at for file, at in gone if file == name])
    return changed


def removals(tasks: list[tuple[str, int]]) -> Iterator[tuple[str, Callable[[Files], Files]]]:
    yield "tests", partial(without, _TESTS)
    yield "order", without_order
    yield "rollback", without_rollback
    for name, half in (
        ("first half", lambda total: slice(total // 2)),
        ("second half", lambda total: slice(total - total // 2, None)),
        ("alternate tasks", lambda _: slice(1, None, 2)),
    ):
        yield name, partial(without_tasks, half, False, tasks)
        yield f"{name}, renumbered", partial(without_tasks, half, True, tasks)


def measure(files: Files, *, is_folder: bool) -> tuple[float, list[tuple[str, int]]]:
    """The coverage, and each task's file and line, from 0."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name, "feature")
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text, encoding="utf-8")
        loaded = load(root if is_folder else root / next(iter(files)))
        places = (
            loaded.plan.origins[f"workItems/{item.id}"].rpartition(":") for item in loaded.plan.work_items
        )
        tasks = [(Path(path).name, int(line) - 1) for path, _, line in places]
    view = PlanIndex(loaded.plan, loaded.context)
    return coverage_of(view, own_context=loaded.own_context).overall, tasks


def files_of(plan: Path) -> Files:
    paths = sorted(plan.rglob("*.md")) if plan.is_dir() else [plan]
    root = plan if plan.is_dir() else plan.parent
    return {path.relative_to(root).as_posix(): path.read_text("utf-8-sig") for path in paths}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--list", action="store_true", help="print each plan's coverage, and each miss")
    arguments = parser.parse_args()
    whole: dict[Path, float] = {}
    changes: dict[str, dict[Path, float]] = {}
    unread = 0
    for plan in sorted(arguments.corpus.glob("*/*")):
        files = files_of(plan)
        try:
            whole[plan], tasks = measure(files, is_folder=plan.is_dir())
        except InputError as error:
            print(f"not read: {plan}: {error.message}")
            unread += 1
            continue
        if arguments.list:
            print(f"{whole[plan]:.4f} {len(tasks):4} tasks  {plan.relative_to(arguments.corpus)}")
        for name, remove in removals(tasks):
            if (less := remove(files)) == files:
                continue
            try:
                after = measure(less, is_folder=plan.is_dir())[0]
            except InputError:  # No plan is left.
                after = 0.0
            changes.setdefault(name, {})[plan] = after - whole[plan]
            if after > whole[plan] or (arguments.list and after == whole[plan]):
                print(f"    {name}: {whole[plan]:.4f} to {after:.4f}  {plan.relative_to(arguments.corpus)}")
    for form in sorted({plan.parent.name for plan in whole}):
        found = [value for plan, value in whole.items() if plan.parent.name == form]
        print(f"{form}: {len(found)} plans, {min(found):.3f} to {max(found):.3f}, median {median(found):.3f}")
    empty, least = measure(EMPTY_SPEC, is_folder=True)[0], min(whole.values(), default=0.0)
    targets = [
        (f"{len(whole)} plans read, {unread} not; {len(set(whole.values()))} different values", not unread),
        (f"the empty spec has {empty:.4f}, and the lowest real plan {least:.4f}", empty < least),
    ]
    for name, by_plan in changes.items():
        fell, rose = sum(one < 0 for one in by_plan.values()), sum(one > 0 for one in by_plan.values())
        text = f"without {name}: fell for {fell} of {len(by_plan)}, rose for {rose}"
        targets.append((text, not rose and fell >= LEAST_FALLING * len(by_plan)))
    return print_targets(targets)


if __name__ == "__main__":
    sys.exit(main())
