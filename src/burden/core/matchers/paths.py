"""Where in the workspace a path lies, and where the agent's links lead, as far as a transcript shows."""

import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache

from burden.core.globs import covers
from burden.core.matchers.actions import Globs
from burden.core.matchers.model import Fact
from burden.core.shell import ExecutedCommand
from burden.core.shell.wrappers import program

_WILDCARD = re.compile(r"[*?]")

_KEPT = 200
_HOPS = 8
_LINKING = re.compile(r"-[a-zA-Z]*[sl][a-zA-Z]*|--(?:symbolic-)?link")
_COPIES_LINKS = re.compile(r"-(?!\w*L)\w*[aPdrR]\w*|--(?:archive|no-dereference|recursive)")
_EXPANSION = re.compile(r"[$`*?\[{~].*", re.DOTALL)

Written = tuple[tuple[str, ...], bool]
"""The paths, and whether others may have been reached."""


@lru_cache(maxsize=1024)
def lies_in(place: str, globs: Globs, root: str | None) -> Fact:
    """Whether a path that a call names, absolute or from the root, is among the globs."""
    patterns = [_steps(glob) for glob in globs]
    place = posixpath.normpath(place.replace("\\", "/"))
    if place.startswith("~") or place[1:2] == ":":  # A home folder, or a drive.
        place, root = "/" + place, None
    steps = _steps(posixpath.normpath(posixpath.join(root, place)) if root else place)
    if "__pycache__" in steps:
        return False
    if root or place.startswith(("/", "..")):
        top = _steps(root or "")
        if root and steps[: len(top)] == top:
            steps = steps[len(top) :]
        elif root and top[: len(steps)] == steps:
            return None
        elif root and top[-1] not in steps:  # With its name in the path, a link may lead there.
            return False
        else:
            tails = (steps[skip:] for skip in range(len(steps)))
            found = any(covers(pattern, tail) for tail in tails for pattern in patterns)
            return None if found or _WILDCARD.search(place) else False
    if any(covers(pattern, steps) for pattern in patterns):
        return True
    # A folder above the files, or a wildcard, may take some of them in.
    fixed = next((steps[:at] for at, step in enumerate(steps) if _WILDCARD.search(step)), steps)
    is_file = fixed == steps and bool(steps) and "." in steps[-1][1:]
    return None if not is_file and any(covers(each, fixed, leads_to=True) for each in patterns) else False


def is_among(path: str, globs: Globs) -> bool:
    """For a file that was seen to change, whose path is exact and from the root."""
    steps = _steps(path)
    return "__pycache__" not in steps and any(covers(_steps(glob), steps) for glob in globs)


def _steps(path: str) -> list[str]:
    return [step for step in path.split("/") if step not in ("", ".")]


class Links:
    """The links that an agent made, so that a write through one counts for the file that it reaches."""

    def __init__(self, root: str | None) -> None:
        self._root = root
        self._targets: dict[str, str | None] = {}
        """None where the record does not show what a link leads to, or whether it was made."""

    def written_by(self, ran: ExecutedCommand, done: Fact) -> Written:
        name = program(ran.words[0]) if ran.words else ""
        # These act on a link itself, and not on what it leads to.
        written = self.followed(ran.writes, to_the_end=name not in ("ln", "rm", "unlink", "mv"))
        if ran.ok is False:
            return written
        carried = self._carried(ran, name)
        if name == "ln" or (name == "cp" and any(map(_LINKING.fullmatch, ran.words))):
            self._make(ran, done)
        elif name in ("rm", "unlink", "mv"):
            gone = [link for link in map(self._resolved, ran.writes) if link in self._targets]
            for link in gone:
                self._targets[link] = None
                if done:
                    del self._targets[link]
            if gone and name == "mv":
                self._targets[self._resolved(ran.writes[-1])] = None
        # A relative link leads somewhere else from its new place.
        self._targets.update(dict.fromkeys(carried))
        return written

    def followed(self, paths: tuple[str, ...], *, to_the_end: bool = True) -> Written:
        if not self._targets or not paths:
            return paths, False
        reached = [self._reached(self._resolved(path), to_the_end) for path in paths]
        unsure = None in reached or len(self._targets) > _KEPT
        return tuple(dict.fromkeys((*paths, *filter(None, reached)))), unsure

    def _reached(self, path: str, to_the_end: bool) -> str | None:
        for _ in range(_HOPS):
            whole = path + "/" * to_the_end
            link = min((each for each in self._targets if whole.startswith(each + "/")), default=None)
            if link is None:
                is_unplaced = self._root is None and path.startswith("/")
                return None if is_unplaced and any(f"/{each}/" in whole for each in self._targets) else path
            if (target := self._targets[link]) is None:
                return None
            path = self._resolved(target + path[len(link) :])
        return None

    def _carried(self, ran: ExecutedCommand, name: str) -> list[str]:
        """Every place where a copy or a move may have put a link."""
        words = ran.words[1:] if ran.words[:2] == ("git", "mv") else ran.words
        copies = name in ("cp", "rsync") and any(map(_COPIES_LINKS.fullmatch, words))
        if not (copies or name == "mv" or words != ran.words) or len(self._targets) > _KEPT:
            return []
        *sources, last = _arguments(words)[1] or [""]
        target = self._resolved(posixpath.join(ran.folder or "", last))
        places = []
        for source in sources:
            fixed = _EXPANSION.sub("", source)
            named = self._resolved(posixpath.join(ran.folder or "", fixed))
            for start in {named, self._reached(named, True) or "."}:
                prefix = "" if start in (".", self._root) else start + "/" * (fixed == source)
                for link in (each for each in self._targets if f"{each}/".startswith(prefix)):
                    steps = link.split("/")
                    places += [posixpath.join(target, *steps[at:]) for at in range(len(steps))]
                    if link == start and not last.endswith(("/", ".")):
                        places.append(target)
        places = [self._resolved(place) for place in places]
        return [*places, *filter(None, (self._reached(place, False) for place in places))]

    def _make(self, ran: ExecutedCommand, done: Fact) -> None:
        options, names = _arguments(ran.words)
        if not names or len(self._targets) > _KEPT:
            return
        *sources, last = names if len(names) > 1 else [*names, "."]
        is_folder = len(sources) > 1 or last.endswith(("/", ".")) or last == "/tmp"
        from_link = re.search(r"(?<!\S)-\w*s|--symbolic", options) and not re.search(r"-\w*r", options)
        for source in sources:
            named = self._resolved(posixpath.join(ran.folder or "", last))
            inside = self._resolved(posixpath.join(named, posixpath.basename(source.rstrip("/"))))
            link = inside if is_folder else named
            start = posixpath.dirname(link) if from_link else ran.folder or ""
            is_known = done and ran.folder is not None and not ran.expanded
            self._targets[inside] = None  # The last name may have been a folder already.
            self._targets[link] = posixpath.join(start, source) if is_known else None

    def _resolved(self, path: str) -> str:
        path = posixpath.normpath(posixpath.join(self._root or "", path))
        return path.removeprefix(f"{self._root}/") if self._root else path


def _arguments(words: Sequence[str]) -> tuple[str, list[str]]:
    """The options, and the names with the destination last."""
    options = " ".join(word for word in words[1:] if word.startswith("-"))
    names = [word for word in words[1:] if not word.startswith("-")]
    if (
        names
        and program(words[0]) != "rsync"
        and re.search(r"(?<!\S)-\w*t\b|--target-directory ", options + " ")
    ):
        names = [*names[1:], names[0] + "/"]
    return options, names
