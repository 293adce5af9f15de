"""A matcher, as a document writes it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from msgspec import UNSET, UnsetType

from burden.core import js_patterns
from burden.core.documents import Document, Steps
from burden.core.errors import InputError
from burden.core.patterns import compile_pattern
from burden.core.typed import StrictModel, Text

Fact = bool | None
"""None is unknown, and never a success."""

_VERBS = {
    "command": "run a command matching",
    "tool": "call the tool",
    "read": "read",
    "write": "write",
    "says": "say words matching",
}
_KINDS = (*_VERBS, "all", "sequence")
_ENDINGS = {"succeeded": " that succeeded", "failed": " that failed", "ran": " with any outcome"}


class Matcher(StrictModel, omit_defaults=True):
    """One event. Patterns are RE2, and paths are globs from the workspace's root."""

    command: Text | None = None
    """A command that ran: not one that was printed, quoted or talked about."""
    outcome: Literal["succeeded", "failed", "ran"] | UnsetType = UNSET
    """Unstated, it is `succeeded`, or `ran` where attempts count."""
    output: Text | None = None
    """With `command` or `tool`, what it printed."""
    read: Text | None = None
    write: Text | None = None
    says: Text | None = None
    """In the agent's own words to the user."""
    tool: Text | None = None
    """A host's own name for a tool, or an MCP tool as `name` or `server/name`."""
    all: list["Matcher"] = []
    """Each of these, in any order."""
    sequence: list["Matcher"] = []
    """Each of these, in this order."""
    input: Text | None = None
    """With `tool`, a JavaScript pattern that is found in its arguments, as compact JSON."""
    first: bool = False
    """With `tool`, only the first such call counts."""

    @property
    def kinds(self) -> list[str]:
        return [kind for kind in _KINDS if getattr(self, kind)]


def listed(matchers: Matcher | list[Matcher]) -> list[Matcher]:
    return matchers if isinstance(matchers, list) else [matchers]


def within(steps: Steps, matcher: Matcher) -> Iterator[tuple[Steps, Matcher]]:
    """The matcher and those nested in it, each with its place in the document."""
    yield steps, matcher
    for key, parts in (("all", matcher.all), ("sequence", matcher.sequence)):
        for index, part in enumerate(parts):
            yield from within((*steps, key, index), part)


def describe(matcher: Matcher) -> str:
    """A phrase that reads after "did" or "did not"."""
    if parts := matcher.all or matcher.sequence:
        phrases = [f"({describe(part)})" if part.all or part.sequence else describe(part) for part in parts]
        if len(phrases) == 1:
            return f"{phrases[0]} (as {'`all`' if matcher.all else 'a `sequence`'})"
        return (", and " if matcher.all else ", then ").join(phrases)
    kind = matcher.kinds[0]
    printed = f", printing {_quoted(matcher.output)}" if matcher.output else ""
    given = f" with input matching {_quoted(matcher.input)}" if matcher.input else ""
    ending = _ENDINGS.get(matcher.outcome or "", "") + " for the first time" * matcher.first
    return f"{_VERBS[kind]} {_quoted(getattr(matcher, kind))}{given}{ending}{printed}"


def _quoted(text: str) -> str:
    return f"`{text.replace('`', '``')}`"


def check_matcher(document: Document, steps: Steps, matcher: Matcher) -> None:
    for place, each in within(steps, matcher):
        _check_one(document, place, each)


def _check_one(document: Document, steps: Steps, matcher: Matcher) -> None:
    given = matcher.kinds
    refuse_blanks(document, steps)
    if not given:
        raise document.error(steps, f"This matcher is empty. Give one of: {', '.join(_KINDS)}.")
    if len(given) > 1:
        message = f"A matcher is of one kind, and this has {' and '.join(given)}. Put each under `all`."
        raise document.error(steps, message)
    if not (matcher.command or matcher.tool) and (matcher.output or matcher.outcome in ("failed", "ran")):
        message = (
            "`output` and `outcome` describe a command or a tool. Add `command` or `tool`, or drop them."
        )
        raise document.error(steps, message)
    if not matcher.tool and (matcher.input or matcher.first):
        raise document.error(steps, "`input` and `first` describe a tool's call. Add `tool`, or drop them.")
    if matcher.tool and not compile_pattern(r"[\w.:-]+(?:/[\w.:-]+)?").fullmatch(matcher.tool):
        message = f"`{matcher.tool}` names no tool. Write a name, not a pattern: `lookup` or `server/lookup`."
        raise document.error((*steps, "tool"), message)
    for key in ("command", "output", "says", "input"):
        if pattern := getattr(matcher, key):
            try:
                problem = _problem_with(key, pattern)
            except InputError as error:
                problem = error.message
            if problem:
                raise document.error((*steps, key), problem)
    for key in ("read", "write"):
        if glob := getattr(matcher, key):
            check_glob(document, (*steps, key), glob)


def _problem_with(key: str, pattern: str) -> str | None:
    if key == "input":
        js_patterns.search(pattern, "", "")
    elif compile_pattern(pattern).search(""):
        return f"`{pattern}` matches empty text, so it shows nothing. Make it more exact."
    if "\b" in pattern:
        return r"In double quotes, `\b` is a backspace. Use single quotes, or write `\\b`."
    if key == "command" and compile_pattern(r"""^[^'"]* (?:&&|\\\|(?:\\\|)?) """).search(pattern):
        return f"`{pattern}` spans two commands, and a pattern matches one. Use `sequence`."
    return None


def refuse_blanks(document: Document, steps: Steps) -> None:
    """A key with no value would be read as one that was left out, and so check nothing."""
    value = document.value
    with suppress(LookupError, TypeError):
        for step in steps:
            value = value[step]
        for key in value if isinstance(value, dict) else ():
            if value[key] is None:
                message = f"`{key}` has no value. Give it one, in quotes if it starts with `#`, or drop it."
                raise document.error((*steps, key), message)


def check_glob(document: Document, steps: Steps, glob: str) -> None:
    if ", " in glob and "*" in glob:
        raise document.error(
            steps, f"`{glob}` is read as one path, and would match nothing. Give each its own."
        )
    if glob.startswith(("/", "~", "!")) or ".." in glob.split("/") or set(glob) & set("\\{}"):
        message = (
            f"`{glob}` would match nothing. Write it from the workspace's root, as `src/**`, "
            "with no `..`, `!`, braces or backslash."
        )
        raise document.error(steps, message)
