"""A commit's message and files, exactly as Git stores them.

`git archive` would drop what is marked `export-ignore`, and write commit ids into what is marked
`export-subst`. So the objects are read as they are.
"""

from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple

from burden.capture.git.command import complaint, git_output, git_records, run_git, unusable_repository
from burden.capture.trial import Blob
from burden.core import limits
from burden.core.errors import InputError


class Commit(NamedTuple):
    id: str
    parents: list[str]
    email: str
    message: str
    dated: date | None


class Change(NamedTuple):
    commit: str
    dated: date | None
    paths: list[str]


class Contents(NamedTuple):
    files: dict[str, Blob]
    links: dict[str, str]
    submodules: dict[str, str]


def read_commit(repo: Path, name: str) -> Commit:
    """The repository may be bare."""
    if (found := run_git(repo, "rev-parse", "--git-dir")).returncode:
        raise unusable_repository(found, repo)
    found = run_git(repo, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    commit = found.stdout.decode().strip()
    if found.returncode or not commit.isalnum():
        message = f"`{name}` is not one commit of this repository. Give each commit's id, branch or tag."
        raise InputError("USAGE", message, repo)
    show = (
        "log",
        "-1",
        "-z",
        "--no-show-signature",
        "--encoding=UTF-8",
        "--format=%P%x00%aE%x00%at %ct%x00%B",
    )
    records = git_records(repo, *show, commit, "--")
    parents, email, times, message = (one.decode(errors="replace") for one in records)
    return Commit(commit, parents.split(), email, message, _earliest(times))


def read_changes(repo: Path, tip: str) -> list[Change]:
    """Each commit that leads to `tip` and has one parent, newest first. No file's content is read."""
    commits = git_output(repo, "rev-list", "--date-order", "--min-parents=1", "--max-parents=1", tip, "--")
    show = ("diff-tree", "--stdin", "-r", "-z", "--raw", "--no-renames", "--format=%H %at %ct")
    records = (one.decode(errors="replace").strip("\n") for one in git_records(repo, *show, feed=commits))
    changes: list[Change] = []
    for record in records:
        if record.startswith(":"):
            changes[-1].paths.append(next(records))
        else:
            commit, _, times = record.partition(" ")
            changes.append(Change(commit, _earliest(times), []))
    return changes


def _earliest(times: str) -> date | None:
    """A rebase makes a commit's own date later than its writing. Git lets either be nonsense."""
    try:
        return datetime.fromtimestamp(min(map(int, times.split())), UTC).date()
    except (ValueError, OverflowError, OSError):
        return None


def read_contents(repo: Path, commit: str) -> Contents:
    contents = Contents({}, {}, {})
    blobs = []
    for record in git_records(repo, "ls-tree", "-r", "-z", "-l", "--full-tree", commit):
        facts, _, name = record.partition(b"\t")
        mode, kind, object_id, size = facts.decode().split()
        if kind == "commit":
            contents.submodules[_text(name, repo)] = object_id
        elif not size.isdigit():
            raise InputError("FILE-UNUSABLE", "This clone lacks some files. Clone it with no filter.", repo)
        else:
            blobs.append((_text(name, repo), mode, object_id, int(size)))
    limits.check_bundle_size(len(blobs), sum(blob[3] for blob in blobs), repo)
    done = run_git(repo, "cat-file", "--batch", feed="".join(f"{blob[2]}\n" for blob in blobs).encode())
    at = 0
    for path, mode, object_id, length in blobs:
        header = f"{object_id} blob {length}\n".encode()
        if done.returncode or not done.stdout.startswith(header, at):
            raise InputError("FILE-UNUSABLE", f"Git cannot read {path}: {complaint(done)}", repo)
        at += len(header) + length + 1
        data = done.stdout[at - length - 1 : at - 1]
        if mode == "120000":
            contents.links[path] = _text(data, repo)
        else:
            contents.files[path] = Blob(data, mode == "100755")
    return contents


def _text(name: bytes, repo: Path) -> str:
    try:
        return name.decode()
    except UnicodeDecodeError:
        message = f"The path {name!r} is not UTF-8. Pick a commit without it."
        raise InputError("ENCODING-INVALID", message, repo) from None
