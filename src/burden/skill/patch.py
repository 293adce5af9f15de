"""A SKILL.md with one field changed, and the diff that leads to it."""

import difflib
import io
import json
import re
import textwrap
from typing import cast

import yaml
from yamlcore import CCoreLoader

from burden.core.errors import InputError
from burden.skill.structure.frontmatter import parse_skill_file

_PLAIN = re.compile(r"[^\W\d](?!.*(?::| #)).* .*|(?!(?:y|n|yes|no|on|off|true|false|null)\Z)[a-z][a-z\d-]*")
"""Words that no version of YAML reads as anything but text."""
_WIDTH = 100


def with_description(data: bytes, description: str, path: str) -> bytes:
    return with_field(data, "description", description, path)


def with_field(data: bytes, field: str, wanted: str, path: str) -> bytes:
    """Only the value's bytes change, in its own style where that can hold the text, which is one line."""
    old, text = parse_skill_file(data), data.decode()
    start = len(text) - len(text.removeprefix("\ufeff"))
    head = re.split(r"(?<=[\r\n])---[ \t]*(?:[\r\n]|\Z)", text[start:], maxsplit=1)[0]
    root = cast(yaml.MappingNode, yaml.compose(head, Loader=CCoreLoader))
    value = next(value for key, value in root.value if key.value == field)
    start += value.start_mark.index
    written = head[value.start_mark.index : value.end_mark.index].rstrip(" \t\r\n")
    replaced = " " * (text[start - 1] == ":")
    replaced += _scalar(wanted, written, value.style, in_flow=bool(root.flow_style))
    result = (text[:start] + replaced + text[start + len(written) :]).encode()
    new = parse_skill_file(result)
    is_rest_kept = {**new.fields, field: ""} == {**old.fields, field: ""}
    if not is_rest_kept or new.body != old.body or str(new.fields.get(field)).strip() != wanted:
        message = f"The {field} cannot be changed alone. Write it as text, with no YAML anchor or alias."
        raise InputError("DOCUMENT-INVALID", message, path, old.lines.get(field))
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
    before, after = io.BytesIO(old).readlines(), io.BytesIO(new).readlines()
    lines = difflib.diff_bytes(difflib.unified_diff, before, after, _name(b"a/" + path), _name(b"b/" + path))
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines
    )


def git_diff(old: tuple[bytes, int], new: tuple[bytes, int], path: bytes) -> bytes:
    """Of bytes and modes. Only this form can set a run bit, and `path` starts at the repository's root."""
    names = (_name(side + path).removesuffix(b"\t") for side in (b"a/", b"b/"))
    before, after = (b"100755" if mode & 0o100 else b"100644" for _, mode in (old, new))
    modes = b"old mode %b\nnew mode %b\n" % (before, after) if before != after else b""
    return b"diff --git %b\n" % b" ".join(names) + modes + unified_diff(old[0], new[0], path)


def _name(path: bytes) -> bytes:
    escaped = re.sub(rb'[\x00-\x1f"\\\x7f-\xff]', lambda found: b"\\%03o" % found[0][0], path)
    # A tab ends a name that has spaces.
    return path + b"\t" * (b" " in path) if escaped == path else b'"%b"' % escaped
