"""The items of an inventory, and where the readers note them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import AnyStr, Literal, NamedTuple, get_args

Kind = Literal[
    "on-load",
    "hook",
    "approved-tool",
    "fetched-code",
    "decoded-code",
    "credential",
    "hidden-text",
    "package",
    "program",
    "host",
    "variable",
    "unread",
]
KINDS: tuple[Kind, ...] = get_args(Kind)

Context = Literal["on-load", "hook", "hidden", "script", "text"]
"""How an item is reached. The first two need nobody's decision."""
AUTOMATIC = ("on-load", "hook")

Detail = Literal["", "read", "sent", "embedded", "invisible", "code"]
"""A credential is `read` or `sent`. Decoded code may be `embedded`. What is unread may be `code`."""

Origin = Literal["fetched", "decoded", "embedded", "key"]
Origins = frozenset[Origin]
"""Where a value came from. `embedded` is an encoded literal, and `key` a private key or a cloud's."""
NOTHING: Origins = frozenset()


class Item(NamedTuple):
    kind: Kind
    value: str
    path: str
    line: int | None
    context: Context
    detail: Detail = ""


class Call(NamedTuple):
    """A word that may name a file of the bundle which is then run or imported."""

    target: str
    path: str
    context: Context
    script: str | None = None
    """Of a package.json, a pattern for the names of the scripts that are run."""


@dataclass(slots=True)
class Notes:
    """For a part of a file that starts at `first_line`. Lines within the part count from 1."""

    path: str
    context: Context
    first_line: int = 1
    depth: int = 0
    items: list[Item] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)

    def add(self, kind: Kind, value: str, line: int | None = 1, detail: Detail = "") -> None:
        at = None if line is None else self.first_line + line - 1
        self.items.append(Item(kind, " ".join(value.split()), self.path, at, self.context, detail))

    def call(self, target: str, script: str | None = None) -> None:
        self.calls.append(Call(target, self.path, self.context, script))

    def unread(self, why: str, line: int | None = 1) -> None:
        """An example on a page is often a fragment. Anything else that cannot be read may hide code."""
        self.add("unread", why, line, "" if self.context in ("text", "hidden") else "code")

    def runs(self, origins: Origins, code: str, line: int) -> None:
        if "fetched" in origins:
            self.add("fetched-code", code, line)
        if "decoded" in origins:
            self.add("decoded-code", code, line, "embedded" if "embedded" in origins else "")

    def at(self, line: int, context: Context | None = None) -> "Notes":
        first = self.first_line + line - 1
        return Notes(self.path, context or self.context, first, self.depth + 1, self.items, self.calls)


def line_finder(text: AnyStr) -> Callable[[int], int]:
    """Counts on from the last answer, so asking in order is linear."""
    newline = "\n" if isinstance(text, str) else b"\n"
    last, number = 0, 1

    def line(offset: int) -> int:
        nonlocal last, number
        number += text.count(newline, last, offset) - text.count(newline, offset, last)
        last = offset
        return number

    return line
