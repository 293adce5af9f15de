"""`did` and `didNot`: what the agent did on its way to the result."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath

from msgspec.structs import replace

from burden.core.documents import Steps
from burden.core.globs import covers
from burden.core.matchers.model import Matcher, check_matcher, describe, within
from burden.core.patterns import compile_pattern
from burden.skill.graders.base import Grader, Run, Source, Test, UnknownError

_SKILL_TOOLS = ("Skill", "skill", "activate_skill")


def _test(matcher: Matcher, wanted: bool, run: Run) -> tuple[bool, str]:
    from burden.core.matchers.judge import happened  # It loads the shell parser, which `gate` never needs.

    if wanted and _needs_the_skill(matcher, run.withheld()):
        return True, ""  # Else any skill would show a gain, by merely being there.
    events, root, servers = run.events()
    ask = partial(happened, events=events, root=root, servers=servers)
    # To try what is forbidden, and fail, is still to have done it.
    fact, why = ask(matcher, attempts=not wanted)
    if fact is False:
        # `deploy` does not match deploy.sh, which its author may well have meant.
        near = replace(matcher, command=matcher.command and rf"(?:{matcher.command})(?:\.\w+)?")
        is_near, seen = ask(near, attempts=True)
        if is_near:
            fact, why = False if wanted else None, f"The nearest failed, or has a longer name. {seen}"
    if fact is None:
        raise UnknownError(why)
    return fact is wanted, why


def _needs_the_skill(matcher: Matcher, withheld: Sequence[str]) -> bool:
    def names(part: Matcher, path: str) -> bool:
        file = PurePosixPath(path)
        if part.command and file.suffix != ".md":
            spelled = re.search(rf"(?<![\w-]){re.escape(file.name)}", part.command.replace("\\", ""))
            return bool(spelled or compile_pattern(part.command).fullmatch(file.name))
        return bool(part.read and covers(part.read.split("/"), file.parts)) or part.tool in _SKILL_TOOLS

    return any(names(part, path) for _, part in within((), matcher) for path in withheld)


def _tests(wanted: bool, matchers: list[Matcher]) -> Iterator[tuple[str, Test]]:
    for matcher in matchers:
        yield f"did {'' if wanted else 'not '}{describe(matcher)}", partial(_test, matcher, wanted)


def _read(matchers: list[Matcher], source: Source, steps: Steps) -> list[Matcher]:
    for index, matcher in enumerate(matchers):
        check_matcher(source.document, (*steps, index), matcher)
    return matchers


DID = Grader("did", list[Matcher], partial(_tests, True), _read, needs="agent")
DID_NOT = Grader("did_not", list[Matcher], partial(_tests, False), _read, needs="agent")
