"""Asks Git what `--changed-since` means for the paths given."""

from collections.abc import Sequence
from pathlib import Path

from burden.capture.git.work_tree import changed_files, fork_point, ignored, repository_of
from burden.core.errors import InputError
from burden.skill.changes import Changes


def changes_since(ref: str, paths: Sequence[Path]) -> Changes:
    roots: list[Path] = []
    for path in paths:
        real = path.resolve(strict=True)
        if any(map(real.is_relative_to, roots)):
            continue
        if (root := repository_of(real if real.is_dir() else real.parent)) is None:
            message = "--changed-since needs Git, and a repository here that `git status` accepts."
            raise InputError("USAGE", message, path)
        roots.append(root)
    changed = frozenset(root / name for root in roots for name in changed_files(root, fork_point(root, ref)))
    return Changes(ref, roots, changed, frozenset(root / name for root in roots for name in ignored(root)))
