"""Reads a skill for the structure judge, which opens no file itself."""

import codecs
import io
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import chain

from burden.core import limits
from burden.core.findings import Finding, Rule
from burden.core.tree import Tree
from burden.skill.layout import SKILL_FILE, is_visible_to_agents
from burden.skill.structure.file_types import opaque_file
from burden.skill.structure.frontmatter import SkillFile
from burden.skill.structure.hidden_text import TEXT_HIDDEN, hidden_text_in
from burden.skill.structure.hosts import OPENING_BYTES, read_host_view
from burden.skill.structure.judge import SkillContents
from burden.skill.structure.references.bundle import PathIndex, read_text_of
from burden.skill.structure.references.unreferenced import FILE_UNREFERENCED, unreached_files
from burden.skill.structure.secrets import SECRET_FOUND, secrets_in

PIECE_BYTES = limits.MIB
_CONTEXT_BYTES = 4096
"""More than a rule needs to see on either side of a hit."""
MOST_PER_FILE = 20


def read_contents(
    paths: PathIndex,
    file: SkillFile,
    folder_name: str,
    declared_extensions: Collection[str],
    contract_headings: Mapping[str, str],
    levels: Mapping[str, str],
) -> SkillContents:
    """The tree must have passed the preflight. What only a rule that is off would need is not read."""
    tree = paths.tree
    scanned: list[Finding] = []
    kept, openings = {}, {}
    for path, entry in tree.files.items():
        data = tree.read(path) if entry.size < PIECE_BYTES else None
        scanned += scan_file(tree, path, data)
        openings[path] = data[:OPENING_BYTES] if data else b""
        if path.endswith(".md"):
            kept[path] = data
    read_text = cache(lambda path: read_text_of(tree, path, kept.pop(path, None)))
    follows_references = levels[FILE_UNREFERENCED.code] != "off" and file.body is not None
    unreached = unreached_files(tree, paths.plugin, read_text) if follows_references else []
    markdown = markdown_texts(tree, read_text)
    return SkillContents(
        tree,
        paths,
        folder_name,
        file,
        markdown,
        scanned,
        unreached,
        declared_extensions,
        contract_headings,
        read_host_view(tree, file, markdown, openings),
    )


def markdown_texts(tree: Tree, read_text: Callable[[str], str | None]) -> dict[str, str]:
    paths = [p for p in tree.files if p.lower().endswith((".md", ".markdown")) and is_visible_to_agents(p)]
    return {path: text for path in (SKILL_FILE, *paths) if (text := read_text(path))}


def scan_file(tree: Tree, path: str, data: bytes | None = None) -> Iterator[Finding]:
    """One pass over its bytes, in pieces, so that memory does not grow with the file."""
    with tree.open(path) if data is None else io.BytesIO(data) as stream:
        start = stream.read(_CONTEXT_BYTES)
        yield from opaque_file(path, start)
        pieces: Iterable[bytes] = chain([start], iter(partial(stream.read, PIECE_BYTES), b""))
        # Windows PowerShell writes UTF-16, and a key in it is still a key.
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            pieces = (text.encode() for text in codecs.iterdecode(pieces, "utf-16", "replace"))
        found: dict[Rule, dict[int, str]] = {SECRET_FOUND: {}, TEXT_HIDDEN: {}}
        for window, own, first_line in _windows(pieces):
            _note(found[SECRET_FOUND], secrets_in(window), window, own, first_line)
            _note(found[TEXT_HIDDEN], hidden_text_in(path, window), window, own, first_line)
    for rule, messages in found.items():
        yield from (rule.finding(message, path, line) for line, message in sorted(messages.items()))


def _windows(pieces: Iterable[bytes]) -> Iterator[tuple[bytes, range, int]]:
    """Overlapping windows, each with the offsets that it answers for and the line that it starts on."""
    window, start, line = b"", 0, 1
    for piece in pieces:
        if len(window) >= PIECE_BYTES:
            yield window, range(start, len(window) - _CONTEXT_BYTES), line
            line += window.count(b"\n", 0, -2 * _CONTEXT_BYTES)
            window, start = window[-2 * _CONTEXT_BYTES :], _CONTEXT_BYTES
        window += piece
    yield window, range(start, len(window)), line


def _note(
    messages: dict[int, str], hits: Iterable[tuple[int, str]], window: bytes, own: range, line: int
) -> None:
    counted_to = 0
    for offset, message in sorted(hits):
        if offset in own and len(messages) < MOST_PER_FILE:
            line += window.count(b"\n", counted_to, offset)
            counted_to = offset
            messages.setdefault(line, message)
