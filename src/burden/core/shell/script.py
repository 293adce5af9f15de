"""A command line as statements, pipelines and commands."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from burden.core.shell.words import Word

MAX_DEPTH = 40


class UnreadableError(Exception):
    """The line does not parse, or is too long or too deep."""


@dataclass(slots=True)
class Command:
    kind: Literal["simple", "group", "subshell", "branch", "function"] = "simple"
    words: list[Word] = field(default_factory=list)
    inputs: list[Word] = field(default_factory=list)
    outputs: list[Word] = field(default_factory=list)
    substitutions: list["Script"] = field(default_factory=list)
    bodies: list["Script"] = field(default_factory=list)
    """Of a branch, the first always runs and the others may."""
    hides_output: bool = False
    expands_all: bool = True
    """False where a substitution may be skipped."""
    is_capture: bool = False
    """It is just `x=$(...)`."""
    source: str = ""
    """The text of a test, a sum or an assignment, which have no words. Of a branch, its keyword."""
    stdin: str | None = None
    """Its here-document or here-string."""


@dataclass(slots=True)
class Pipeline:
    after: str
    """`&&`, `||`, or nothing for a statement's first."""
    negated: bool = False
    stages: list[Command] = field(default_factory=list)


class Statement(NamedTuple):
    pipelines: list[Pipeline]
    background: bool


Script = list[Statement]
