"""Puts a trial's skills and plugin where its host looks for them."""

import os
from pathlib import Path
from typing import NamedTuple

from burden.capture.hosts.base import PLUGINS, Host
from burden.capture.sandbox import WORKSPACE, Sandbox
from burden.capture.trial import Trial
from burden.capture.trial_files import write_files


class Installed(NamedTuple):
    entries: list[str]
    """What was added to the workspace."""
    read_only: dict[str, Path]
    plugin_root: str | None
    """As the program sees it."""


def install(trial: Trial, host: Host, sandbox: Sandbox, workspace: Path, home: Path) -> Installed:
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
        entry = f"{host.skills_folder}/{name}"
        place = Path(os.path.normpath(workspace / host.skill_folder(name, plugin)))
        write_files(place, skill.files)
        if place == workspace / entry:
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
            link.symlink_to(os.path.relpath(place, link.parent))
    return Installed(entries, read_only, root)
