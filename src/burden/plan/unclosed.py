"""In Markdown, a comment or a code fence that is never closed swallows all that follows."""

import re

import pyromark

from burden.core.errors import InputError

_OPEN_COMMENT = re.compile(rb"\s*<!--(?!.*-->)[^\n]*\n\s*\S", re.DOTALL)
_FENCE = re.compile(rb"\s*(`{3,}+|~{3,}+)")


def refuse_unclosed(text: str, path: str, *, fences: bool) -> None:
    source = text.encode()
    for event, span in pyromark.events_with_range(text):
        tag = event.get("Start") if isinstance(event, dict) else None
        is_code = fences and isinstance(tag, dict) and tag.get("CodeBlock", "Indented") != "Indented"
        if not is_code and tag != "HtmlBlock":
            continue
        block = source[span["start"] : span["end"]]
        fence = _FENCE.match(block) if is_code else None
        if (fence and not block[fence.end() :].rstrip().endswith(fence[1])) or _OPEN_COMMENT.match(block):
            what, closer = ("code block", fence[1].decode()) if fence else ("comment", "-->")
            message = f"This {what} is never closed, so what follows would be lost. End it with {closer}"
            raise InputError("DOCUMENT-INVALID", message, path, source.count(b"\n", 0, span["start"]) + 1)
