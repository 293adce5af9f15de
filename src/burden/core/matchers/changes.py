"""Which acts of one step changed a set of files."""

import posixpath
from collections.abc import Sequence

from burden.core.matchers.acts import Act, Globs, Wrote, both, clipped
from burden.core.matchers.calls import ParsedCall
from burden.core.matchers.places import any_of, is_among, lies_in


def from_calls(parsed_calls: Sequence[ParsedCall], globs: Globs, root: str | None, *, watched: bool) -> None:
    """With `watched`, a change would have its own event, so only a write that was undone is in doubt."""
    for parsed in parsed_calls:
        named = both(parsed.done, any_of(lies_in(path, globs, root) for path in parsed.writes))
        if named:
            parsed.act.wrote[globs] = (
                Wrote.MAYBE if watched and parsed.act.kind == "command" else Wrote.SURELY
            )
        elif not watched and (named is None or (parsed.opaque and not parsed.kits_own)):
            parsed.act.wrote[globs] = Wrote.MAYBE


def from_file_change(
    parsed_calls: Sequence[ParsedCall], change: Act, paths: Sequence[str], globs: Globs, root: str | None
) -> None:
    """Lays each changed file to the acts that can have changed it."""
    from_calls(parsed_calls, globs, root, watched=True)
    changed = [path for path in paths if is_among(path, globs)]
    if not changed:
        return
    unexplained = set(changed)
    suspects = []
    for parsed in parsed_calls:
        writes = parsed.writes if parsed.done is not False else ()
        named = {path for path in changed if any(_is_at(path, place, root) for place in writes)}
        if named and parsed.done:
            parsed.act.wrote[globs] = Wrote.SURELY
            unexplained -= named
        elif (
            named
            or parsed.opaque
            or parsed.kits_own
            or any(lies_in(p, globs, root) is not False for p in writes)
        ):
            suspects.append((parsed, bool(named)))
    if unexplained and suspects:
        others = (parsed for parsed in parsed_calls if not any(parsed is each for each, _ in suspects))
        suspects += [(parsed, False) for parsed in others if _went_elsewhere(parsed, paths, root)]
        suspects.sort(key=lambda each: each[0].act.start)
    _lay(min(unexplained, default=None), suspects, parsed_calls, change, globs)


def _went_elsewhere(parsed: ParsedCall, changed: Sequence[str], root: str | None) -> bool:
    """A write in the workspace that changed nothing where it points may have gone through a link."""
    inside = [
        path for path in parsed.writes if not path.removeprefix(f"{root}/").startswith(("/", "~", ".."))
    ]
    shown = any(_is_at(path, place, root) for place in parsed.writes for path in changed)
    return bool(inside) and parsed.done is not False and not shown and not parsed.act.text.startswith("rm ")


def _lay(
    unexplained: str | None,
    suspects: list[tuple[ParsedCall, bool]],
    parsed_calls: Sequence[ParsedCall],
    change: Act,
    globs: Globs,
) -> None:
    """Each suspect comes with whether it names a file that changed."""
    if not unexplained:
        # A script may have written the same file first.
        for parsed, names_it in suspects:
            if names_it or not parsed.kits_own:
                parsed.act.wrote.setdefault(globs, Wrote.MAYBE)
    elif not suspects:
        change.text = clipped(f"a change to {unexplained}")
        change.wrote[globs] = Wrote.BY_NOW
        for parsed in parsed_calls:
            parsed.act.wrote.setdefault(globs, Wrote.MAYBE)
    elif any(names_it or not parsed.kits_own for parsed, names_it in suspects):
        for parsed, _ in suspects:
            parsed.act.wrote[globs] = Wrote.MAYBE
        if all(names_it or not (parsed.kits_own or parsed.like_the_kits) for parsed, names_it in suspects):
            last, names_it = suspects[-1]
            last.act.wrote[globs] = Wrote.SURELY if names_it and len(suspects) == 1 else Wrote.BY_NOW


def _is_at(path: str, place: str, root: str | None) -> bool:
    place = posixpath.normpath(place)
    if place.startswith("/") and root is None:
        return place.endswith("/" + path)
    place = place.removeprefix(f"{root}/")
    return path == place or path.startswith(place + "/")
