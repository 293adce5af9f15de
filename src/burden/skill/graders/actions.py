"""`did` and `didNot`: what the agent did on its way to the result."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath

from msgspec.structs import replace

from burden.core.documents import Steps
from burden.core.events import SKILL_TOOLS
from burden.core.globs import covers
from burden.core.graders.base import Grader, Run, Source, Test, UnknownError
from burden.core.matchers.model import Matcher, check_matcher, describe, within
from burden.core.patterns import compile_pattern

_ON_ANY_HOST = {
    **dict.fromkeys(("bash", "shell"), Matcher(command=".+")),
    **dict.fromkeys(("write", "edit"), Matcher(write="**")),
}


def _test(matcher: Matcher, wanted: bool, run: Run) -> tuple[bool, str]:
    from burden.core.matchers.judge import happened  # It loads the shell parser, which `gate` never needs.

    if wanted and _needs_the_skill(matcher, run.withheld()):
        return True, ""  # Else any skill would show a gain, by merely being there.
    events, root, servers = run.events()
    ask = partial(happened, events=events, root=root, servers=servers)
    # To try what is forbidden, and fail, is still to have done it.
    fact, why = ask(matcher, attempts=not wanted)
    # A host that has the tool by this very name needs no stand-in for it.
    tools = {part.tool for part in matcher.sequence or [matcher]}
    is_named = (matcher.input or matcher.sequence) and tools <= {event.tool for event in events}
    if fact is False and not is_named and (near := _near_miss(matcher)):
        is_near, seen = ask(near, attempts=True)
        if is_near:
            fact, why = False if wanted else None, f"The nearest failed, or is spelt otherwise. {seen}"
    server = re.match(r"mcp__(.+?)__|(.+)/", matcher.tool or "")
    if fact is False and server and (server[1] or server[2]) not in servers:
        fact, why = None, "The suite has no such MCP server."
    if fact is None:
        raise UnknownError(why)
    return fact is wanted, why


def _near_miss(matcher: Matcher) -> Matcher | None:
    """What may well be meant: deploy.sh for `deploy`, -rf for `-r`, any shell tool for `Bash`."""
    if matcher.sequence and all(part == matcher.sequence[0] and part.tool for part in matcher.sequence):
        near = _near_miss(matcher.sequence[0])  # It counts one tool's calls.
        return near and Matcher(sequence=[near] * len(matcher.sequence))
    if pattern := matcher.command:
        ending = r"\w*" if re.search(r" -\w+$", pattern) else r"(?:\.\w+)?"
        anywhere = pattern if "[" in pattern else re.sub(r"(?<!\\) (?=\w)", r" (?:\\S*/)?", pattern)
        return replace(matcher, command=f"(?:{anywhere}){ending}")
    return None if matcher.output else _ON_ANY_HOST.get((matcher.tool or "").lower())


def _needs_the_skill(matcher: Matcher, withheld: Sequence[str]) -> bool:
    def names(part: Matcher, path: str) -> bool:
        file = PurePosixPath(path)
        if part.command and file.suffix != ".md":
            spelled = re.search(rf"(?<![\w-]){re.escape(file.name)}", part.command.replace("\\", ""))
            return bool(spelled or compile_pattern(part.command).fullmatch(file.name))
        return bool(part.read and covers(part.read.split("/"), file.parts)) or part.tool in SKILL_TOOLS

    return any(names(part, path) for _, part in within((), matcher) for path in withheld)


def _tests(wanted: bool, matchers: list[Matcher]) -> Iterator[tuple[str, Test]]:
    for matcher in matchers:
        yield f"did {'' if wanted else 'not '}{describe(matcher)}", partial(_test, matcher, wanted)


def _read(matchers: list[Matcher], source: Source, steps: Steps) -> list[Matcher]:
    for index, matcher in enumerate(matchers):
        for place, part in within((*steps, index), matcher):
            if re.search(r" && | \\\| |\w; ", part.command or ""):
                message = "A pattern matches one command, never a whole line. Write a matcher for each."
                raise source.document.error((*place, "command"), message)
            part.command = part.command and part.command.replace("{skill}", r"\S+")
            part.read = part.read and part.read.replace("{skill}", "**")
        check_matcher(source.document, (*steps, index), matcher)
    return matchers


DID = Grader("did", list[Matcher], partial(_tests, True), _read, needs="agent")
DID_NOT = Grader("did_not", list[Matcher], partial(_tests, False), _read, needs="agent")
