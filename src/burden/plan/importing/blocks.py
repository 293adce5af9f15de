"""A Markdown file as headings, list items and paragraphs, each with its line."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import pyromark

from burden.core.limits import check_markdown
from burden.plan.unclosed import refuse_unclosed

Kind = Literal["heading", "item", "text", "code"]

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_ITEM = re.compile(r"(\s*+)(?:[-*+•]\s++|[-*+](?=\[.?\])|(\d{1,9})[.)](?:\s++|(?![\x00-\x7f])))(.*)")
_STANDS_ALONE = re.compile(
    r"[|>#]|\*\*[^*]{1,60}(?:\*\* ?[:\uff1a]|[:\uff1a]\*\*)|[_*]*[A-Z]{1,4}-?\d+[_*]*[:\uff1a]"
)
_RULE = re.compile(r"[-*_= ]*")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # Left in text that was pasted from a terminal.
_COMMENT = re.compile(rb"(?s)<!--.*?(?:-->|\Z)")
_MARKUP = re.compile(r"(`[^`]*`)|\*\*|\\(?=[*_\[\]])")


class Place(NamedTuple):
    file: str
    line: int


class Block(NamedTuple):
    kind: Kind
    text: str
    """On one line, and without its marker, bold marks or escapes."""
    place: Place
    depth: int
    """A heading's level, or else the indent."""
    number: int | None = None
    """Of an item in a numbered list."""


def read_blocks(text: str, file: str) -> list[Block]:
    """Read line by line, since people indent lists in ways that CommonMark takes for code."""
    check_markdown(text, file)
    refuse_unclosed(text, file, fences=False)  # A requirement or a task in a fence gets a warning.
    lines, fenced = _visible_lines(text)
    parts: list[tuple[Block, list[str]]] = []
    is_open = False
    for number, line in enumerate(lines, 1):
        place, words = Place(file, number), line.strip()
        if _RULE.fullmatch(words):
            is_open = False
            continue
        if number in fenced:
            block = Block("code", words, place, 0)
        elif heading := _HEADING.match(line):
            block = Block("heading", heading[2], place, len(heading[1]))
        elif item := _ITEM.match(line):
            block = Block("item", item[3], place, len(item[1]), int(item[2]) if item[2] else None)
        elif is_open and not _STANDS_ALONE.match(words):
            parts[-1][1].append(words)
            continue
        else:
            block = Block("text", words, place, len(line) - len(line.lstrip()))
        parts.append((block, [block.text]))
        is_open = block.kind in ("item", "text")
    return [block._replace(text=_plain(" ".join(words))) for block, words in parts]


def under(blocks: list[Block], index: int) -> Iterator[Block]:
    """What belongs to a block: a heading's section, or what is indented below anything else."""
    owner = blocks[index]
    for at in range(index + 1, len(blocks)):
        block = blocks[at]
        if block.kind == "code":
            continue
        if owner.kind == "heading":
            if block.kind == "heading" and block.depth <= owner.depth:
                return
        elif block.kind == "heading" or block.depth <= owner.depth:
            return
        yield block


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub(r"\1", text).split())


def _visible_lines(text: str) -> tuple[list[str], set[int]]:
    """The lines without their comments, and the numbers of those in fenced code."""
    text = _COLOUR.sub("", text).replace("\r\n", "\n").replace("\r", "\n").expandtabs(4)
    source, kept, fenced = text.encode(), [], set[int]()
    copied = counted = 0
    line = 1
    for event, span in pyromark.events_with_range(text):
        if not isinstance(event, dict) or span["start"] < copied:
            continue
        tag, start, end = event.get("Start"), span["start"], span["end"]
        if isinstance(tag, dict) and tag.get("CodeBlock", "Indented") != "Indented":
            line += source.count(b"\n", counted, start)
            counted = start
            fenced.update(range(line, line + source.count(b"\n", start, end - 1) + 1))
        elif tag == "HtmlBlock" or "InlineHtml" in event:
            visible = _COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n"), source[start:end])
            kept += [source[copied:start], visible]
            copied = end
    return b"".join([*kept, source[copied:]]).decode().split("\n"), fenced
