"""What a Markdown text holds, as a CommonMark reader sees it. Lines count from the top of the text."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import pyromark

_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_FOOTNOTES
_SECTION_TAG = rb"(?m)^<(/?)([a-z_]+)>$"


class Heading(NamedTuple):
    text: str
    level: int
    line: int
    has_content: bool


class Piece(NamedTuple):
    """A link's destination, a code span, a code block or raw HTML. Offsets are in `Document.source`."""

    kind: Literal["link", "span", "block", "html"]
    text: str
    start: int
    end: int
    language: str = ""


class Document:
    def __init__(self, text: str) -> None:
        text = text.removeprefix("\ufeff")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        self._text = _blank_frontmatter(text)
        self.source = self._text.encode()
        self._offset, self._line = 0, 1

    def line(self, offset: int) -> int:
        """Counts on from the last answer, so asking in order is linear."""
        self._line += self.source.count(b"\n", self._offset, offset)
        self._line -= self.source.count(b"\n", offset, self._offset)
        self._offset = offset
        return self._line

    def events(self) -> Iterator[tuple[Any, Any]]:
        return pyromark.events_with_range(self._text, options=_OPTIONS, merge_text=True)

    def pieces(self) -> Iterator[Piece]:
        for event, place in self.events():
            if type(event) is str or "Text" in event or "End" in event:
                continue
            tag = event.get("Start")
            if type(tag) is dict:
                link = tag.get("Link") or tag.get("Image")
                if link and link["link_type"] != "Email":
                    yield Piece("link", link["dest_url"], place["start"], place["end"])
                elif "CodeBlock" in tag:
                    info = "" if tag["CodeBlock"] == "Indented" else tag["CodeBlock"]["Fenced"]
                    yield self._raw("block", place, info.partition(" ")[0].lower())
            elif "Code" in event:
                yield Piece("span", event["Code"], place["start"], place["end"])
            elif tag == "HtmlBlock" or "InlineHtml" in event:
                yield self._raw("html", place)

    def _raw(self, kind: Literal["block", "html"], place: dict[str, int], language: str = "") -> Piece:
        start, end = place["start"], place["end"]
        return Piece(kind, self.source[start:end].decode(), start, end, language)


def headings(text: str) -> list[Heading]:
    """A section has content when it or a subsection holds more than headings and comments."""
    document = Document(text)
    found: list[Heading] = []
    empty: list[int] = []
    events = document.events()
    for event, place in events:
        tag = event.get("Start") if type(event) is dict else None
        if type(tag) is dict and "Heading" in tag:
            level = int(tag["Heading"]["level"][1])
            empty = [index for index in empty if found[index].level < level] + [len(found)]
            found.append(Heading(_heading_text(events), level, document.line(place["start"]), False))
        elif empty and _is_content(event, document.source, place):
            for index in empty:
                found[index] = found[index]._replace(has_content=True)
            empty = []
    return found


def tagged_sections(text: str) -> list[Heading]:
    """Some authors mark a section as in a prompt: `<output_format>` on a line, and later its closing tag."""
    if not re.search(_SECTION_TAG, text.encode()):
        return []
    document = Document(text)
    source = bytearray(document.source)
    for piece in document.pieces():
        if piece.kind == "block":
            source[piece.start : piece.end] = source[piece.start : piece.end].replace(b"<", b"[")
    plain = without_comments(source.decode()).encode()
    found, opened, line, offset = [], {}, 1, 0
    for tag in re.finditer(_SECTION_TAG, plain):
        line, offset = line + plain.count(b"\n", offset, tag.start()), tag.start()
        if not tag[1]:
            opened[tag[2]] = (line, tag.end())
        elif start := opened.pop(tag[2], None):
            has_content = re.compile(rb"\S").search(plain, start[1], offset) is not None
            found.append(Heading(tag[2].decode().replace("_", " "), 2, start[0], has_content))
    return found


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


def _blank_frontmatter(text: str) -> str:
    """Read as Markdown, frontmatter would be a rule and a heading."""
    if not text.startswith("---") or not re.match(r"---[ \t]*\n(?>(?:#.*\n|[ \t]*\n)*)[\w\"'-]+ *:", text):
        return text
    close = re.search(r"\n---[ \t]*(?=\n|\Z)", text)
    return "\n" * text.count("\n", 0, close.end()) + text[close.end() :] if close else text
