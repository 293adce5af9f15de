"""A branch's history, read to find merges and reverts. Nothing here writes to the repository or fetches."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from burden.capture.git.command import git_output, run_git
from burden.capture.trial import Blob
from burden.capture.trial_files import write_files
from burden.core.errors import InputError
from burden.core.tree import is_normal_path

_LAST_SECOND = 253_402_300_799
_SUBMODULE = "160000"
_FETCHED = re.compile(r"^([0-9a-f]+)\t[^\t]*\tbranch '(.*)' of ", re.MULTILINE)


class Commit(NamedTuple):
    id: str
    parents: list[str]
    authored: datetime
    committed: datetime
    message: str


class Edit(NamedTuple):
    """What a commit did to one file. An empty blob id means that the file is not there."""

    old_path: str
    path: str
    old_blob: str
    blob: str


class Branch:
    def __init__(self, repo: Path, written: str | None) -> None:
        if not repo.is_dir():
            raise InputError("FILE-MISSING", "No such folder. Give the path of a Git repository.", repo)
        self.repo = repo
        self.is_shallow = self._say("rev-parse", "--is-shallow-repository") == "true"
        self.ref = self._find_ref(written)
        self.name = self.ref.split("/", 2)[2]
        self.tip = self._say("rev-parse", "--verify", f"{self.ref}^{{commit}}")
        self.commits = {commit.id: commit for commit in self._log()}
        self.line: list[Commit] = [self.commits[self.tip]]
        """The first parents, oldest first: each state that the branch itself has had."""
        while self.line[-1].parents:
            self.line.append(self.commits[self.line[-1].parents[0]])
        self.line.reverse()
        self.edits, self.blob = cache(self._edits), cache(self._blob)

    @cached_property
    def landings(self) -> dict[str, int]:
        """For every commit, the place in `line` at which the branch gained it."""
        landings: dict[str, int] = {}
        for place, commit in enumerate(self.line):
            pending = [commit.id]
            while pending:
                if (name := pending.pop()) not in landings:
                    landings[name] = place
                    pending += self.commits[name].parents
        return landings

    def find(self, written: str) -> Commit | None:
        """By its id, whole or abbreviated."""
        prefix = written.strip().lower()
        found = [commit for name, commit in self.commits.items() if name.startswith(prefix)]
        return found[0] if len(found) == 1 and len(prefix) >= 7 else None

    def file(self, commit: Commit, path: str) -> bytes | None:
        done = run_git(self.repo, "rev-parse", "--verify", "--quiet", f"{commit.id}:{path}")
        return None if done.returncode else self.blob(done.stdout.decode().strip())

    def states(self, since: datetime) -> Iterator[dict[str, str]]:
        """The blob id of each file as the branch stood then, and after that what each commit changed."""
        first = next((at for at, one in enumerate(self.line) if one.committed >= since), len(self.line))
        start = max(first - 1, 0)
        listed = self._say("ls-tree", "-r", "-z", "--full-tree", self.line[start].id).split("\0")[:-1]
        yield {path: about.split()[2] for about, path in (one.split("\t", 1) for one in listed)}
        for commit in self.line[start + 1 :]:
            yield {
                path: blob
                for edit in self.edits(commit.id)
                for path, blob in ((edit.old_path, ""), (edit.path, edit.blob))
            }

    def ignores(self, paths: Iterable[str], rules: Mapping[str, bytes]) -> set[str]:
        """Those that `git add` would leave out under these .gitignore files, whatever is checked out."""
        feed = b"".join(b"./" + os.fsencode(path) + b"\0" for path in paths)
        words = (f"--git-dir={self._say('rev-parse', '--absolute-git-dir')}", "--work-tree=.", "check-ignore")
        with TemporaryDirectory() as folder:
            write_files(Path(folder), {at: Blob(text) for at, text in rules.items() if is_normal_path(at)})
            found = run_git(Path(folder), *words, "--no-index", "-z", "--stdin", feed=feed, user_ignores=True)
        return {os.fsdecode(name).removeprefix("./") for name in found.stdout.split(b"\0")[:-1]}

    def why_behind(self, since: datetime) -> str | None:
        """None if there is no remote, or this branch holds what was fetched from it since then."""
        if not self._say("remote"):
            return None
        path = self.repo / self._say("rev-parse", "--git-path", "FETCH_HEAD")
        text = path.read_text(errors="replace") if path.is_file() else ""
        upstream = self._say("for-each-ref", "--format=%(upstream:remoteref)", self.ref)
        name = self.name.partition("/")[2] if self.ref.startswith("refs/remotes/") else self.name
        name = upstream.removeprefix("refs/heads/") or name
        fetched = [commit for commit, branch in _FETCHED.findall(text) if branch == name]
        if not fetched:
            return f"this clone's last fetch, if it had one, did not bring {name}"
        if path.stat().st_mtime < since.timestamp():
            return "this clone was last fetched before the window ended"
        if not all(commit in self.commits for commit in fetched):
            return f"{self.name} lacks commits that were fetched for it"
        return None

    def _find_ref(self, written: str | None) -> str:
        """The text is looked up among the branches, so it never reaches Git."""
        listed = self._say("for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes")
        pairs = (line.partition(" ") for line in listed.split("\n") if line)
        refs = {name: target or name for name, _, target in pairs}
        head = os.fsdecode(run_git(self.repo, "symbolic-ref", "--quiet", "HEAD").stdout).strip()
        if written is None:
            names = ["refs/remotes/origin/HEAD", head]
        elif written == "HEAD":
            names = [head]
        else:
            names = [written, f"refs/heads/{written}", f"refs/remotes/{written}"]
        if found := next((refs[name] for name in names if name in refs), None):
            return found
        known = ", ".join(sorted({name.split("/", 2)[2] for name in refs.values()})[:10]) or "none yet"
        what = f"There is no branch `{written}`" if written else "No branch is checked out"
        raise InputError("USAGE", f"{what}. Name one with --branch. It has: {known}.", self.repo)

    def _log(self) -> list[Commit]:
        form = "--format=%x00%H%n%P%n%at%n%ct%n%B"
        text = self._say("rev-list", "--encoding=UTF-8", form, self.tip, "--")
        records = (record.split("\n", 4) for record in (text + "\n").split("\0")[1:])
        return [
            Commit(name, parents.split(), _moment(authored), _moment(committed), message)
            for name, parents, authored, committed, message in records
        ]

    def _edits(self, name: str) -> list[Edit]:
        """Against the first parent."""
        words = ("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-commit-id", "--root", "-M")
        fields = iter(self._say(*words, *self.commits[name].parents[:1], name, "--").split("\0")[:-1])
        edits = []
        for field in fields:
            old_mode, mode, old_blob, blob, status = field[1:].split()
            old_path = next(fields)
            path = next(fields) if status.startswith("R") else old_path
            if _SUBMODULE not in (old_mode, mode):
                edits.append(
                    Edit(old_path, path, "" if status == "A" else old_blob, "" if status == "D" else blob)
                )
        return edits

    def _blob(self, name: str) -> bytes | None:
        if not name or self._say("cat-file", "-t", name) != "blob":
            return None
        return git_output(self.repo, "cat-file", "blob", name)

    def _say(self, *words: str) -> str:
        return os.fsdecode(git_output(self.repo, *words)).removesuffix("\n")


def _moment(seconds: str) -> datetime:
    return datetime.fromtimestamp(min(int(seconds), _LAST_SECOND) if seconds.isdigit() else 0, UTC)
