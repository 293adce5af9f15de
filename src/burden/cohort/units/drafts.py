"""A unit as it is read from a commit, with its brief and its default check, before it is validated."""

import difflib
import re
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple

from burden.capture.git.commits import read_commit, read_contents
from burden.capture.snapshots import Snapshot
from burden.capture.trial import Blob
from burden.cohort.lanes.claims.activity import may_test
from burden.cohort.units.inline_tests import tests_apart
from burden.cohort.units.oracles import oracle_of
from burden.core.digests import digest_bytes
from burden.core.findings import Finding, Rule
from burden.core.patterns import compile_pattern
from burden.core.shell import commands_in, is_command
from burden.core.suite_results import is_test

DEFAULT_TEST = "python3 -m pytest"

UNIT_UNSUITABLE = Rule(
    "UNIT-UNSUITABLE",
    "A unit needs a base, a brief, a fix and tests of that fix, all of which the sandbox can hold.",
    "Pick a commit that changes both the code and its tests.",
)
UNIT_SUBMODULES = Rule(
    "UNIT-SUBMODULES",
    "A submodule's files are in another repository, so the lanes do not get them.",
    "If the lanes need them to do the work, leave this unit out.",
    "warning",
)

_TRAILER = re.compile(
    r"^\s*(?:[\w-]+-(?:by|id|on|to)|cc|link|refs?|see-also|pr-url|git-svn-id):.*$|^\(cherry picked from .*$",
    re.IGNORECASE | re.MULTILINE,
)
_MERGE = re.compile(r"\AMerge (?:pull request|branch|remote-tracking branch) .*")
_MARKDOWN_LINK = re.compile(r"\[([^\[\]\n]*)\]\(https?://[^)\s]*\)")
_ISSUE = r"(?:(?:[\w.-]+/[\w.-]+)?(?<!&)#|\b(?:gh|bpo)-)\d+\b"
_CLOSES = r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|refs?|see):? +"
_REFERENCES = re.compile(
    # A sentence that only points elsewhere goes whole.
    rf"(?:^|(?<=\. ))(?:(?:this|it|also|will|should|commit|pr|patch) +){{0,3}}{_CLOSES}"
    rf"(?:(?:issue +)?{_ISSUE}|https?://\S+)(?:\.(?= )|\.?$)"
    rf"|(?:{_CLOSES})?(?:(?:issue|pr) +)?{_ISSUE}[:,]?"
    r"|<?\b(?:https?://|www\.)[^\s)]+"
    r"|<?\b[\w.+-]+@[\w-]+\.[\w.-]+>?"
    r"|\b(?<![.-])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,64}\b",
    re.IGNORECASE,
)

_RUNNER_KINDS = (
    r"\b(?:pytest|py\.test|unittest|xmlrunner|nose2|tox|nox|manage\.py\s+test|make\s+(?:test|check))\b",
    r"jest|vitest|mocha|node(?: -\S+)* --test|(?:npm|pnpm|yarn|bun)(?: run)? test(?::\S+)?",
    r"go test|gotestsum",
    r"cargo (?:test|nextest)",
)
_INTERPRETER = re.compile(r"(?:python[\d.]*|(?:ba|da|z)?sh|node)")


class UnitRefusedError(Exception):
    def __init__(self, rule: Rule, message: str, fix: str | None = None) -> None:
        self.finding = rule.finding(message, fix=fix)


class UnvalidatedUnit(NamedTuple):
    id: str
    kind: Literal["commit", "harbor"]
    source: str
    author: str
    """To make a pseudonym of. It is never kept."""
    brief: str
    base: Snapshot
    solved: Snapshot
    oracle: Snapshot
    test: str
    warnings: list[Finding]
    prepare: str | None = None
    """The source's own, for when none is given."""

    @property
    def change(self) -> str:
        touched = self.solved.changed_from(self.base).paths | (self.base.paths - self.solved.paths)
        lines = []
        for path in sorted(touched - self.oracle.paths):
            old, new = (
                tree.files.get(path, Blob(b"")).data.splitlines() for tree in (self.base, self.solved)
            )
            diff = difflib.diff_bytes(difflib.unified_diff, old, new, n=0)
            lines += [path.encode(), *(line for line in diff if not line.startswith(b"@@"))]
        return digest_bytes(b"\n".join(lines))


def from_commit(repo: Path, name: str, test: str | None) -> UnvalidatedUnit:
    commit = read_commit(repo, name)
    if not commit.parents:
        fix = "Pick a later commit. If the clone is shallow, run `git fetch --unshallow`."
        raise UnitRefusedError(UNIT_UNSUITABLE, "It has no parent to be the base.", fix)
    before, after = read_contents(repo, commit.parents[0]), read_contents(repo, commit.id)
    if before.submodules != after.submodules:
        raise UnitRefusedError(UNIT_UNSUITABLE, "It changes a submodule, which no lane can do.")
    base, solved = (Snapshot(one.files, one.links).checked(repo) for one in (before, after))
    test = test or DEFAULT_TEST
    oracle = oracle_of(solved, test)
    changed = tests_apart(solved).changed_from(tests_apart(base)).paths
    if not any(map(is_test, changed)):
        raise UnitRefusedError(UNIT_UNSUITABLE, "It adds or changes no test, so it has no oracle.")
    if not (changed | (base.paths - solved.paths)) - oracle.paths - oracle_of(base, test).paths:
        raise UnitRefusedError(UNIT_UNSUITABLE, "It changes only tests and their settings, so it has no fix.")
    left_out = ", ".join(before.submodules)
    warnings = [UNIT_SUBMODULES.finding(f"The base is without {left_out}.")] if left_out else []
    # An id that began with the commit's would let a person in a manual lane look up the fix.
    unit_id = "u-" + digest_bytes(commit.id.encode())[-10:]
    brief = brief_from(commit.message)
    return UnvalidatedUnit(
        unit_id, "commit", commit.id, commit.email, brief, base, solved, oracle, test, warnings
    )


def brief_from(message: str) -> str:
    """A commit message, without what leads to the commit or names its people."""
    text = _MARKDOWN_LINK.sub(r"\1", _TRAILER.sub("", _MERGE.sub("", message)))
    lines = []
    for line in text.splitlines():
        if (rest := _REFERENCES.sub("", line)) != line:
            rest = " ".join(re.sub(r"(?<!\w)(?:\([\s,]*\)|\[\s*\])", "", rest).split())
            rest = rest if re.search(r"\w", rest) else ""
        lines.append(rest.rstrip())
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
    return text and text + "\n"


# A lane never sees the test command and has no reason to ask for JUnit XML, so any runner of its kind counts.


def default_check(test: str) -> str | None:
    """The check that a unit requires when its owner names none: a pattern for commands that run its tests.

    None if the command line does not show which program runs them.
    """
    commands = [command for command in commands_in(test, None) if command.words and may_test(command)]
    for kind in _RUNNER_KINDS:
        if any(is_command(command, compile_pattern(kind)) for command in commands):
            return kind
    if len(commands) != 1:
        return None
    first, *rest = commands[0].words
    words = [first.rpartition("/")[2], *rest]
    if _INTERPRETER.fullmatch(words[0]):
        words = words[2:] if rest[:1] == ["-m"] else rest
    named = list(takewhile(re.compile(r"[\w.][\w./:@-]*").fullmatch, words))
    # The program and its verb, as in `mvn test`. A `run` alone would take in every script.
    named = named[: 3 if named[1:2] in (["run"], ["exec"]) else 2]
    pattern = r"\s+".join(re.escape(word.removeprefix("./")) for word in named)
    return pattern if pattern and is_command(commands[0], compile_pattern(pattern)) else None
