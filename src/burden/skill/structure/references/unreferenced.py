"""FILE-UNREFERENCED: companion files that nothing leads to."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from itertools import accumulate

from burden.core.findings import Finding, Rule
from burden.core.tree import Tree
from burden.skill.contents import INTERPRETERS, is_test
from burden.skill.layout import EVALS, SKILL_FILE, is_visible_to_agents
from burden.skill.plugin import PluginFiles
from burden.skill.structure.references.bundle import read_text_of

FILE_UNREFERENCED = Rule(
    "FILE-UNREFERENCED",
    "A companion file ships that nothing leads to. No agent will find it, and a reviewer may not read it.",
    "Name the file or its folder in SKILL.md, or in a file that SKILL.md leads to. "
    "Or remove it, or list it in the suite's `exclude`.",
    under_spec="off",
)

_FOR_PEOPLE = (
    r"(?i)(?:(?:[\w-]+[-_])?(?:licen[cs]es?|notices?|ofl)(?:-[\w.-]+?)?|copying|readme(?:[._-][\w-]{2,5})?"
    r"|changelog|contributing|authors|code_of_conduct)(?:\.(?:md|txt|rst))?"
)
_FOR_A_REGISTRY = r"(?i)skill[-_]?card\.(?:md|ya?ml|json)|benchmark\.md|(?:skill\.oms|model)\.sig"
_MANIFEST = (
    r"(?:package|[jt]sconfig|deno|composer)\.json|(?:pyproject|Cargo)\.toml|setup\.(?:py|cfg)|go\.mod|Pipfile|Gemfile"
    r"|(?:[\w-]+[-_])?(?:requirements|constraints)(?:[-_.][\w-]+)?\.(?:txt|in)|environment\.ya?ml"
)
_LOCKS_AND_SETTINGS = (
    r".+\.lockb?|(?:package-lock|npm-shrinkwrap)\.json|pnpm-lock\.yaml|go\.sum|py\.typed|(?:pytest|tox|mypy)\.ini"
    r"|\.?ruff\.toml|\.(?:git(?:ignore|attributes|keep)|npmignore|nvmrc|python-version|editorconfig)"
)
_HOST_METADATA = r"agents/[^/]+\.ya?ml|\.[a-z]+-plugin/[^/]+\.json"
_LOADED_FROM_A_PLUGIN = (
    r"(?:agents|commands|hooks|workflows|bin|\.[a-z]+-plugin)/.+|\.(?:mcp|lsp)\.json|GEMINI\.md"
)


def judge_unreached(paths: list[str], files: Collection[str]) -> Iterator[Finding]:
    """A folder in which nothing is reached is one cause."""
    used = {folder for path in set(files).difference(paths) for folder in _folders_of(path)}
    for path in paths:
        folder = next((folder for folder in _folders_of(path) if folder not in used), None)
        rest = f", or to anything in {folder}" if folder else ""
        finding = FILE_UNREFERENCED.finding(f"Nothing leads from {SKILL_FILE} to this file{rest}.", path)
        yield finding._replace(cause=folder)


def _folders_of(path: str) -> Iterator[str]:
    return accumulate(f"{step}/" for step in path.split("/")[:-1])


def unreached_files(
    tree: Tree, plugin: PluginFiles | None, read_text: Callable[[str], str | None]
) -> list[str]:
    """Host metadata and package files lead on, to icons and entry points. A README and the evals do not."""
    from burden.skill.structure.references.reach import Reach

    shipped = [path for path in tree.files if is_visible_to_agents(path)]
    starts = [SKILL_FILE, *filter(_is_found_by_name, shipped)]
    if plugin and plugin.folder == ".":
        starts += [path for path in shipped if re.fullmatch(_LOADED_FROM_A_PLUGIN, path)]

    def reached(starts: list[str]) -> set[str]:
        return Reach(tree).walk(starts, lambda path: read_text(path) if _leads_on(path) else None)

    stray = {path for path in shipped if not _needs_no_reference(path)} - reached(starts)
    if stray and plugin and plugin.folder != ".":
        stray -= reached(list(_named_by_plugin(tree, plugin)))
    if stray and (tests := list(filter(is_test, shipped))):
        # A test accounts for its data. Code that only a test uses is still of no use to an agent.
        stray -= {path for path in reached(tests) if not path.endswith((".md", *INTERPRETERS))}
    return sorted(stray)


def _named_by_plugin(tree: Tree, plugin: PluginFiles) -> Iterator[str]:
    """The skill's paths that the plugin's other parts name.

    Skills share names such as `references/guide.md`, so a path must go through the skill's folder. A part
    that is no skill may leave that out, if it is plain which skill it means.
    """
    from burden.skill.structure.references.reach import WORD

    name = posixpath.basename(plugin.folder)
    skills = tuple(
        path.removesuffix(SKILL_FILE) for path in plugin.tree.files if path.endswith(f"/{SKILL_FILE}")
    )
    for path in plugin.tree.files:
        in_skill = path.startswith(skills)
        if not (in_skill or path.startswith("scripts/") or re.fullmatch(_LOADED_FROM_A_PLUGIN, path)):
            continue
        if path.startswith(f"{plugin.folder}/") or f"/{EVALS}/" in path or _needs_no_reference(path):
            continue
        text = read_text_of(plugin.tree, path) or ""
        if name not in text and len(skills) > 1:
            continue
        for word in set(re.findall(WORD, text)):
            _, found, rest = f"/{word}".rstrip("./").partition(f"/{name}/")
            if found:
                yield rest.rpartition(f"/{name}/")[2]
            elif not in_skill and (own := word.strip("./")) in tree.files and own not in plugin.tree.files:
                yield own


def _needs_no_reference(path: str) -> bool:
    name = posixpath.basename(path)
    if re.fullmatch(_FOR_A_REGISTRY, path):
        return True
    return bool(re.fullmatch(_FOR_PEOPLE, name) or re.fullmatch(_LOCKS_AND_SETTINGS, name) or is_test(path))


def _is_found_by_name(path: str) -> bool:
    return bool(re.fullmatch(_MANIFEST, posixpath.basename(path)) or re.fullmatch(_HOST_METADATA, path))


def _leads_on(path: str) -> bool:
    # The manifest lists every file, and `.gitignore` lists what should not ship.
    return is_visible_to_agents(path) and not re.fullmatch(_LOCKS_AND_SETTINGS, posixpath.basename(path))
