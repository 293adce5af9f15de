"""A baseline: the findings that a repository had when it took up `check`, so that only new ones fail."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from burden.core.documents import json_bytes, read_document
from burden.core.errors import InputError
from burden.core.files import read_bytes, write_bytes
from burden.core.findings import Finding, Rule, Severity
from burden.core.typed import Positive, StrictModel, Text, convert_versioned
from burden.skill.structure.frontmatter import FRONTMATTER_INVALID, parse_skill_file
from burden.skill.structure.hidden_text import TEXT_HIDDEN
from burden.skill.structure.read import MOST_PER_FILE
from burden.skill.structure.secrets import SECRET_FOUND

BASELINE_STALE = Rule(
    "BASELINE-STALE",
    "A mended fault that stays in the baseline could come back unnoticed.",
    "Run the same command with --update-baseline, and commit the file.",
    "note",
)
_KNOWN_BY_THEIR_LINE = (SECRET_FOUND.code, TEXT_HIDDEN.code)
"""Their messages say only the kind, and another secret of the same kind is new."""
_FIRST_TAG = "`description` has the tag "


class Entry(StrictModel):
    path: Text
    code: Text
    severity: Severity
    fingerprint: Text
    count: Positive = 1


class BaselineFile(StrictModel):
    """Known findings, written by `burden skill check --update-baseline`. It holds no text of a skill."""

    baseline_version: Literal[1]
    findings: list[Entry]


class Key(NamedTuple):
    path: str
    code: str
    severity: Severity
    fingerprint: str


def read_baseline(path: Path, *, may_be_new: bool) -> Counter[Key]:
    known: Counter[Key] = Counter()
    if not os.path.lexists(path):
        if may_be_new:
            return known
        raise InputError("FILE-MISSING", "There is no such baseline. Write it with --update-baseline.", path)
    for one in convert_versioned(read_document(path), BaselineFile, "baselineVersion").findings:
        known[Key(one.path, one.code, one.severity, one.fingerprint)] += one.count
    return known


def write_baseline(path: Path, known: Counter[Key]) -> None:
    file = BaselineFile(1, [Entry(*key, count) for key, count in sorted(known.items())])
    write_bytes(path, json_bytes(msgspec.to_builtins(file)), force=True)


def keys_of(findings: Sequence[Finding], from_root: Callable[[str], str]) -> dict[Finding, Key]:
    """A finding whose file cannot be read again has none."""
    per_file = Counter((one.path, one.code) for one in findings)
    lines_of = lru_cache(maxsize=1)(_lines)
    keys = {}
    for one in findings:
        text = _without_figures(one.message)
        if one.code in (*_KNOWN_BY_THEIR_LINE, FRONTMATTER_INVALID.code) and one.path:
            try:
                lines = lines_of(one.path)
            except InputError:
                continue
            # The scan reports only so many, and a new one could lie past them.
            is_cut_short = per_file[one.path, one.code] >= MOST_PER_FILE
            if one.code == FRONTMATTER_INVALID.code:
                # No field was judged, so any edit among them may be a new fault.
                text += "\n".join(filter(None, lines)).partition("\n---")[0]
            else:
                text = "\n".join(lines) if is_cut_short or not one.line else _passage(lines, one.line)
        elif one.message.startswith(_FIRST_TAG) and one.path:
            try:
                text += "".join(_other_tags(one.path, one.message))
            except InputError:
                continue
        fingerprint = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
        keys[one] = Key(from_root(one.path or "."), one.code, one.severity, fingerprint)
    return keys


def _without_figures(message: str) -> str:
    """Lines and sizes change with any edit. A digit in a name or a quotation tells two faults apart."""
    figure = r"(`[^`]*`)|(?<![^\s(])\d+(?:,\d{3})*(?=[.,:;)]*(?:\s|$))"
    return re.sub(figure, lambda found: found[1] or "#", message)


def _other_tags(path: str, message: str) -> list[str]:
    """The message quotes only the first tag of a description, and cuts a long one."""
    description = str(parse_skill_file(read_bytes(path)).fields.get("description"))
    tags = re.findall(r"</?[A-Za-z][^<>]*>", description)
    return tags[1:] if tags and f"`{tags[0]}`" in message else tags


def _lines(path: str) -> list[str]:
    data = read_bytes(path)
    is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = data.decode("utf-16", "replace") if is_wide else data.decode("utf-8-sig", "surrogateescape")
    return [line.strip() for line in text.split("\n")]


def _passage(lines: Sequence[str], number: int) -> str:
    """Every private key starts with the same line, so it is known by all of them."""
    end = number
    if "PRIVATE KEY" in "".join(lines[number - 1 : number]):
        end = next((at + 1 for at in range(number - 1, len(lines)) if "-----END" in lines[at]), len(lines))
    return "\n".join(lines[number - 1 : end])
