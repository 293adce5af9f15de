"""A SKILL.md with another description, and the diff that leads to it."""

import difflib
import io
import json
import re
import textwrap
from typing import cast

import yaml
from yamlcore import CCoreLoader

from burden.core.errors import InputError
from burden.skill.structure.frontmatter import identity_of, parse_skill_file

_PLAIN = re.compile(r"[^\W\d](?!.*(?::| #)).* .*")
"""Words that no version of YAML reads as anything but text."""
_WIDTH = 100


def with_description(data: bytes, description: str, path: str) -> bytes:
    """Only the value's bytes change, in its own style where that can hold the text, which is one line."""
    old, text = parse_skill_file(data), data.decode()
    start = len(text) - len(text.removeprefix("\ufeff"))
    head = re.split(r"(?<=[\r\n])---[ \t]*(?:[\r\n]|\Z)", text[start:], maxsplit=1)[0]
    root = cast(yaml.MappingNode, yaml.compose(head, Loader=CCoreLoader))
    value = next(value for key, value in root.value if key.value == "description")
    start += value.start_mark.index
    written = head[value.start_mark.index : value.end_mark.index].rstrip(" \t\r\n")
    replaced = _scalar(description, written, value.style, in_flow=bool(root.flow_style))
    result = (text[:start] + replaced + text[start + len(written) :]).encode()
    new = parse_skill_file(result)
    is_rest_kept = {**new.fields, "description": ""} == {**old.fields, "description": ""}
    if not is_rest_kept or new.body != old.body or identity_of(new.fields).description != description:
        message = "The description cannot be changed alone. Write it as text, with no YAML anchor or alias."
        raise InputError("DOCUMENT-INVALID", message, path, old.lines.get("description"))
    return result


def _scalar(description: str, written: str, style: str | None, *, in_flow: bool) -> str:
    if style in (">", "|") and (opening := re.match(r"[^\r\n]*(\r\n?|\n)(?: *[\r\n])*( *)", written)):
        lines = textwrap.wrap(description, _WIDTH, break_long_words=False, break_on_hyphens=False)
        return opening[0] + (opening[1] + opening[2]).join(lines if style == ">" else [description])
    if style == "'":
        return "'" + description.replace("'", "''") + "'"
    if not style and not in_flow and _PLAIN.fullmatch(description):
        return description
    return json.dumps(description, ensure_ascii=False)


def unified_diff(old: bytes, new: bytes, path: bytes) -> bytes:
    """With no `diff --git` line, so `git apply` reads `path` from the folder that it runs in."""

    def name(side: bytes) -> bytes:
        escaped = re.sub(rb'[\x00-\x1f"\\\x7f-\xff]', lambda found: b"\\%03o" % found[0][0], path)
        # A tab ends a name that has spaces.
        return side + path + b"\t" * (b" " in path) if escaped == path else b'"%b%b"' % (side, escaped)

    before, after = io.BytesIO(old).readlines(), io.BytesIO(new).readlines()
    lines = difflib.diff_bytes(difflib.unified_diff, before, after, name(b"a/"), name(b"b/"))
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines
    )
