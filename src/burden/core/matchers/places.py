"""Where in the workspace a path lies, as far as a transcript shows."""

import posixpath
import re
from collections.abc import Iterable
from functools import lru_cache

from burden.core.globs import covers
from burden.core.matchers.acts import Globs
from burden.core.matchers.model import Fact

_WILDCARD = re.compile(r"[*?]")


def any_of(facts: Iterable[Fact]) -> Fact:
    seen = set(facts)
    return True if True in seen else None if None in seen else False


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
