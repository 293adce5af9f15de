"""What one run shows. An exit status says little: a missing program fails, and an empty suite passes."""

import posixpath
import re
from collections import Counter
from typing import Literal, NamedTuple

from burden.core.patterns import compile_pattern
from burden.core.report import count
from burden.core.shell import commands_in, is_command
from burden.core.suite_results import NOT_LOADED, RAN, RAN_NONE, TEST_RUNNERS, without_file_counts
from burden.plan.proofs.record import Capture, Run

# These always say how many tests they ran. `make test` may run anything.
_COUNTING_RUNNERS = r"py\.?test|unittest|jest|vitest|mocha|node(?: -\S+)* --test|(?:go|cargo|manage\.py) test"
_NOT_STARTED = re.compile(
    r"command not found|: not found$|^\S*(?:sh|env): .*(?:No such file|Permission denied|syntax error|EOF)"
    r"|^\S*sh: \d+: (?:cannot open|can't cd)|can't open file"
    r"|^\S*python[\d.]*: (?:No module|Error while finding)"
    r"|No rule to make target|no makefile found|Missing script|requireStack: \[\]|not contain recipe",
)
_LACKING = re.compile(
    r"(?i)not a git repository|read-only file system|connection refused|network is unreachable"
    r"|\bE(?:CONNREFUSED|NOTFOUND|AI_AGAIN|NOTCACHED)\b|in name resolution|name or service not known"
    r"|could(?: not|n't) (?:resolve host|connect to server)|network was disabled|failed to connect"
    r"|no required module provides|module lookup disabled|missing go\.sum|no matching package named"
    r"|cannot open shared object|no display name|fixture '\w+' not found|not natively supported"
    r"|cannot load such file|spawn(?:Sync)? \S+ ENOENT|raise child_exception_type"
    r"|unlinked crate|undeclared crate"
    r"|^(?:[E#] +)?(?:Syntax|Indentation)Error: (?!.*(?:export|JSON))"
)
_NO_MODULE = re.compile(r"No module named '?([\w.]+)")
_NO_NAME = re.compile(r"cannot import name '(\w+)' from '([\w.]+)'(?: \((.*)\))?")
_NO_NODE_MODULE = re.compile(
    r"(?:Cannot find (?:module|package)|Failed to (?:resolve import|load url)) ['\"]?([^'\"\s]+)"
)
_NO_EXPORT = re.compile(r"module '(\.[^']+)' does not provide an export")
_NO_FILE = re.compile(r"^\w+: (?:can't read |cannot \w+ )?'?([^\s:']+)'?(?: for reading)?: No such file")
_UNDEFINED = re.compile(r"\.go:\d+:\d+: .*\bundefined\b|^error\[E0(?:412|425|432|599)\]")
_FAILED = re.compile(
    r"(?m)\b[1-9]\d* (?:failed|failing)\b|^FAILED (?:\S+::|\((?:failures|errors)=)"
    r"|^[#\u2139] fail [1-9]|^ *--- FAIL: "
)
_NONE_RAN = re.compile(
    r"(?m)^0 (?:examples|runs),|^(\d+) examples?, 0 failures, \1 pending|No tests executed|\[no test files\]"
    r"|\bTests run: 0,"
)
_ALL_SKIPPED = re.compile(r"Ran (\d+) tests? in \S+\s+OK \(skipped=\1\)")
_NODE_COUNT = re.compile(r"(?m)^[#\u2139] (pass|fail) (\d+)$")
_NODE_FILE = re.compile(
    r"(?m)^(?:(ok \d+ -|\u2714)|not ok \d+ -|\u2716) (\S+\.[cm]?[jt]s)(?: \([\d.]+ms\))?$"
)
_WORKSPACE = "/workspace/"


class Outcome(NamedTuple):
    kind: Literal["red", "green", "no evidence", "blocked"]
    why: str
    only_loading: bool = False
    """It is red because what the plan adds is not there, so none of its assertions ran."""


def outcome_of(command: str, run: Run, capture: Capture) -> Outcome:
    if run.ended != "completed":
        return Outcome("no evidence" if run.ended == "timed-out" else "blocked", run.reason or run.ended)
    output = _without_node_files(without_file_counts(run.output))
    # Runners quote the source of a failing test, and its assertion, which may hold any words.
    lines = [line.strip() for line in output.splitlines() if not _is_quoted(line)]
    if run.exit_code == 0:
        return _passed(command, run, output, lines)
    return _failed(command, run, output, lines, capture)


def _without_node_files(output: str) -> str:
    """Node counts a file that runs no test as a test that passed, and one that crashes as one that failed."""
    files = {(name, "pass" if passed else "fail") for passed, name in _NODE_FILE.findall(output)}
    counts = Counter(result for _, result in files)
    return _NODE_COUNT.sub(lambda found: f"# {found[1]} {max(0, int(found[2]) - counts[found[1]])}", output)


def _is_quoted(line: str) -> bool:
    return (
        re.match(r">|(?:E +)?(?:assert |AssertionError)|FAILED \S+ - (?i:assert)|\s+(?:assert|raise I)", line)
        is not None
    )


def _runs(command: str, programs: str) -> bool:
    return any(is_command(one, compile_pattern(programs)) for one in commands_in(command, None))


def _passed(command: str, run: Run, output: str, lines: list[str]) -> Outcome:
    results = list((run.tests or {}).values())
    is_suite = run.tests is not None or _runs(command, TEST_RUNNERS)
    if "failed" in results or (is_suite and run.tests is None and _FAILED.search(output)):
        return Outcome("no evidence", "a test failed, and the command still exited 0")
    if line := next((line for line in lines if _NOT_STARTED.search(line) and not results), None):
        return Outcome("no evidence", f"it exited 0 after: {line}")
    if run.tests is not None:
        ran = "passed" in results
    elif _ALL_SKIPPED.search(output) or ("--- SKIP: " in output and "--- PASS: " not in output):
        ran = False
    else:
        is_empty = RAN_NONE.search(output) or _NONE_RAN.search(output) or _runs(command, _COUNTING_RUNNERS)
        ran = bool(RAN.search(output)) or not is_empty
    if not ran:
        return Outcome("no evidence", "it exited 0, but no test was seen to pass")
    return Outcome("green", f"{count(results.count('passed'), 'test')} passed" if results else "exit 0")


def _failed(command: str, run: Run, output: str, lines: list[str], capture: Capture) -> Outcome:
    awaited = []
    for line in lines:
        is_awaited = _is_awaited(line, capture)
        if is_awaited is False or _NOT_STARTED.search(line) or _LACKING.search(line):
            return Outcome("no evidence", line.removeprefix("E ").strip())
        awaited += [line.removeprefix("E ").strip()] if is_awaited else []
    if run.exit_code in (126, 127) or (run.exit_code or 0) in (124, 137):
        return Outcome("no evidence", f"exit {run.exit_code}: a program did not start, or was stopped")
    if awaited:
        return Outcome("red", awaited[0], only_loading=True)
    failed = failed_tests(run)
    is_suite = run.tests is not None or _runs(command, _COUNTING_RUNNERS)
    # In JUnit XML, a fixture that breaks looks like a test that fails.
    only_errors = re.search(r"\b\d+ errors? in \d", output) and not _FAILED.search(output)
    if (failed or _FAILED.search(output)) and not only_errors and not NOT_LOADED.search(output):
        return Outcome("red", f"{count(len(failed), 'test')} failed" if failed else "a test failed")
    if is_suite or RAN_NONE.search(output):
        said = next((line for line in lines if RAN_NONE.search(line)), lines[-1] if lines else "")
        return Outcome(
            "no evidence", f"exit {run.exit_code}, but no test was seen to fail: {said.strip('= ')}"
        )
    if said := next((line for line in lines if "No such file" in line), ""):
        if not any(path in said for path in capture.to_add):
            return Outcome("no evidence", said)
        return Outcome("red", said, only_loading=True)
    return Outcome("red", f"exit {run.exit_code}")


def failed_tests(run: Run) -> list[str]:
    """A file that did not load is reported with no class."""
    return [name for name, result in (run.tests or {}).items() if result == "failed" and "::" in name]


def _is_awaited(line: str, capture: Capture) -> bool | None:
    """Whether what this line finds missing is the work's to supply. None if it finds nothing missing."""
    added, touched = capture.to_add, [*capture.to_add, *capture.to_change]
    if found := _NO_MODULE.search(line):
        return _has_module(added, found[1].replace(".", "/"), r"\.py|/.*\.py")
    if found := _NO_NAME.search(line):
        name, module, file = found[1], found[2].replace(".", "/"), found[3] or ""
        return file.removeprefix(_WORKSPACE) in touched or _has_module(
            added, f"{module}/{name}", r"\.py|/.*\.py"
        )
    if found := _NO_NODE_MODULE.search(line) or _NO_EXPORT.search(line):
        # A bare name is a package. TypeScript's `x.ts` is imported as `x.js`.
        path, is_path = re.subn(rf"^(?:{_WORKSPACE}|(?:\.\.?/)+|[@~]/)", "", found[1])
        stem, paths = re.sub(r"\.[cm]?[jt]sx?$", "", path), touched if found.re is _NO_EXPORT else added
        return bool(is_path) and _has_module(paths, stem, r"|(?:/index)?\.\w+")
    if found := _NO_FILE.match(line):
        return _has_module(added, posixpath.normpath(found[1]), "|/.*")
    return (bool(touched) or None) if _UNDEFINED.search(line) else None


def _has_module(paths: list[str], stem: str, endings: str) -> bool:
    """A name with no folder must be at a root of imports: `app/redis.py` does not supply `redis`."""
    start = "(?:.*/)?" if "/" in stem or ".py" not in endings else "(?:(?:.*/)?(?:src|lib)/)?"
    return any(re.fullmatch(f"{start}{re.escape(stem)}(?:{endings})", path) for path in paths)
