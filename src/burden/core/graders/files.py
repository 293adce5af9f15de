"""`files`: whether a file was left behind, and the assertions on its text. `created`: which are new."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import defstruct
from msgspec.structs import replace

from burden.core.documents import Steps
from burden.core.graders.base import Grader, Run, Source, Test, read_values, stated
from burden.core.graders.text import ON_TEXT, Regex, read_regexes
from burden.core.typed import StrictModel


def _by_path(name: str, *, stored: bool) -> Any:
    fields = [("exists", bool, True), *(grader.field(stored=stored) for grader in ON_TEXT)]
    about = {"__doc__": "What must hold of a file, or of each file that a pattern with `*` matches."}
    return dict[str, defstruct(name, fields, bases=(StrictModel,), namespace=about, omit_defaults=True)]  # type: ignore[misc]


def _is_absent(pattern: str, run: Run) -> tuple[bool, str]:
    found = list(run.paths(pattern))
    return not found, "".join(f"{path} is there." for path in found[:1])


def _holds_in_each(pattern: str, test: Test, run: Run) -> tuple[bool, str]:
    texts = {path: text for path in run.paths(pattern) if (text := run.file_text(path)) is not None}
    unmet = [path for path, text in texts.items() if not test(Run(text))]
    if not texts:
        return False, "There is no such file."
    return not unmet, f"Not in {unmet[0]}." if unmet and "*" in pattern else ""


def _tests(files: dict[str, Any]) -> Iterator[tuple[str, Test]]:
    for pattern, wanted in files.items():
        if not wanted.exists:
            yield f"leaves no {pattern}", partial(_is_absent, pattern)
            continue
        yield f"leaves {pattern}", partial(lambda pattern, run: any(run.paths(pattern)), pattern)
        for _, name, test in stated(ON_TEXT, wanted):
            yield f"{pattern} {name}", partial(_holds_in_each, pattern, test)


def _read(files: dict[str, Any], source: Source, steps: Steps) -> dict[str, Any]:
    read = {}
    for typed, wanted in files.items():
        place = (*steps, typed)
        path = source.workspace_path(typed, place)
        if path in read:
            raise source.document.error(place, f"`{path}` appears twice. Merge the two.")
        if "*" in path and "{" in path:
            raise source.document.error(place, "A pattern takes no braces. Write one for each choice.")
        read[path] = replace(wanted, **read_values(ON_TEXT, wanted, source, place))
        if not wanted.exists and any(stated(ON_TEXT, read[path])):
            message = "A file that must not exist has no text. Remove `exists`, or the other keys."
            raise source.document.error(place, message)
    return read


FILES = Grader(
    "files",
    _by_path("FileExpect", stored=False),
    _tests,
    _read,
    needs="workspace",
    stored=_by_path("FileContract", stored=True),
)


def _created(regexes: list[Regex]) -> Iterator[tuple[str, Test]]:
    for regex in regexes:
        test = partial(lambda regex, run: regex.is_met_by("\n".join(run.created())), regex)
        yield f"the list of created files {regex}", test


CREATED = Grader("created", list[Regex], _created, read_regexes, needs="agent")
