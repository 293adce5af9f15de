"""The check that a unit requires when its owner names none: that the lane ran the tests."""

import re
from itertools import takewhile

from burden.cohort.lanes.claims.activity import may_test
from burden.core.patterns import compile_pattern
from burden.core.shell import commands_in, is_command

# A lane never sees the test command and has no reason to ask for JUnit XML, so any runner of its kind counts.
_KINDS = (
    r"\b(?:pytest|py\.test|unittest|xmlrunner|nose2|tox|nox|manage\.py\s+test|make\s+(?:test|check))\b",
    r"jest|vitest|mocha|node(?: -\S+)* --test|(?:npm|pnpm|yarn|bun)(?: run)? test(?::\S+)?",
    r"go test|gotestsum",
    r"cargo (?:test|nextest)",
)
_INTERPRETER = re.compile(r"(?:python[\d.]*|(?:ba|da|z)?sh|node)")


def default_check(test: str) -> str | None:
    """A pattern for commands. None if the command line does not show which program runs the tests."""
    commands = [command for command in commands_in(test, None) if command.words and may_test(command)]
    for kind in _KINDS:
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
