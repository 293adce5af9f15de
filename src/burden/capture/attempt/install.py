"""Puts a trial's skills and plugin where its host looks for them."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from burden.capture.hosts.base import PLUGINS, Host
from burden.capture.sandbox import WORKSPACE, Sandbox
from burden.capture.trial import Trial
from burden.capture.trial_files import write_files
from burden.core.errors import InputError


class InstalledSkills(NamedTuple):
    entries: list[str]
    """What was added to the workspace."""
    read_only: dict[str, Path]
    plugin_root: str | None
    """As the program sees it."""


def install(trial: Trial, host: Host, sandbox: Sandbox, workspace: Path, home: Path) -> InstalledSkills:
    plugin, root = trial.plugin, None
    entries, read_only = [], {}
    if plugin:
        inside = f"{PLUGINS}/{plugin.name}"
        folder = read_only[inside] = workspace.parent / inside[1:]
        root = sandbox.inside(inside, folder)
        for path in ("", *plugin.folders.values()):  # The manifest may name a skill that is left out.
            (folder / path).mkdir(parents=True, exist_ok=True)
        write_files(folder, plugin.files)
    for name, skill in trial.skills.items():
        usual = f"{host.skills_folder}/{name}"
        entry = _within(workspace, usual)
        is_plain = host.skill_folder(name, plugin) == usual
        place = workspace / entry if is_plain else (workspace / host.skill_folder(name, plugin)).resolve()
        for path in skill.files:
            _within(workspace, f"{usual}/{path}")
        write_files(place, skill.files)
        if is_plain:
            entries.append(entry)
            # Mounted over itself, so that a write to it is an escape whatever the case allows.
            read_only |= {f"{WORKSPACE}/{entry}": place} if trial.watch else {}
        elif host.resolves_plugin_root:
            continue
        elif host.reads_home_skills and place == folder / "skills" / name:
            # Its file tools drop `..` from a path unresolved, so a link to the skill alone would not do.
            home.mkdir(exist_ok=True)
            (home / ".agents").unlink(missing_ok=True)
            (home / ".agents").symlink_to(root or "")
        else:
            entries.append(entry)
            link = workspace / entry
            link.parent.mkdir(parents=True, exist_ok=True)
            shutil.rmtree(link, ignore_errors=True)  # The task's own copy of the skill.
            link.symlink_to(os.path.relpath(place, link.parent))
    return InstalledSkills(entries, read_only, root)


def _within(workspace: Path, path: str) -> str:
    """Where it really is. A link among the task's files could lead to any folder of the user's."""
    real = Path(os.path.realpath(workspace / path))
    if not real.is_relative_to(workspace):
        message = f"The skill cannot be installed: a link takes {path} out of the workspace. Remove the link."
        raise InputError("USAGE", message)
    return str(real.relative_to(workspace))
