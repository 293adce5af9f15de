"""A person's working folder: laying it out, and taking their work in."""

import os
from pathlib import Path

from burden.capture.git.patches import apply_patch, ignored_paths
from burden.capture.snapshots import TOOL_CACHES, Snapshot
from burden.capture.trial import Blob
from burden.cohort.study.model import Study
from burden.core.errors import InputError
from burden.core.files import read_bytes
from burden.core.folders import is_within, staged_folder
from burden.core.tree import scan

BRIEF_FILE = "BURDEN-BRIEF.md"
_EDITOR_FILES = {".idea", ".vscode", ".DS_Store", "Thumbs.db", "desktop.ini"}
_JUNK = TOOL_CACHES | _EDITOR_FILES | {".hg", ".tox", ".nox", ".venv", "node_modules", ".coverage"}
_JUNK_ENDINGS = (".pyc", ".egg-info", ".swp", ".orig", ".rej", "~")


def brief_with_constraints(brief: str, study: Study) -> bytes:
    constraints = study.constraints.strip()
    return (f"{brief.rstrip()}\n\n## Constraints\n\n{constraints}\n" if constraints else brief).encode()


def expect_fresh_folder(path: Path, study: Path, flag: str) -> None:
    if is_within(path, study):
        message = f"This is inside the study's folder, beside what must stay hidden. Give {flag} another."
        raise InputError("USAGE", message, path)
    if os.path.lexists(path) and (path.is_symlink() or not path.is_dir() or any(path.iterdir())):
        raise InputError("FILE-EXISTS", f"Something is here already. Give {flag} a new folder.", path)
    if path.resolve() == Path.cwd():
        raise InputError("USAGE", f"This is the current folder. Give {flag} a new one.", path)


def lay_out(workspace: Path, base: Snapshot, brief: bytes) -> None:
    tree = base.under(Snapshot({BRIEF_FILE: Blob(brief, False)}))
    with staged_folder(workspace) as staged:
        for name in tree.folders:
            (staged / name).mkdir()
        for name, blob in tree.files.items():
            (staged / name).write_bytes(blob.data)
            (staged / name).chmod(0o755 if blob.executable else 0o644)
        for name, target in tree.links.items():
            (staged / name).symlink_to(target)


def from_folder(workspace: Path, base: Snapshot) -> Snapshot:
    if not workspace.is_dir():
        message = "The working folder is not here. Say where it is with --work, or give --patch."
        raise InputError("FILE-MISSING", message, workspace)
    known, junk = {*base.paths, *base.folders}, set()
    for parent, folders, names in os.walk(workspace):
        for path in (Path(parent, name) for name in [*folders, *names]):
            name = path.relative_to(workspace).as_posix()
            is_environment = any(os.path.exists(path / mark) for mark in ("pyvenv.cfg", "conda-meta"))
            if name not in known and (is_environment or _is_junk(name)):
                junk.add(name)
                if path.name in folders:
                    folders.remove(path.name)
    found = scan(workspace, skip=frozenset(junk))
    ignored = ignored_paths(workspace, [name for name in [*found.files, *found.links] if name not in known])
    files = {
        name: Blob(found.read(name), file.executable)
        for name, file in found.files.items()
        if name not in ignored
    }
    links = {name: os.readlink(workspace / name) for name in found.links if name not in ignored}
    return _with_the_bases_brief(Snapshot(files, links), base).checked(workspace)


def from_patch(path: Path, base: Snapshot) -> Snapshot:
    entries = apply_patch(base.entries, read_bytes(path), path)
    tree = Snapshot(
        {name: entry for name, entry in entries.items() if isinstance(entry, Blob)},
        {name: entry for name, entry in entries.items() if isinstance(entry, str)},
    )
    known = base.paths
    tree = tree.only(lambda name: name in known or not _is_junk(name))
    return _with_the_bases_brief(tree, base).checked(path)


def _is_junk(name: str) -> bool:
    return any(part in _JUNK or part.endswith(_JUNK_ENDINGS) for part in name.split("/"))


def _with_the_bases_brief(tree: Snapshot, base: Snapshot) -> Snapshot:
    """The brief that was laid out is no part of the work."""
    return tree.under(base.only(lambda name: name == BRIEF_FILE), [BRIEF_FILE])
