"""Which skills a change touches. Git is asked elsewhere."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from burden.core.findings import Finding
from burden.core.report import Report
from burden.core.status import Status
from burden.core.tree import name_of
from burden.skill.plugin import plugin_around


class Changes(NamedTuple):
    ref: str
    repositories: Sequence[Path]
    paths: frozenset[Path]
    """Absolute. One may be a whole folder, such as a submodule."""
    ignored: frozenset[Path]

    def among(self, skills: Sequence[Path], rules: Iterable[Path | None]) -> list[Path]:
        """All of them, if a file that they are judged by has changed."""
        if any(file and not self.paths.isdisjoint(_spellings(file)) for file in rules):
            return list(skills)
        return _touched(skills, self)

    def bearing_on(self, findings: Iterable[Finding], changed: Sequence[Path]) -> list[Finding]:
        """Of the findings on manifests and names, those that the change may have caused."""
        gone = [path for path in self.paths if not os.path.lexists(path)]
        above = _with_parents([*gone, *(skill.resolve() for skill in changed)])

        def bears(finding: Finding) -> bool:
            file = Path(finding.path or "")
            folder = file.parent.parent if file.parent.name.startswith(".") else file.parent
            return (
                not self.paths.isdisjoint(_with_parents(_spellings(file)))
                or folder.resolve() in above
                or any(f"`{name_of(skill)}`" in finding.message for skill in changed)
                or any(f" {skill.as_posix()}{end}" in finding.message for skill in changed for end in ",.")
            )

        return list(filter(bears, findings))

    def added_to(self, report: Report, changed: int, found: int, verb: str) -> Report:
        headline = f"{report.headline} Unchanged since {self.ref}, and not {verb}: {found - changed:,}."
        if not changed and report.status is Status.PASS:
            headline = f"No skill has changed since {self.ref}, so none was {verb}."
        since = {"ref": self.ref, "changed": changed, "unchanged": found - changed}
        return report._replace(headline=headline, data={**report.data, "changedSince": since})


def _touched(skills: Sequence[Path], changes: Changes) -> list[Path]:
    """A skill that Git cannot speak for counts as changed."""
    above = _with_parents(changes.paths)
    folders = {skill.resolve() for skill in skills}
    # A plugin's skills may use its shared files, and each other's.
    shared = _with_parents(
        path for path in changes.paths if folders.isdisjoint(path.parents) or not os.path.lexists(path)
    )

    def is_touched(skill: Path) -> bool:
        real, plugin = skill.resolve(), plugin_around(skill)
        around = _with_parents(_spellings(skill))
        return (
            real in above
            or not around.isdisjoint(changes.paths)
            or not around.isdisjoint(changes.ignored)
            or not any(map(real.is_relative_to, changes.repositories))
            or (plugin is not None and plugin.resolve() in shared)
        )

    return list(filter(is_touched, skills))


def _spellings(path: Path) -> set[Path]:
    """Git lists a link by its own place, and what lies behind it by the real one."""
    given = Path(os.path.abspath(path))
    links = [step for step in (given, *given.parents) if step.is_symlink()]
    return {path.resolve(), *(link.parent.resolve() / link.name for link in links)}


def _with_parents(paths: Iterable[Path]) -> set[Path]:
    return {step for path in paths for step in (path, *path.parents)}
