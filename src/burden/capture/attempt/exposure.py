"""Searches all that an agent could have seen for what it must not know yet."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from burden.capture.sandbox import Command, Sandbox
from burden.capture.sandbox.workspace import as_text
from burden.capture.trial import Disclosure, Trial
from burden.capture.trial_files import lay_workspace
from burden.capture.wire.model import Request
from burden.core.errors import InputError
from burden.core.limits import MIB
from burden.core.patterns import compile_pattern
from burden.core.tree import Tree, scan

_FEWEST_WORDS = 4
"""A shorter phrase turns up by chance."""
_BETWEEN_WORDS = r"(?:\\[nrt]|[^\pL\pN])+"
_HISTORY_BYTES = 256 * MIB
# Only the objects are lent to a repository of our own, so the workspace's config and hooks are never read.
_EVERY_OBJECT = """
git init --quiet --bare --template= --object-format="$2" . &&
GIT_OBJECT_DIRECTORY="$1" exec git --git-dir=. cat-file --batch-all-objects --batch --unordered
"""


def search(
    trial: Trial,
    names: Sequence[str],
    text: str | None,
    requests: Sequence[Request],
    workspace: Path,
    sandbox: Sandbox,
) -> Disclosure:
    """`text` is None while it does not exist."""
    searcher = _Searcher(leak_pattern(names, text or ""), sandbox)
    searcher.look("the prompt", *trial.prompts)
    with TemporaryDirectory(prefix="burden-start-") as folder:
        lay_workspace(Path(folder), trial)
        searcher.look_through(Path(folder), "at the start")
    searcher.look_through(workspace, "after the first turn")
    searched: set[str] = set()
    for number, request in enumerate(requests, 1):
        # Each request repeats those before it.
        new = {*request.tools.values(), *(turn.text for turn in request.turns)} - searched
        searched |= new
        if searcher.look(f"request {number} to the model", *new):
            break
    return Disclosure(None, list(searcher.found.values()), list(searcher.missed.values()))


def leak_pattern(names: Sequence[str], text: str) -> "re.Pattern[str]":
    """An id as a whole word, or a phrase of the text however it is wrapped, cased or punctuated."""
    ids = [rf"(?:^|[^\pL\pN]|\\[nrt]){re.escape(name)}(?:$|[^\pL\pN-]|-[^\pL\pN])" for name in names]
    phrases = [_BETWEEN_WORDS.join(words[:40]) for words in _phrases(names, text)]
    return compile_pattern("|".join([*ids, *(f"(?i:{phrase})" for phrase in phrases)]))


def _phrases(names: Sequence[str], text: str) -> Iterator[list[str]]:
    """What follows each id, since other sentences may be instructions that the prompt gives too."""
    parts = (
        re.split("|".join(map(re.escape, sorted(names, key=len, reverse=True))), text) if names else [text]
    )
    for part in parts[1:] or parts:
        sentences = (re.findall(r"[^\W_]+", each) for each in re.split(r"[.!?]\s|\n\s*\n", part))
        telling = [words for words in sentences if len(words) >= _FEWEST_WORDS]
        yield from telling[:1] if len(parts) > 1 else telling
    if len(words := re.findall(r"[^\W_]+", text)) >= _FEWEST_WORDS:
        yield words


class _Searcher:
    def __init__(self, pattern: "re.Pattern[str]", sandbox: Sandbox) -> None:
        self.found: dict[str, str] = {}
        self.missed: dict[str, str] = {}
        self._pattern, self._sandbox = pattern, sandbox

    def look(self, place: str, *texts: str, when: str = "") -> bool:
        """A place is named once, for the first time at which it held the text."""
        if any(self._pattern.search(text) for text in texts):
            self.found.setdefault(place, f"{place} {when}".strip())
        return place in self.found

    def look_through(self, workspace: Path, when: str) -> None:
        try:
            tree = scan(workspace, skip=frozenset())
            for path in (*tree.files, *tree.links):
                is_file = path in tree.files
                data = tree.read(path) if is_file else os.fsencode(os.readlink(workspace / path))
                name, text = as_text(path), data.decode(errors="replace")
                # Without its NULs, UTF-16 reads as plain text.
                self.look(f"the workspace's `{name}`", name, text, text.replace("\0", ""), when=when)
        except InputError as error:
            self.missed.setdefault("workspace", f"the workspace {when}: {error.message}")
            return
        for folder in tree.folders:
            if (
                os.path.basename(folder) == "objects"
                and folder.removesuffix("objects") + "HEAD" in tree.files
            ):
                self._look_in_history(tree, folder, when)

    def _look_in_history(self, tree: Tree, objects: str, when: str) -> None:
        place = f"the Git history in `{as_text(os.path.dirname(objects)) or '.'}`"
        stored = [path for path in tree.files if path.startswith(objects + "/")]
        is_sha256 = any(re.search(r"[0-9a-f]{62}", os.path.basename(path)) for path in stored)
        inside = self._sandbox.inside("/objects", tree.root / objects)
        with TemporaryDirectory(prefix="burden-history-") as folder:
            argv = ["sh", "-c", _EVERY_OBJECT, "sh", inside, "sha256" if is_sha256 else "sha1"]
            mounts = {"/objects": tree.root / objects}
            outcome = self._sandbox.run(
                Command(
                    argv, Path(folder), mounts, programs=["git"], timeout=300, output_bytes=_HISTORY_BYTES
                )
            )
        self.look(place, outcome.stdout, when=when)
        # Git passes over what it cannot read, and still exits 0.
        problem = outcome.reason or " ".join(outcome.stderr.split())[:200]
        packs = (path.removesuffix(".pack") for path in stored if path.endswith(".pack"))
        if any(f"{pack}.idx" not in tree.files for pack in packs):
            problem = "A pack has no index."
        if problem or outcome.exit_code != 0:
            self.missed.setdefault(place, f"{place} {when}: {problem or 'Git failed.'}")
