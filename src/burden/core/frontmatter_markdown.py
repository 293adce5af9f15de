"""A Markdown file that may open with frontmatter."""

import re

from burden.core.markdown import TABLES_AND_FOOTNOTES, Heading, Markdown, unix_newlines


class Document(Markdown):
    def __init__(self, text: str) -> None:
        super().__init__(_blank_frontmatter(unix_newlines(text.removeprefix("\ufeff"))), TABLES_AND_FOOTNOTES)


def headings(text: str) -> list[Heading]:
    return Document(text).headings()


def _blank_frontmatter(text: str) -> str:
    """Read as Markdown, frontmatter would be a rule and a heading."""
    if not text.startswith("---") or not re.match(r"---[ \t]*\n(?>(?:#.*\n|[ \t]*\n)*)[\w\"'-]+ *:", text):
        return text
    close = re.search(r"\n---[ \t]*(?=\n|\Z)", text)
    return "\n" * text.count("\n", 0, close.end()) + text[close.end() :] if close else text
