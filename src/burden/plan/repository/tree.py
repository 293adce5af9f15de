"""What the judge may ask about a repository."""

import posixpath
from collections.abc import Callable, Collection
from typing import NamedTuple


class Tree(NamedTuple):
    """Paths are from the root."""

    files: Collection[str]
    exists: Callable[[str], bool]
    is_ignored: Callable[[str], bool]
    """Git ignores it, so a build or an install makes it."""
    read: Callable[[str], str]
    """Empty if it cannot be read."""
    has_program: Callable[[str], bool]
    """It is installed, or the repository's own files name it."""


def ending_in(path: str, files: Collection[str]) -> str | None:
    """Where the file or folder is, if the path starts below the root, as it often does in a monorepo."""
    tail = f"/{path}/"
    found = (name[: name.index(tail) + len(tail) - 1] for name in map("{}/".format, files) if tail in name)
    return min(found, key=lambda name: (len(name), name), default=None)


def named(names: Collection[str], files: Collection[str]) -> list[str]:
    return sorted(path for path in files if posixpath.basename(path) in names)
