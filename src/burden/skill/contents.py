"""What a skill ships besides its instructions, as far as a host has to care."""

import re
from pathlib import PurePosixPath

from burden.core.scripts import INTERPRETERS as INTERPRETERS
from burden.core.tree import Tree
from burden.skill import layout

_PROGRAM_FOLDERS = {"scripts", "bin"}
# Code here is there to be read or copied, unless it is marked executable.
_MATERIAL_FOLDERS = {"assets", "templates", "references", "reference", "examples"}
_NOT_FOR_THE_AGENT = (
    r"(?i)skill\.md|(licen[cs]e|copying|notice|readme|changelog)[^/]*|agents/openai\.ya?ml|\.git[^/]*"
)
_TEST = (
    r"(?:.*/)?(?:(?:tests?|__tests__|testdata)/.+|(?:conftest|test_[^/]+)\.py|[^/]+_test\.(?:py|go|rb|sh)"
    r"|[^/]+\.(?:test|spec)\.[cm]?[jt]sx?|[^/]+\.bats)"
)
# A module may have the guard only to refuse being run.
_STARTS_ITSELF = (
    r"__name__ *== *.__main__.(?!:\s+raise (?!SystemExit))|sys\.(?:argv|stdin)|parse_args\("
    r"|process\.(?:argv|stdin)|require\.main|import\.meta\.main"
)
_RUN = (
    r"(?m)(?:\b(?:python[\d.]*|node|tsx|bun|[Rr]un)(?: +-\S{1,40}){0,4} +`?|^ {0,20}\./)"
    r"(\S{1,200}\.(?:py|[cm]?js|ts))\b"
)


def companions(tree: Tree) -> list[str]:
    return [
        path
        for path in tree.files
        if layout.is_visible_to_agents(path) and not re.fullmatch(_NOT_FOR_THE_AGENT, path)
    ]


def scripts(tree: Tree) -> list[str]:
    return [
        path
        for path, file in tree.files.items()
        if file.size
        and layout.is_visible_to_agents(path)
        and _is_script(PurePosixPath(path), file.executable)
    ]


def entry_points(tree: Tree) -> list[str]:
    """The scripts that a user would run: not tests, nor modules that are there to be imported."""
    from burden.skill.structure.references.bundle import read_text_of
    from burden.skill.structure.references.reach import Reach

    shipped = [path for path in scripts(tree) if not is_test(path)]
    guides = [path for path in tree.files if path.endswith(".md") and layout.is_visible_to_agents(path)]
    texts = {path: read_text_of(tree, path) or "" for path in (*shipped, *guides)}
    reach = Reach(tree)
    imported = {found for path, text in texts.items() for found in reach.imports(path, text) if found != path}
    run = {PurePosixPath(path).name for text in texts.values() for path in re.findall(_RUN, text)}

    def is_module(path: str) -> bool:
        name = PurePosixPath(path).name
        if name == "__init__.py" or name.endswith(".d.ts"):
            return True
        is_started = name == "__main__.py" or name in run or re.search(_STARTS_ITSELF, texts[path])
        return path in imported and not is_started

    return [path for path in shipped if not is_module(path)]


def is_test(path: str) -> bool:
    return re.fullmatch(_TEST, path) is not None


def _is_script(path: PurePosixPath, executable: bool) -> bool:
    if path.suffix.lower() in INTERPRETERS:
        return executable or path.parts[0] not in _MATERIAL_FOLDERS
    if re.fullmatch(_NOT_FOR_THE_AGENT, path.name):
        return False
    if path.parts[0] in _PROGRAM_FOLDERS:
        return executable or not (path.suffix or path.name.startswith("."))
    return executable and not path.suffix
