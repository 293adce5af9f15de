"""A Markdown text as a flat list of blocks, each with its words and its line."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Any, Literal

import pyromark

from burden.core import limits
from burden.core.limits import check_markdown
from burden.plan.unclosed import refuse_unclosed

Kind = Literal["heading", "item", "paragraph", "row", "code"]

_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_TASKLISTS
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=[\w-]+:)(?:.+\n)+?---[ \t]*$", re.MULTILINE)
# As word processors and chat programs paste them.
_BULLET = re.compile(r"^([ \t]*)[•◦▪●‣][ \t]*", re.MULTILINE)
_MARKUP = re.compile(r"<!--.*?(?:-->|\Z)|</?[A-Za-z][^<>]*>", re.DOTALL)


@dataclass
class Block:
    kind: Kind
    line: int
    depth: int
    """A heading's level, or the number of list items around the block."""
    parts: list[str] = field(default_factory=list)
    text: str = ""


def blocks_of(text: str, path: str) -> list[Block]:
    """All that a list item holds is its text, but for the items and table rows inside it."""
    check_markdown(text, path)
    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text)
    text = _BULLET.sub(r"\1- ", text.replace("\xa0", " "))
    refuse_unclosed(text, path, fences=True)
    reader = _Reader(text.encode(), path)
    for event, place in pyromark.events_with_range(text, options=_OPTIONS):
        reader.take(*_named(event), place["start"])
    for block in reader.blocks:
        block.text = " ".join("".join(block.parts).split()).removesuffix(" |")
    return [block for block in reader.blocks if block.text]


def _named(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


class _Reader:
    def __init__(self, source: bytes, path: str) -> None:
        self.blocks: list[Block] = []
        self._source, self._path = source, path
        self._breaks = [found.start() for found in re.finditer(b"\n", source)]
        self._open: list[Block] = []
        self._closers: list[str | None] = []
        """For each open tag: the text that ends it, or None if it is a block of its own."""
        self._html: list[str] = []

    def take(self, name: str, value: Any, offset: int) -> None:
        if name == "Start":
            self._start(*_named(value), offset)
        elif name == "End":
            self._write(_MARKUP.sub(" ", "".join(self._html)))
            self._html.clear()
            if (closer := self._closers.pop()) is None:
                self._open.pop()
            else:
                self._write(closer)
        elif name == "Html":
            self._html.append(value)
        elif name == "Code":
            self._write(f"`{value}`")
        elif name == "Text" or (name == "InlineHtml" and not value.startswith("<!--")):
            self._write(value)
        else:
            self._write(" ")

    def _start(self, tag: str, detail: Any, offset: int) -> None:
        line = bisect_left(self._breaks, offset) + 1
        if len(self._open) > limits.NESTING:
            raise limits.nested_too_deep(self._path, line)
        if kind := self._kind(tag):
            depth = int(detail["level"][1]) if kind == "heading" else len(self._open)
            self._open.append(Block(kind, line, depth))
            self.blocks.append(self._open[-1])
            self._closers.append(None)
            return
        opener = closer = " "
        if tag in ("Strong", "Emphasis"):
            # Only `**` is surely decoration: `__init__` and `2*3*4` are not.
            mark = chr(self._source[offset]) * (2 if tag == "Strong" else 1)
            opener = closer = "" if mark == "**" else mark
        elif tag in ("Link", "Image"):
            is_bare = detail["link_type"] in ("Autolink", "Email")
            opener, closer = "", "" if is_bare else f" ({detail['dest_url']})"
        elif tag == "TableCell":
            closer = " |"
        self._write(opener)
        self._closers.append(closer)

    def _kind(self, tag: str) -> Kind | None:
        kinds: dict[str, Kind] = {"Item": "item", "TableRow": "row"}
        if not self._open:
            kinds |= {"Heading": "heading", "CodeBlock": "code"}
            kinds |= dict.fromkeys(("Paragraph", "HtmlBlock", "TableHead"), "paragraph")
        return kinds.get(tag)

    def _write(self, text: str) -> None:
        if self._open:
            self._open[-1].parts.append(text)
