"""A feature's file as headings, list items and paragraphs, read more loosely than CommonMark would."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from burden.core.lazy import regex
from burden.core.limits import check_markdown
from burden.core.markdown import Markdown, unix_newlines, without_comments

Kind = Literal["heading", "item", "text", "code"]

_HEADING = regex(r" {0,3}(#{1,6})\s+(.*)")
_ITEM = regex(r"(\s*+)(?:[-*+•]\s++|[-*+](?=\[.?\])|(\d{1,9})[.)](?:\s++|(?![\x00-\x7f])))(.*)")
_STANDS_ALONE = regex(
    r"[|>#]|\*\*[^*]{1,60}(?:\*\* ?[:\uff1a]|[:\uff1a]\*\*)|[_*]*[A-Z]{1,4}-?\d+[_*]*[:\uff1a]"
    r"|\*\*[A-Z]{1,4}-?\d|(?:\*\*)?\d{1,3}\.\d{1,3}\.?(?:\*\*)? (?![a-z])|\[[ xX]\] |T\d{3} \["
)
_RULE = regex(r"[-*_= ]*")
_COLOUR = regex(r"\x1b\[[\d;]*m")  # Left in text that was pasted from a terminal.
_MARKUP = regex(r"(`[^`]*`)|\*\*|\\(?=[*_\[\]])")


class Location(NamedTuple):
    file: str
    line: int


class Block(NamedTuple):
    kind: Kind
    text: str
    """On one line, and without its marker, bold marks or escapes."""
    location: Location
    depth: int
    """A heading's level, or else the indent."""
    number: int | None = None
    """Of an item in a numbered list."""


def read_blocks(text: str, file: str) -> list[Block]:
    """Read line by line, since people indent lists in ways that CommonMark takes for code."""
    check_markdown(text, file)
    if "<!--" in text:  # A requirement or a task in an unclosed fence gets a warning.
        Markdown(text).refuse_unclosed(file, fences=False)
    lines, fenced = _visible_lines(text)
    parts: list[tuple[Block, list[str]]] = []
    is_open = False
    for number, line in enumerate(lines, 1):
        location, words = Location(file, number), line.strip()
        if _RULE.fullmatch(words):
            is_open = False
            continue
        if number in fenced:
            block = Block("code", words, location, 0)
        elif heading := _HEADING.match(line):
            block = Block("heading", heading[2], location, len(heading[1]))
        elif item := _ITEM.match(line):
            block = Block("item", item[3], location, len(item[1]), int(item[2]) if item[2] else None)
        elif is_open and not _STANDS_ALONE.match(words):
            parts[-1][1].append(words)
            continue
        else:
            block = Block("text", words, location, len(line) - len(line.lstrip()))
        parts.append((block, [block.text]))
        # Indented commands stay one to a line, and the `**` of a glob is no bold mark.
        is_command = block.kind == "text" and block.depth >= 4 and (words[0].islower() or words[0] in "$.")
        is_open = block.kind in ("item", "text") and not is_command
    return [
        one
        if one.kind == "code" or (plain := _plain(" ".join(words))) == one.text
        else one._replace(text=plain)
        for one, words in parts
    ]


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
    if "**" in text or "\\" in text:
        text = _MARKUP.sub(lambda mark: mark[1] or "", text)
    return " ".join(text.split())


def _visible_lines(text: str) -> tuple[list[str], set[int]]:
    """The lines without their comments, and the numbers of those in fenced code."""
    text = unix_newlines(_COLOUR.sub("", text)).expandtabs(4)
    if not any(mark in text for mark in ("<!--", "```", "~~~")):
        return text.split("\n"), set()
    document = Markdown(text)
    kept, fenced, copied = [], set[int](), 0
    for piece in document.pieces(spans=False):
        if piece.is_fenced:
            fenced.update(range(document.line(piece.start), document.line(piece.end - 1) + 1))
        elif piece.kind == "html":
            kept += [document.source[copied : piece.start].decode(), without_comments(piece.text)]
            copied = piece.end
    return "".join([*kept, document.source[copied:].decode()]).split("\n"), fenced
