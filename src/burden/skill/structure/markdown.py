"""What is particular to a skill's Markdown: sections that are marked with tags."""

import re

from burden.core.frontmatter_markdown import Document, headings
from burden.core.markdown import (
    Heading,
    Piece,
    without_comments,
)

__all__ = ["Document", "Heading", "Piece", "headings", "tagged_sections", "without_comments"]

_SECTION_TAG = rb"(?m)^<(/?)([a-z_]+)>$"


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
