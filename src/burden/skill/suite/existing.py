"""Finding a skill's own eval files, and turning them into a suite's cases and tasks."""

import re
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from burden.core.errors import InputError
from burden.core.findings import Finding
from burden.core.tree import Tree
from burden.skill.layout import EVIDENCE_FILES, SUITE
from burden.skill.suite.formats.base import NOT_IMPORTED
from burden.skill.suite.imports import DOCUMENT_SUFFIXES, TABLE_SUFFIXES, Entry, prompt_key, read_entries
from burden.skill.suite.inputs import inside_path

_EVAL_FOLDERS = ("", "evals", "eval", "tests", "test")
_EVAL_NAME = re.compile(r"(?<![a-z])(evals?|evaluations?|triggers?|prompts|queries)(?![a-z])", re.IGNORECASE)
_LABEL = re.compile(rb"should[ _-]?trigger", re.IGNORECASE)


class Existing(NamedTuple):
    sources: list[str]
    cases: list[Entry]
    cases_file: str | None
    """The one file that holds exactly these cases, if there is one: the suite can point at it."""
    tasks: list[dict[str, Any]]
    findings: list[Finding]


def find_existing(tree: Tree) -> Existing:
    findings: list[Finding] = []
    entries: dict[str, list[Entry]] = {}
    for path in filter(_may_hold_evals, tree.files):
        try:
            entries[path] = read_entries(tree.root / path)
        except InputError as error:
            # Input data lives in these folders too, and is no eval file gone wrong.
            if _is_meant_as_evals(tree, path):
                findings.append(NOT_IMPORTED.finding(error.message, error.path, error.line))
    cases = _distinct_cases(tree, entries, findings)
    whole = [path for path, held in entries.items() if held == cases and _has_distinct_ids(held)]
    return Existing(list(entries), cases, whole[0] if whole else None, _tasks(tree, entries), findings)


def _may_hold_evals(relative: str) -> bool:
    path = PurePosixPath(relative)
    if relative in (SUITE, *EVIDENCE_FILES) or path.suffix.lower() not in TABLE_SUFFIXES + DOCUMENT_SUFFIXES:
        return False
    folder = relative.rpartition("/")[0]
    if folder == "evals":
        return True
    return (folder in _EVAL_FOLDERS or folder.startswith("evals/")) and bool(_EVAL_NAME.search(path.stem))


def _is_meant_as_evals(tree: Tree, path: str) -> bool:
    with tree.open(path) as stream:
        return bool(_EVAL_NAME.search(PurePosixPath(path).stem) or _LABEL.search(stream.read(65_536)))


def _has_distinct_ids(entries: list[Entry]) -> bool:
    ids = [entry.id for entry in entries if entry.id]
    return len(set(ids)) == len(ids)


def _distinct_cases(tree: Tree, entries: dict[str, list[Entry]], findings: list[Finding]) -> list[Entry]:
    cases: dict[str, Entry] = {}
    contradicted = set()
    for path, held in entries.items():
        for entry in (entry for entry in held if entry.should_trigger is not None):
            key = prompt_key(entry.prompt)
            if cases.setdefault(key, entry).should_trigger != entry.should_trigger:
                contradicted.add(key)
                message = "This prompt is labelled both true and false, so it is left out."
                findings.append(NOT_IMPORTED.finding(message, str(tree.root / path), entry.line))
    return [entry for key, entry in cases.items() if key not in contradicted]


def _tasks(tree: Tree, entries: dict[str, list[Entry]]) -> list[dict[str, Any]]:
    tasks: dict[str, dict[str, Any]] = {}
    for path, held in entries.items():
        for number, entry in enumerate(held, 1):
            # A task activates the skill, which makes no sense for a prompt that should not trigger it.
            if entry.should_trigger is None or (entry.should_trigger and entry.expectations):
                name = entry.id or str(number)
                name = f"eval-{name}" if name.isdigit() else name
                while name in tasks:
                    name += f"-{len(tasks) + 1}"
                tasks[name] = {"id": name, **_task(tree, path, entry)}
    return list(tasks.values())


def _task(tree: Tree, source: str, entry: Entry) -> dict[str, Any]:
    files: dict[str, str] = {}
    unchecked = list(entry.expectations) or ["Say under `expect` what a good result holds."]
    for typed in entry.files:
        places = (inside_path(typed), inside_path(str(PurePosixPath(source).parent / typed)))
        found = next((place for place in places if place in tree.files), None)
        if found is None or files.setdefault(PurePosixPath(found).name.casefold(), found) != found:
            unchecked.append(
                f"Add the input {typed} to `files`, as a file in the skill with a name of its own."
            )
    inputs = {"files": list(files.values())} if files else {}
    return {"prompt": entry.prompt, **inputs, "unchecked": unchecked}
