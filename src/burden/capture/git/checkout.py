"""A folder as it was at a revision, laid out beside the rest of its repository."""

from pathlib import Path
from tempfile import TemporaryDirectory

from burden.capture.git.command import git_output, git_records
from burden.capture.git.commits import read_commit
from burden.capture.git.work_tree import repository_of
from burden.core.errors import InputError


def folder_at(folder: Path, revision: str, scratch: Path) -> Path:
    """Git writes the files, so line endings and filters are as in the work tree, which is left alone."""
    if (root := repository_of(folder)) is None:
        raise InputError("USAGE", f"This is in no Git repository, so it has no `{revision}`.", folder)
    commit, place = read_commit(root, revision).id, folder.resolve().relative_to(root)
    entries = git_records(root, "--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--", str(place))
    if not entries:
        message = f"This folder is not in `{revision}`. If it has moved, give a checkout of the old one."
        raise InputError("FILE-MISSING", message, folder)
    if any(entry.startswith(b"160000") for entry in entries):
        message = f"At `{revision}` this holds a submodule. Check that version out, and give its folder."
        raise InputError("FILE-UNUSABLE", message, folder)
    target = scratch / root.name
    with TemporaryDirectory() as temporary:
        index = str(Path(temporary, "index"))
        git_output(root, "read-tree", commit, index=index)
        git_output(root, "checkout-index", "--all", f"--prefix={target}/", index=index)
    # A suite may name paths beside its skill only within a repository, and only those that are tracked.
    git_output(target, "init", "--quiet", "--template=")
    git_output(target, "add", "--all", "--force", "--intent-to-add")
    return target / place
