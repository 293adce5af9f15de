"""What a grader is, and what it may ask of a run."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from burden.core.documents import Document, Steps
from burden.core.events import Event
from burden.core.typed import OpenModel

Undecided = Literal["BLOCKED", "NOT TESTED"]


class Assertion(OpenModel, omit_defaults=True):
    name: str
    passed: bool
    detail: str = ""
    """Why it is not met, or not known."""
    unknown: Undecided | None = None
    """It could not be decided, which is neither a pass for the skill nor a failure for the baseline."""


class UnknownError(Exception):
    def __init__(self, reason: str, status: Undecided = "NOT TESTED") -> None:
        super().__init__(reason)
        self.status = status


class Run:
    """An output alone. Capture's subclasses also know what else the run left behind."""

    def __init__(self, output: str) -> None:
        self.output = output

    def text(self) -> str:
        return self.output

    def paths(self, pattern: str) -> Iterable[str]:
        """The files, folders and links of the workspace that a path, or a pattern with `*`, names."""
        raise UnknownError("Only the output is known.")

    def file_text(self, path: str) -> str | None:
        """None if it is no file."""
        raise UnknownError("Only the output is known.")

    def created(self) -> Sequence[str]:
        """The files of the workspace that were not there when the agent began."""
        raise UnknownError("No agent did this, so nothing shows what it created.")

    def events(self) -> tuple[Sequence[Event], str, Sequence[str]]:
        """What the agent did, the workspace's path in it, and the names of its MCP servers."""
        raise UnknownError("No agent did this, so nothing shows what it did.")

    def withheld(self) -> Sequence[str]:
        """For a baseline, the skill's files, as they lie in the other arm."""
        return ()

    def command(self, argv: Sequence[str], stdin: str | None = None) -> tuple[bool, str]:
        """Whether it succeeds in the workspace, and why not. By default it reads the output."""
        raise UnknownError("Only the output is known.")

    def meets(self, sentence: str) -> tuple[bool, str]:
        """Whether it meets a sentence of a rubric, and who says so."""
        raise UnknownError("The gate counts the votes and labels on this.")


class Source(Protocol):
    """The suite that is being read."""

    document: Document

    def locate(self, typed: str, steps: Steps) -> Path: ...

    def command(self, words: Sequence[str], steps: Steps) -> None: ...

    def workspace_path(self, typed: str, steps: Steps) -> str: ...


Test = Callable[[Run], bool | tuple[bool, str]]
"""Whether an assertion is met, perhaps with why not. It raises UnknownError if the run cannot tell."""


class Grader(NamedTuple):
    key: str
    """Under `expect`, in snake case."""
    kind: Any
    """The type of the key's value."""
    tests: Callable[[Any], Iterable[tuple[str, Test]]]
    """For a value, each assertion's name and test. Evidence holds the names, so they never change."""
    read: Callable[[Any, Source, Steps], Any] = lambda value, source, steps: value
    """Refuses a value that cannot be used, before anything runs, and gives the one to grade by."""
    needs: Literal["output", "workspace", "agent", "judge"] = "output"
    """`gate` works out again what needs the output or a judge. Of the rest it takes the recorded result."""
    stored: Any = None
    """The type of what `read` gives, if it is narrower than `kind`."""

    def field(self, *, stored: bool = False) -> tuple[str, Any, Any]:
        kind = (stored and self.stored) or self.kind
        return (self.key, kind, kind() if getattr(kind, "__origin__", None) in (list, dict) else None)


def stated(graders: Iterable[Grader], expect: object) -> Iterable[tuple[Grader, str, Test]]:
    for grader in graders:
        if (value := getattr(expect, grader.key, None)) not in (None, [], {}):
            yield from ((grader, name, test) for name, test in grader.tests(value))


def read_values(graders: Iterable[Grader], expect: object, source: Source, steps: Steps) -> dict[str, Any]:
    values = {}
    for grader in graders:
        first, *rest = grader.key.split("_")
        if (value := getattr(expect, grader.key, None)) is not None:
            values[grader.key] = grader.read(value, source, (*steps, first + "".join(map(str.title, rest))))
    return values


def assertion_of(name: str, test: Test, run: Run) -> Assertion:
    try:
        result = test(run)
    except UnknownError as reason:
        return Assertion(name, False, str(reason), reason.status)
    passed, detail = result if isinstance(result, tuple) else (result, "")
    return Assertion(name, passed, "" if passed else detail)
