"""Between a folder on disk and the files that a trial or a record holds."""

import os
import posixpath
import stat
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from burden.capture.sandbox.model import WORKSPACE, Change
from burden.capture.sandbox.workspace import as_text
from burden.capture.trial import Blob, Record, Stat, Trial
from burden.core import limits
from burden.core.files import read_bytes
from burden.core.globs import covers
from burden.core.tree import Tree, scan

_MOST_LINKS = 40
_LARGE_BYTES = 8 * limits.MIB
_PACKAGES = ("node_modules", "site-packages")


class Workspace(NamedTuple):
    """Each is the field of a `Trial` with its name."""

    files: dict[str, Blob] = {}
    links: dict[str, str] = {}
    stats: dict[str, Stat] = {}

    @classmethod
    def left_by(cls, trial: Trial, record: Record) -> "Workspace":
        """The trial must have had `keeps_workspace`."""
        files, links = trial.files | record.files, trial.links | record.links
        return cls(
            {path: files[path] for path, one in record.stats.items() if stat.S_ISREG(one.mode)},
            {path: links[path] for path, one in record.stats.items() if stat.S_ISLNK(one.mode)},
            record.stats,
        )

    @property
    def paths(self) -> list[str]:
        return sorted({*self.files, *self.links, *self.stats})

    def without(self, paths: Iterable[str]) -> "Workspace":
        """And without all that is under them."""
        gone = tuple(f"{path}/" for path in paths)
        kept: Any = (
            {path: it for path, it in part.items() if not f"{path}/".startswith(gone)} for part in self
        )
        return Workspace(*kept)

    def overlaid(self, other: "Workspace") -> "Workspace":
        """Folders merge. Anything else gives way."""
        kept = self.without([*other.files, *other.links, *other.stats.keys() & {*self.files, *self.links}])
        return Workspace(kept.files | other.files, kept.links | other.links, kept.stats | other.stats)

    def resolve(self, path: str) -> str | None:
        """With its links followed. None if they lead out of the workspace, or round in a circle."""
        for _ in range(_MOST_LINKS):
            steps = path.split("/")
            ends = range(1, len(steps) + 1)
            if (
                link := next((one for end in ends if (one := "/".join(steps[:end])) in self.links), None)
            ) is None:
                return path
            target = posixpath.join(WORKSPACE, posixpath.dirname(link), self.links[link]) + path[len(link) :]
            if (path := posixpath.relpath(target, WORKSPACE)).split("/")[0] == "..":
                break
        return None


def recorded_folders(workspace: Path, trial: Trial) -> Callable[[str], bool] | None:
    """All but those that installers and compilers fill, which are too large to read at each request."""
    if not trial.furnished:
        return None
    given = {*trial.folders}
    # A `**` leads one level down, and no further.
    wanted = ["".join(glob.partition("**")[:2]).split("/") for glob in map(posixpath.normpath, trial.wanted)]

    def is_filled(folder: str) -> bool:
        """A virtual environment may be tagged as a cache, but its programs are worth listing."""
        has_tag, is_venv = (
            os.path.lexists(workspace / folder / one) for one in ("CACHEDIR.TAG", "pyvenv.cfg")
        )
        return folder not in given and (posixpath.basename(folder) in _PACKAGES or (has_tag and not is_venv))

    def enters(folder: str) -> bool:
        steps = folder.split("/")
        if not any(is_filled("/".join(steps[:end])) for end in range(1, len(steps) + 1)):
            return True
        return any(len(steps) < len(glob) and covers(glob, steps, leads_to=True) for glob in wanted)

    return enters


def too_large(workspace: Path, trial: Trial, paths: Iterable[str]) -> set[str]:
    """Programs that were installed or built, which no check asks for and no record should carry."""
    wanted = [posixpath.normpath(glob).split("/") for glob in trial.wanted]
    return {
        path
        for path in (paths if trial.furnished else ())
        if os.path.lexists(workspace / path) and os.lstat(workspace / path).st_size > _LARGE_BYTES
        if not any(covers(glob, path.split("/")) for glob in wanted)
    }


def stats_of(workspace: Path, trial: Trial, installed: Iterable[str] = ()) -> dict[str, Stat]:
    """`installed` are the skills' folders, which would tell a grader the arm."""
    if not trial.keeps_workspace:
        return {}
    hidden = frozenset(installed)
    tree = scan(workspace, skip=hidden, enters=recorded_folders(workspace, trial))
    paths = {*tree.files, *tree.folders, *tree.links, *tree.special}
    above = {str(parent) for folder in hidden for parent in PurePosixPath(folder).parents}
    for folder in sorted(above - trial.stats.keys(), reverse=True):
        if not any(path.startswith(folder + "/") for path in paths):
            paths.discard(folder)
    found = {as_text(path): os.lstat(workspace / path) for path in sorted(paths)}
    return {path: Stat(info.st_mode, info.st_mtime_ns) for path, info in found.items()}


def plain_files(workspace: Path, paths: Iterable[str]) -> dict[str, Blob]:
    files: dict[str, Blob] = {}
    size = 0
    for name in paths:
        path = workspace / name
        # A link that the agent made could lead to any file of the user's.
        if os.path.realpath(path) == str(path) and path.is_file():
            size += path.stat().st_size
            limits.check_bundle_size(len(files), size, name)
            files[as_text(name)] = Blob(read_bytes(path), os.access(path, os.X_OK))
    return files


def changed_links(workspace: Path, changes: Iterable[Change]) -> dict[str, str]:
    paths = (change.path for change in changes if change.kind != "deleted")
    return {
        as_text(path): as_text(os.readlink(workspace / path))
        for path in paths
        if (workspace / path).is_symlink()
    }


def read_files(tree: Tree) -> dict[str, Blob]:
    return {path: Blob(tree.read(path), file.executable) for path, file in tree.files.items()}


def write_files(folder: Path, files: Mapping[str, Blob]) -> None:
    for path, blob in files.items():
        target = folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(blob.data)
        target.chmod(0o755 if blob.executable else 0o644)


def lay_workspace(folder: Path, trial: Trial) -> None:
    for path in ("", *trial.folders, *(path for path, one in trial.stats.items() if stat.S_ISDIR(one.mode))):
        (folder / path).mkdir(parents=True, exist_ok=True)
    write_files(folder, trial.files)
    for path in trial.links:  # Every folder first, so that none is made through a link.
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
    for path, target in trial.links.items():
        (folder / path).symlink_to(target)
    for path, one in sorted(trial.stats.items(), reverse=True):  # A folder after what is in it.
        if stat.S_ISFIFO(one.mode) or stat.S_ISSOCK(one.mode):
            os.mknod(folder / path, one.mode)
        if not stat.S_ISLNK(one.mode):
            os.chmod(folder / path, stat.S_IMODE(one.mode) & 0o777)
        if one.modified is not None:
            os.utime(folder / path, ns=(one.modified, one.modified), follow_symlinks=False)
