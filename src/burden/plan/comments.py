"""YAML ends an unquoted value at ` #`, so `Close issue #12 and tell its author` loses most of its words."""

import re
from collections.abc import Iterator

from burden.core.documents import Document
from burden.core.findings import Finding, Rule

VALUE_CUT = Rule(
    "VALUE-CUT",
    "YAML reads all that follows ` #` as a comment, so the rest of this value was not graded.",
    "Put the value in quotes. If the rest is a comment, put two spaces before the `#`, and one after it.",
    "warning",
)
_SUSPECT = re.compile(r"(?m)^[ \t]*+[^#\s].*?[ \t]#")


def cut_values(document: Document) -> Iterator[Finding]:
    text = document.text
    if not _SUSPECT.search(text) or document.path.lower().endswith(".json"):
        return
    import yaml
    from yamlcore import CCoreLoader

    lines = re.split("\r\n|[\n\r\x85\u2028\u2029]", text)
    for event in yaml.parse(text, Loader=CCoreLoader):
        if isinstance(event, yaml.ScalarEvent) and not event.style and (end := event.end_mark):
            rest = lines[end.line][end.column :] if end.line < len(lines) else ""
            if re.match(r"[ \t]+#[^\s#]", rest) or (rest.startswith(" # ") and " " in event.value):
                message = f"The value ends before `{rest.strip()[:60]}`."
                yield VALUE_CUT.finding(message, document.path, end.line + 1)
