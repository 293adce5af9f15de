"""What a run changed in its workspace."""

import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from burden.capture.sandbox.model import Change
from burden.core.tree import scan


class Entry(NamedTuple):
    digest: str = ""
    executable: bool = False
    link: str = ""
    is_folder: bool = False


Snapshot = dict[str, Entry]


def snapshot(workspace: Path, enters: Callable[[str], bool] | None = None) -> Snapshot:
    tree = scan(workspace, skip=frozenset(), enters=enters)
    entries = {path: Entry(digest, tree.files[path].executable) for path, digest in tree.digests().items()}
    entries.update({path: Entry(link=os.readlink(workspace / path)) for path in tree.links})
    entries.update({path: Entry() for path in tree.special})
    return entries | {path: Entry(is_folder=True) for path in tree.folders}


def compare(before: Snapshot, after: Snapshot) -> list[Change]:
    """Folders are not listed."""
    old, new = ({path: it for path, it in side.items() if not it.is_folder} for side in (before, after))
    return [
        Change(path, "created" if path not in old else "deleted" if path not in new else "modified")
        for path in sorted(old.keys() | new.keys())
        if old.get(path) != new.get(path)
    ]


def as_text(path: str) -> str:
    """A name that is not UTF-8 could not be stored."""
    return os.fsencode(path).decode(errors="backslashreplace")


def make_readable(workspace: Path) -> None:
    """A script could otherwise hide a file from us with chmod."""
    _grant(str(workspace))
    for folder, folders, files in os.walk(workspace):
        for name in (*folders, *files):
            _grant(os.path.join(folder, name))


def _grant(path: str) -> None:
    mode = os.lstat(path).st_mode
    needed = stat.S_IRWXU if stat.S_ISDIR(mode) else stat.S_IRUSR
    if mode & needed != needed and not stat.S_ISLNK(mode):
        os.chmod(path, stat.S_IMODE(mode) | needed)
