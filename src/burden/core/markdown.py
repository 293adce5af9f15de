"""The one Markdown reader: what a text holds, as CommonMark sees it. Lines count from the top of the text."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import pyromark

from burden.core import limits
from burden.core.errors import InputError

BlockKind = Literal["heading", "item", "paragraph", "row", "code"]

COMMONMARK = pyromark.Options(0)
TABLES_AND_FOOTNOTES = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_FOOTNOTES
TABLES_AND_TASK_LISTS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_TASKLISTS

_MARKUP = r"(?s)<!--.*?(?:-->|\Z)|</?[A-Za-z][^<>]*>"
_OPEN_COMMENT = rb"(?s)\s*<!--(?!.*-->)[^\n]*\n\s*\S"
_FENCE = rb"\s*(`{3,}+|~{3,}+)"


class Heading(NamedTuple):
    text: str
    level: int
    line: int
    has_content: bool


class Piece(NamedTuple):
    """A link's destination, a code span, a code block or raw HTML. Offsets are in `Markdown.source`."""

    kind: Literal["link", "span", "block", "html"]
    text: str
    start: int
    end: int
    language: str = ""
    is_fenced: bool = False


class Block(NamedTuple):
    kind: BlockKind
    line: int
    depth: int
    """A heading's level, or the number of list items around the block."""
    text: str = ""


class Markdown:
    def __init__(self, text: str, extensions: pyromark.Options = COMMONMARK) -> None:
        self._text, self._extensions = text, extensions
        self.source = text.encode()
        self._offset, self._line = 0, 1

    def line(self, offset: int) -> int:
        """Counts on from the last answer, so asking in order is linear."""
        self._line += self.source.count(b"\n", self._offset, offset)
        self._line -= self.source.count(b"\n", offset, self._offset)
        self._offset = offset
        return self._line

    def pieces(self, *, spans: bool = True) -> Iterator[Piece]:
        """Most pieces are code spans, so it pays to leave them out."""
        for event, place in self._events():
            if "Start" not in event:
                if spans and "Code" in event:
                    yield Piece("span", event["Code"], place["start"], place["end"])
                elif "InlineHtml" in event:
                    yield Piece("html", *self._raw(place))
            elif type(tag := event["Start"]) is dict:
                link = tag.get("Link") or tag.get("Image")
                if link and link["link_type"] != "Email":
                    yield Piece("link", link["dest_url"], place["start"], place["end"])
                elif "CodeBlock" in tag:
                    is_fenced = tag["CodeBlock"] != "Indented"
                    language = tag["CodeBlock"]["Fenced"].partition(" ")[0].lower() if is_fenced else ""
                    yield Piece("block", *self._raw(place), language, is_fenced)
            elif tag == "HtmlBlock":
                yield Piece("html", *self._raw(place))

    def headings(self) -> list[Heading]:
        """A section has content when it or a subsection holds more than headings and comments."""
        found: list[Heading] = []
        empty: list[int] = []
        events = self._events()
        for event, place in events:
            tag = event.get("Start") if type(event) is dict else None
            if type(tag) is dict and "Heading" in tag:
                level = int(tag["Heading"]["level"][1])
                empty = [index for index in empty if found[index].level < level] + [len(found)]
                found.append(Heading(_heading_text(events), level, self.line(place["start"]), False))
            elif empty and _is_content(event, self.source, place):
                for index in empty:
                    found[index] = found[index]._replace(has_content=True)
                empty = []
        return found

    def blocks(self, path: str) -> list[Block]:
        """A flat list. All that a list item holds is its text, but for the items and table rows inside it."""
        reader = _BlockReader(self, path)
        for event, place in self._events():
            reader.take(*_named(event), place["start"])
        return [
            block._replace(text=text)
            for block, parts in reader.blocks
            if (text := " ".join("".join(parts).split()).removesuffix(" |"))
        ]

    def refuse_unclosed(self, path: str, *, fences: bool) -> None:
        """A comment or a code fence that is never closed swallows all that follows."""
        for piece in self.pieces():
            raw = self.source[piece.start : piece.end]
            fence = re.match(_FENCE, raw) if fences and piece.is_fenced else None
            if fence and not raw[fence.end() :].rstrip().endswith(fence[1]):
                what, closer = "code block", fence[1].decode()
            elif piece.kind == "html" and re.match(_OPEN_COMMENT, raw):
                what, closer = "comment", "-->"
            else:
                continue
            message = f"This {what} is never closed, so what follows would be lost. End it with {closer}"
            raise InputError("DOCUMENT-INVALID", message, path, self.line(piece.start))

    def _events(self) -> Iterator[tuple[Any, Any]]:
        return pyromark.events_with_range(self._text, options=self._extensions, merge_text=True)

    def _raw(self, place: dict[str, int]) -> tuple[str, int, int]:
        return self.source[place["start"] : place["end"]].decode(), place["start"], place["end"]


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def without_comments(html: str) -> str:
    """Line breaks stay, so that lines can still be counted."""
    if "<!--" not in html:
        return html
    return re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), html)


def _heading_text(events: Iterator[tuple[Any, Any]]) -> str:
    words = []
    for event, _ in events:
        if type(event) is str:
            words.append(" ")
        elif type(event.get("End")) is dict and "Heading" in event["End"]:
            break
        else:
            words.append(event.get("Text") or event.get("Code") or "")
    return " ".join("".join(words).split())


def _is_content(event: Any, source: bytes, place: dict[str, int]) -> bool:
    if type(event) is str:
        return False
    tag = event.get("Start")
    if tag == "HtmlBlock":
        return bool(without_comments(source[place["start"] : place["end"]].decode()).strip())
    is_image = type(tag) is dict and "Image" in tag
    return is_image or bool((event.get("Text") or event.get("Code") or "").strip())


def _named(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


class _BlockReader:
    def __init__(self, document: Markdown, path: str) -> None:
        self.blocks: list[tuple[Block, list[str]]] = []
        """Each with the parts of its text."""
        self._document, self._path = document, path
        self._open: list[list[str]] = []
        self._closers: list[str | None] = []
        """For each open tag: the text that ends it, or None if it is a block of its own."""
        self._html: list[str] = []

    def take(self, name: str, value: Any, offset: int) -> None:
        if name == "Start":
            self._start(*_named(value), offset)
        elif name == "End":
            self._write(re.sub(_MARKUP, " ", "".join(self._html)))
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
        line = self._document.line(offset)
        if len(self._open) > limits.NESTING:
            raise limits.nested_too_deep(self._path, line)
        if kind := self._kind(tag):
            depth = int(detail["level"][1]) if kind == "heading" else len(self._open)
            self._open.append([])
            self.blocks.append((Block(kind, line, depth), self._open[-1]))
            self._closers.append(None)
            return
        opener = closer = " "
        if tag in ("Strong", "Emphasis"):
            # Only `**` is surely decoration: `__init__` and `2*3*4` are not.
            mark = chr(self._document.source[offset]) * (2 if tag == "Strong" else 1)
            opener = closer = "" if mark == "**" else mark
        elif tag in ("Link", "Image"):
            is_bare = detail["link_type"] in ("Autolink", "Email")
            opener, closer = "", "" if is_bare else f" ({detail['dest_url']})"
        elif tag == "TableCell":
            closer = " |"
        self._write(opener)
        self._closers.append(closer)

    def _kind(self, tag: str) -> BlockKind | None:
        kinds: dict[str, BlockKind] = {"Item": "item", "TableRow": "row"}
        if not self._open:
            kinds |= {"Heading": "heading", "CodeBlock": "code"}
            kinds |= dict.fromkeys(("Paragraph", "HtmlBlock", "TableHead"), "paragraph")
        return kinds.get(tag)

    def _write(self, text: str) -> None:
        if self._open:
            self._open[-1].append(text)
