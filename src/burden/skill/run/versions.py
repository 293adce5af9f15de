"""The two versions of a comparison: their snapshots, the one suite that both meet, and how they differ."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from burden.capture.git.checkout import folder_at
from burden.capture.trial_files import read_files
from burden.core.errors import InputError
from burden.core.files import read_bytes
from burden.core.findings import Rule
from burden.core.folders import is_within
from burden.core.report import count
from burden.core.tree import Tree, scan
from burden.skill.bundle import joined
from burden.skill.exclusion import keeping
from burden.skill.layers.verdict import excerpt
from burden.skill.run.source import Source, load_suites, own_files, read_source, source_faults
from burden.skill.suite.read import LoadedSuite
from burden.skill.unpack import copy_tree

COMPARE_SUITES_DIFFER = Rule(
    "COMPARE-SUITES-DIFFER",
    "A version could pass by weakening its own suite, so both are held to one: by default the old version's.",
    "Review the change to the suite. To hold both versions to the new one, name it with --suite.",
    "warning",
)
GIT = "git:"


class Version(NamedTuple):
    label: str
    """As it was typed."""
    source: Source
    suites: dict[str, LoadedSuite]
    """By the skill's folder."""
    tried: Tree
    """What an agent is given."""
    withheld: tuple[str, ...] = ()
    """Files that it ships but that no agent is given, as the other version's suite uses them."""

    @property
    def has_cases(self) -> bool:
        return any(one.cases or one.suite.tasks or one.suite.scripts for one in self.suites.values())


class Versions(NamedTuple):
    old: Version
    new: Version
    owner: Version
    """Its suite is used, and so are the files and scripts that grade a task."""


def folders_of(old: str, new: str, scratch: Path) -> list[Path]:
    given = [Path(one) for one in (old, new) if not one.startswith(GIT)]
    if not given:
        raise InputError("USAGE", f"`{GIT}REF` is the other argument's folder at REF. Give one folder.")
    for folder in given:
        if not folder.is_dir():
            raise InputError("FILE-MISSING", f"No such folder. Give a skill's folder, or {GIT}REF.", folder)
    return [
        folder_at(given[0], one.removeprefix(GIT), scratch / "git") if one.startswith(GIT) else Path(one)
        for one in (old, new)
    ]


def read_versions(old: str, new: str, suite: Path | None, scratch: Path) -> Versions:
    folders = folders_of(old, new, scratch)
    holders = [folder for folder in folders if suite and is_within(suite, folder)]
    first, second = (
        _read(label, folder, suite if not holders or folder in holders else None)
        for label, folder in zip((old, new), folders, strict=True)
    )
    if first.source.bundle.is_plugin != second.source.bundle.is_plugin:
        raise InputError("USAGE", "One version is a plugin and the other a skill. Give two of a kind.")
    news = holders == folders[1:] if suite else second.has_cases and not first.has_cases
    # A version that drops a task must not thereby ship that task's answers.
    suites = (second if news else first).suites
    answers = {joined(folder, path) for folder, loaded in suites.items() for path in loaded.used_files}
    first, second = _snapshot(first, answers, scratch / "old"), _snapshot(second, answers, scratch / "new")
    return Versions(first, second, second if news else first)


def _read(label: str, folder: Path, suite: Path | None) -> Version:
    try:
        source = read_source(folder, suite)
        for fault in source_faults(source):
            raise InputError("FILE-UNUSABLE", f"{fault.message} {fault.fix}", fault.path, fault.line)
        suites = load_suites(source)
        shipped, _ = own_files(source, suites)
    except InputError as error:
        if not label.startswith(GIT):
            raise
        # The checkout is gone by the time that this is read.
        path = Path(error.path or folder)
        place = f"{label}:{path.relative_to(folder)}" if path.is_relative_to(folder) else error.path
        raise InputError(error.code, error.message, place, error.line) from None
    return Version(label, source, suites, keeping(shipped, source.bundle.is_visible_to_agents))


def _snapshot(version: Version, answers: set[str], scratch: Path) -> Version:
    target = scratch / version.source.bundle.name
    copy_tree(keeping(version.tried, lambda path: path not in answers), target)
    return version._replace(tried=scan(target), withheld=tuple(sorted(answers & version.tried.files.keys())))


def changed_files(old: Tree, new: Tree) -> list[str]:
    """Added, removed, edited, or made executable."""
    before, after = (
        {(path, digest, tree.files[path].executable) for path, digest in tree.digests().items()}
        for tree in (old, new)
    )
    return sorted({path for path, _, _ in before ^ after})


def suite_changes(old: Version, new: Version) -> Iterator[str]:
    """What the new version did to its suites."""
    for folder in sorted(old.suites.keys() & new.suites.keys()):
        before, after = _parts(old.suites[folder]), _parts(new.suites[folder])
        where = f" of {folder}" * old.source.bundle.is_plugin
        for verb, names in (
            ("removes", [name for name in before if name not in after]),
            ("changes", [name for name in before if after.get(name, before[name]) != before[name]]),
            ("adds", [name for name in after if name not in before]),
        ):
            if names:
                more = f" and {count(len(names) - 3, 'other')}" * (len(names) > 3)
                yield f"{verb} {', '.join(names[:3])}{more}{where}"


def _parts(loaded: LoadedSuite) -> dict[str, object]:
    suite = msgspec.to_builtins(loaded.suite)
    parts: dict[str, object] = {f'the prompt "{excerpt(one.prompt, 60)}"': one for one in loaded.cases}
    for key, noun in (("tasks", "task"), ("scripts", "script check"), ("safety", "safety case")):
        parts |= {f"the {noun} `{entry['id']}`": entry for entry in suite.pop(key)}
    triggers = (suite.pop("triggers") or {}).items()
    parts |= {f"`triggers.{key}`": value for key, value in triggers if key not in ("positive", "negative")}
    parts |= {f"`{key}`": value for key, value in suite.items()}
    for path, place in loaded.locations.items():
        if path not in loaded.skills:
            parts[path] = read_files(loaded.trees[path]) if path in loaded.trees else read_bytes(place)
    return parts
