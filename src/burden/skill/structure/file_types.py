"""Files that a reviewer cannot read, or that ship by accident."""

import posixpath
from collections.abc import Iterator

from burden.core.findings import Finding, Rule
from burden.core.tree import Tree

FILE_TYPE = Rule(
    "FILE-TYPE",
    "A reviewer cannot read a compiled program or an archive, and litter ships by accident.",
    "Remove it from the skill.",
    under_spec="warning",
)

LITTER_FOLDERS = frozenset(
    {"__pycache__", "node_modules", ".venv", ".git", "__MACOSX", ".ipynb_checkpoints"}
    | {".pytest_cache", ".mypy_cache", ".ruff_cache"}
)
_LITTER_FILES = {".DS_Store", "Thumbs.db", "desktop.ini", ".env", ".env.local", ".env.production"}

_PROGRAM_STARTS = (
    *(b"\x7fELF", b"\0asm", b"\xca\xfe\xba\xbe"),
    *(b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xfe\xed\xfa\xcf", b"\xfe\xed\xfa\xce"),
)
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
_ARCHIVE_STARTS = (
    *(*_ZIP_STARTS, b"\x1f\x8b\x08", b"\xfd7zXZ\0", b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07"),
    *(b"\x28\xb5\x2f\xfd", b"!<arch>\n"),
)
_ZIPPED_DOCUMENTS = (
    *(".docx", ".dotx", ".docm", ".xlsx", ".xltx", ".xlsm", ".xlsb", ".pptx", ".potx", ".ppsx", ".pptm"),
    *(".thmx", ".vsdx", ".odt", ".ott", ".ods", ".ots", ".odp", ".otp", ".odg", ".epub", ".pages"),
    *(".numbers", ".key", ".sketch", ".xmind", ".kmz", ".3mf", ".usdz", ".npz"),
)


def litter(tree: Tree) -> Iterator[Finding]:
    for path in tree.folders:
        if posixpath.basename(path) in LITTER_FOLDERS and not _in_litter(path):
            yield FILE_TYPE.finding("This folder is litter that a tool left behind.", path)
    for path in tree.files:
        if posixpath.basename(path) in _LITTER_FILES and not _in_litter(path):
            yield FILE_TYPE.finding("This file belongs to one machine, not to the skill.", path)


def opaque_file(path: str, start: bytes) -> Iterator[Finding]:
    """Known by its first bytes, since a name proves nothing."""
    if _is_program(path, start) and not _in_litter(path):
        yield FILE_TYPE.finding("This is a compiled program.", path, fix="Ship its source instead.")
    elif _is_archive(path, start) and not _in_litter(path):
        yield FILE_TYPE.finding("This is an archive.", path, fix="Ship its contents unpacked.")


def _in_litter(path: str) -> bool:
    """A litter folder is reported once, not file by file."""
    return not LITTER_FOLDERS.isdisjoint(path.split("/")[:-1])


def _is_program(path: str, start: bytes) -> bool:
    if start.startswith(b"MZ"):
        return start.startswith(b"PE\0\0", int.from_bytes(start[60:64], "little"))
    return start.startswith(_PROGRAM_STARTS) or path.endswith((".pyc", ".pyo"))


def _is_archive(path: str, start: bytes) -> bool:
    if start.startswith(_ZIP_STARTS) and path.lower().endswith(_ZIPPED_DOCUMENTS):
        return False
    is_tar = start.startswith((b"ustar\0", b"ustar  \0"), 257)
    is_bzip2 = start.startswith(b"BZh") and start.startswith(b"1AY&SY", 4)
    return is_tar or is_bzip2 or start.startswith(_ARCHIVE_STARTS)
