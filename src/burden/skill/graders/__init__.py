"""The keys of `expect`. The suite's reader, its schema, `run`, `gate` and the reports all go by GRADERS."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct, defstruct

from burden.core.graders.base import Assertion, Run, assertion_of, stated
from burden.core.graders.files import CREATED, FILES
from burden.core.graders.text import ON_TEXT
from burden.skill.graders.actions import DID, DID_NOT
from burden.skill.graders.command import COMMAND, COMMAND_ON_MESSAGES
from burden.skill.graders.rubric import RUBRIC
from burden.skill.graders.tool_calls import MAX_TOOL_CALLS

GRADERS = (*ON_TEXT, COMMAND, FILES, CREATED, DID, DID_NOT, MAX_TOOL_CALLS, RUBRIC, COMMAND_ON_MESSAGES)


def struct_of_keys(base: type[Struct], *, stored: bool = False, has_agent: bool = True) -> Any:
    """A base class with a field for each grader."""
    graders = [grader for grader in GRADERS if has_agent or grader.needs not in ("agent", "judge")]
    return defstruct("Keys", [grader.field(stored=stored) for grader in graders], bases=(base,))


def asserts_anything(expect: object) -> bool:
    return any(stated(GRADERS, expect))


def grade(expect: object, run: Run) -> list[Assertion]:
    return [assertion_of(name, test, run) for _, name, test in stated(GRADERS, expect)]


def regrade(expect: object, run: Run, recorded: Sequence[Assertion]) -> Iterator[Assertion]:
    """What the output or the votes show is worked out, whatever the record says. What it lacks is unmet."""
    by_name = {assertion.name: assertion for assertion in recorded}
    for grader, name, test in stated(GRADERS, expect):
        if grader.needs == "judge":
            recorded = [one for one in recorded if one.name != name]
            yield assertion_of(name, test, run)
        elif grader.needs == "output" and not (name in by_name and by_name[name].unknown):
            yield assertion_of(name, test, run)
        elif name not in by_name:
            yield Assertion(name, passed=False)
    yield from recorded
