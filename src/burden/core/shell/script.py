"""A command line as statements, pipelines, commands and unquoted words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node

_ESCAPE = re.compile(r"\\(?:\n|(.))", re.DOTALL)
_ESCAPE_IN_QUOTES = re.compile(r'\\(?:\n|([$`"\\]))')
_EXPANDS = re.compile(r"[*?$`]|\[.|\{(?!\})|^\{$")

MAX_DEPTH = 40


class Word(NamedTuple):
    text: str
    literal: bool = True
    """False where the shell expands it, so that `text` is not what the program got."""


def text_of(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def joined(parts: Sequence[Word], between: str = "") -> Word:
    return Word(between.join(part.text for part in parts), all(part.literal for part in parts))


def word_of(node: "Node") -> Word:
    kind, text = node.type, text_of(node)
    if kind in ("command_name", "concatenation"):
        word = joined([word_of(part) for part in node.children])
        return word._replace(
            literal=word.literal and not any(p.type == "word" and p.text == b"[" for p in node.children)
        )
    if kind == "raw_string":
        return Word(text[1:-1])
    if kind == "string":
        plain = all(part.type == "string_content" for part in node.named_children)
        return Word(_ESCAPE_IN_QUOTES.sub(r"\1", text[1:-1]), plain)
    if kind == "ansi_c_string":
        return Word(text[2:-1], "\\" not in text)
    if kind in ("word", "number", "variable_name") or not node.is_named:
        if "\\" not in text:
            return Word(text, not _EXPANDS.search(text))
        return Word(_ESCAPE.sub(r"\1", text.lstrip("\n")), not _EXPANDS.search(_ESCAPE.sub("", text)))
    return Word(text, False)


class UnreadableError(Exception):
    """The line does not parse, or is too long or too deep."""


@dataclass(slots=True)
class Command:
    kind: Literal["simple", "group", "subshell", "branch", "function"] = "simple"
    words: list[Word] = field(default_factory=list)
    assignments: list[Word] = field(default_factory=list, compare=False)
    """The `NAME=value` that stand before its words."""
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
    start: int = field(default=0, compare=False)
    """Its offset in the UTF-8 of what was parsed."""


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
