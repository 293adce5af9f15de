"""Starts Git so that it runs none of a repository's hooks, and no setting hides a change."""

import os
import subprocess
from pathlib import Path

from burden.core.errors import InputError

_NO_USER_IGNORES = f"core.excludesFile={os.devnull}"
# Settings that would run a program or hide a change. The rest stay: `safe.directory` is the user's to
# grant, and line endings and filters say what a file's content is.
_SETTINGS = (
    "core.fsmonitor=",
    f"core.hooksPath={os.devnull}",
    _NO_USER_IGNORES,
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.checkStat=default",
    "core.trustctime=true",
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "protocol.allow=never",
)
# Git gives its hooks variables such as GIT_DIR, which would point us at another repository.
_KEPT_VARIABLES = ("GIT_CONFIG_", "GIT_CEILING_DIRECTORIES", "GIT_EXEC_PATH")


def git_output(repo: Path, *words: str, index: str = "", feed: bytes = b"") -> bytes:
    done = run_git(repo, *words, index=index, feed=feed)
    if done.returncode:
        raise InputError("FILE-UNUSABLE", f"Git cannot read this repository: {complaint(done)}", repo)
    return done.stdout


def git_records(repo: Path, *words: str, index: str = "", feed: bytes = b"") -> list[bytes]:
    return git_output(repo, *words, index=index, feed=feed).split(b"\0")[:-1]


def run_git(
    repo: Path, *words: str, index: str = "", feed: bytes = b"", user_ignores: bool = False
) -> subprocess.CompletedProcess[bytes]:
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES)
    }
    if index:
        variables["GIT_INDEX_FILE"] = index
    command = ["git", "--no-optional-locks", "--no-replace-objects", "-C", str(repo)]
    settings = [one for one in _SETTINGS if not (user_ignores and one == _NO_USER_IGNORES)]
    command += [word for setting in settings for word in ("-c", setting)]
    try:
        return subprocess.run([*command, *words], input=feed, capture_output=True, env=variables, check=False)
    except FileNotFoundError:
        raise InputError("USAGE", "This command needs Git. Install it, and put `git` on the PATH.") from None


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    return " ".join(done.stderr.decode(errors="replace").split()).removeprefix("fatal: ")


def unusable_repository(done: subprocess.CompletedProcess[bytes], repo: Path) -> InputError:
    message = f"This is not a usable Git repository. Give one with --repo. Git says: {complaint(done)}"
    return InputError("USAGE", message, repo)
