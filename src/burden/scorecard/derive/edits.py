"""The agent's edits to files that the project came with, which may mend what a step was to test."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from burden.core.events import Event
from burden.core.matchers.actions import Action
from burden.core.matchers.calls import ParsedCall
from burden.core.matchers.model import listed, within
from burden.core.matchers.paths import is_among
from burden.scorecard.protocol import Protocol

_ABSENT = re.compile(r"No such file|[Cc]annot (?:open|find|stat)|not found|not exist|ENOENT")
_EDITS_IN_PLACE = re.compile(r"(?i)(?:multi)?edit|replace|str_replace\w*|sed|perl")
_SHOWS = ("cat", "head", "tail", "nl", "sed")
_SCRIPT = re.compile(r"\w\.\w+$|^\./\w")
_PATCHED = re.compile(r"\*\*\* Update File: ([^\s\\]+)")


class Edit(NamedTuple):
    path: str
    action: Action


class Edits:
    """A record lists no files, so one is the project's if it was used before anything wrote it."""

    def __init__(self, protocol: Protocol, root: str | None) -> None:
        self._root = root
        written = [
            part for step in protocol.steps for each in listed(step.passes) for _, part in within((), each)
        ]
        self._expected = (
            *protocol.product_paths,
            *(part.write for part in written if part.write),
            *(path for step in protocol.steps for path in step.files),
        )
        self._is_on = bool(protocol.steps)
        self._is_shipped: dict[str, bool] = {}
        self._edits: list[Edit] = []

    def see(self, event: Event) -> None:
        if self._is_on and event.kind == "file-change":
            self._note(event.writes, is_shipped=False)

    def see_call(
        self, call: Event, result: Event | None, parsed_calls: Sequence[ParsedCall], output: str
    ) -> None:
        if not self._is_on or not result:
            return
        complaints = [line for line in output.splitlines() if _ABSENT.search(line)]
        self._note(call.reads if result.ok else (), is_shipped=True)
        self._note(_PATCHED.findall(call.command or call.text), is_shipped=True)
        for parsed in parsed_calls:
            program, *words = parsed.action.text.split() or [""]
            if _EDITS_IN_PLACE.fullmatch(program):
                self._note(parsed.writes, is_shipped=True)
            self._note(parsed.writes, is_shipped=False)
            if parsed.action.commands or program in _SHOWS:
                named = [word for word in (program, *words) if program in _SHOWS or _SCRIPT.search(word)]
                self._note(
                    [one for one in named if not any(one in line for line in complaints)], is_shipped=True
                )
            for path in map(self._placed, parsed.writes if parsed.done is not False else ()):
                if self._is_shipped[path] and not is_among(path, self._expected):
                    self._edits.append(Edit(path, parsed.action))

    def before(self, action: Action) -> Iterator[Edit]:
        return (edit for edit in self._edits if edit.action.start < action.start)

    def _note(self, paths: Sequence[str], *, is_shipped: bool) -> None:
        for path in map(self._placed, paths):
            self._is_shipped.setdefault(path, is_shipped and not path.startswith(("/", "~", "..")))

    def _placed(self, path: str) -> str:
        return posixpath.normpath(path).removeprefix(f"{self._root}/")
