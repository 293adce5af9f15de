"""Edits to the frontmatter of a SKILL.md. Each gives back what it was given, unless it is sure."""

import re
from contextlib import suppress

from burden.core.errors import InputError
from burden.skill.layout import SKILL_FILE
from burden.skill.patch import with_field
from burden.skill.structure.frontmatter import parse_skill_file

_FIELD = re.compile(rb"( *)([\w-]+):[ \t]+(?=[^\s\"'|>#&!])")
_PROSE = (b"description", b"when_to_use", b"argument-hint")
"""Fields where a bracket at the start is text. Elsewhere it may be a list that was left open."""
_BEFORE_A_COMMENT = {b"description": rb"\.", b"when_to_use": rb"\.", b"argument-hint": rb"[\]>]"}
"""In prose, a `#` starts a comment only where the text has come to an end."""
_MOST_FIELDS = 20


def made_readable(data: bytes) -> bytes:
    """Quotes each value that YAML stumbles on, if the frontmatter can then be read."""
    result = data
    for _ in range(_MOST_FIELDS):
        file = parse_skill_file(result)
        if not file.fault:
            return result
        if file.body is None or (quoted := _quoted(result, file.fault.line or 1)) == result:
            break
        result = quoted
    return data


def with_quotes(data: bytes, line: int) -> bytes:
    """Around the value on that line, but not a comment that was meant."""
    result = _quoted(data, line)
    return data if parse_skill_file(result).fault else result


def with_quoted_numbers(data: bytes) -> bytes:
    """In `metadata`. A boolean is left, as some installers read it as one."""
    file = parse_skill_file(data)
    first = file.lines.get("metadata", file.body_line)
    end = min((line for line in file.lines.values() if line > first), default=file.body_line)
    lines, metadata = data.splitlines(keepends=True), file.fields.get("metadata")
    indent = next(
        (found[0] for line in lines[first : end - 1] if (found := re.match(rb" +(?=\w)", line))), b""
    )
    for at in range(first, end - 1) if isinstance(metadata, dict) else ():
        found = re.match(indent + rb"([\w-]+):[ \t]+([-+.\d][\w.+-]*)(?=\s+#|\s*\Z)", lines[at])
        if found and metadata and type(metadata.get(found[1].decode())) in (int, float):
            lines[at] = b'%b"%b"%b' % (lines[at][: found.start(2)], found[2], lines[at][found.end(2) :])
    return b"".join(lines)


def with_name(data: bytes, name: str) -> bytes:
    if "name" in parse_skill_file(data).fields:
        with suppress(InputError):
            return with_field(data, "name", name, SKILL_FILE)
        return data
    opening, *rest = data.splitlines(keepends=True)
    end = opening[len(opening.rstrip(b"\r\n")) :]
    added = b"".join([opening, b"name: x", end, *rest])
    return data if parse_skill_file(added).fault else with_name(added, name)


def _quoted(data: bytes, number: int) -> bytes:
    """A plain value that runs over several lines folds the same way within quotes."""
    lines = data.splitlines(keepends=True)
    closing = parse_skill_file(data).body_line - 2
    above = range(min(number, closing) - 1, 0, -1)
    for first, field in ((at, found) for at in above if (found := _FIELD.match(lines[at]))):
        last = first
        for at in range(first + 1, closing):
            if lines[at].strip() and not lines[at].startswith(field[1] + b" "):
                break
            last = at if lines[at].strip()[:1] not in (b"", b"#") else last
        if last < number - 1 or (field[1] and _is_continuation(lines, first)):
            continue
        written = b"".join(lines[first : last + 1])
        value = written[field.end() :].rstrip()
        ending = _BEFORE_A_COMMENT.get(field[2])
        if comment := re.search(rb"(%b)[ \t]+#[ \t].*\Z" % ending if ending else rb"(\S)[ \t]+#.*\Z", value):
            value = value[: comment.end(1)]
        # An indented `license: MIT` may be a field that has slipped.
        if re.search(rb"[\r\n] +[a-z][\w-]*:\s", value) or (value[:1] in b"[{" and field[2] not in _PROSE):
            break
        quoted = b"'%b'" % value.replace(b"'", b"''") if re.search(rb'["\\]', value) else b'"%b"' % value
        lines[first : last + 1] = [written[: field.end()], quoted, written[field.end() + len(value) :]]
        break
    return b"".join(lines)


def _is_continuation(lines: list[bytes], at: int) -> bool:
    """Whether an indented line belongs to a value that began on its top-level key's own line."""
    top = next((line for line in reversed(lines[:at]) if line[:1].strip()), b"")
    return re.match(rb"[\w-]+:[ \t]+[^\s#]", top) is not None
