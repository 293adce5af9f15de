"""A `.git` folder that holds one commit's past and nothing else."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from burden.capture.git.command import git_output
from burden.capture.trial import Blob
from burden.capture.trial_files import read_files
from burden.core.files import read_bytes
from burden.core.tree import scan


def history_of(repo: Path, commit: str, left_out: Iterable[str]) -> dict[str, Blob]:
    """No later commit, remote, hook or setting. `left_out` are files that must not show as deleted."""
    hashes = "sha1" if len(commit) == 40 else "sha256"
    with TemporaryDirectory(prefix="burden-history-") as folder:
        copy, store = Path(folder), Path(folder, ".git")
        git_output(
            copy, "init", "--quiet", "--template=", "--initial-branch=main", f"--object-format={hashes}"
        )
        # One thread gives the same bytes each time, so a run on record is found again.
        pack = ("pack-objects", "--quiet", "--revs", "--include-tag", "--threads=1", "--max-pack-size=60m")
        git_output(repo, *pack, str(store / "objects/pack/pack"), feed=f"{commit}\n".encode())
        tags = ("for-each-ref", f"--merged={commit}", "--format=%(objectname) %(refname)", "refs/tags")
        (store / "packed-refs").write_bytes(git_output(repo, *tags))
        (store / "refs/heads/main").write_text(f"{commit}\n")
        shallow = repo / git_output(repo, "rev-parse", "--git-path", "shallow").decode().strip()
        if shallow.is_file():
            (store / "shallow").write_bytes(read_bytes(shallow))
        git_output(copy, "read-tree", commit)
        names = "".join(f"{path}\0" for path in left_out).encode()
        git_output(copy, "update-index", "--skip-worktree", "-z", "--stdin", feed=names)
        return read_files(scan(copy, skip=frozenset()))
