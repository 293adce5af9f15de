"""Puts a trial's skills, plugin and MCP servers where its host looks for them."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

import msgspec

from burden.capture.causes import cause_of
from burden.capture.hosts.base import PLUGINS, Host
from burden.capture.inside import own_python, source
from burden.capture.sandbox import WORKSPACE, Sandbox
from burden.capture.trial import Blob, McpServer, Trial
from burden.capture.trial_files import write_files
from burden.core.errors import InputError
from burden.core.files import read_bytes

_FILES, _NOTES = "/mcp", "/mcp-notes"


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


class McpServers:
    """Laid out beside the workspace, and checked before the model is asked anything."""

    def __init__(self, servers: dict[str, McpServer], sandbox: Sandbox, scratch: Path) -> None:
        folder, self._notes = scratch / "mcp", scratch / "mcp-notes"
        self.read_only = {_FILES: folder} if servers else {}
        self.writable = {_NOTES: self._notes} if servers else {}
        self.commands: dict[str, list[str]] = {}
        """Each holds only our own paths, since every host expands variables in its own way."""
        inside, notes = sandbox.inside(_FILES, folder), sandbox.inside(_NOTES, self._notes)
        for number, (name, server) in enumerate(servers.items()):
            files = f"{inside}/{number}"
            filled = McpServer(
                tuple(word.replace("{files}", files) for word in server.command),
                {key: value.replace("{files}", files) for key, value in server.env.items()},
                tools=server.tools,
            )
            program = Blob(source("mcp_server.py"))
            write_files(folder, {"server.py": program, f"{number}.json": Blob(msgspec.json.encode(filled))})
            (folder / str(number)).mkdir()
            write_files(folder / str(number), server.files)
            python = [own_python(), "-ISB"]
            self.commands[name] = [*python, f"{inside}/server.py", f"{files}.json", f"{notes}/{number}"]

    def begin_turn(self) -> None:
        """Each turn starts them anew."""
        if self.commands:
            shutil.rmtree(self._notes, ignore_errors=True)
            self._notes.mkdir(exist_ok=True)

    def problem(self, *, host_crashed: bool = False) -> str:
        """Why one has not told the host its tools. A host that crashed may never have started it."""
        for number, name in enumerate(self.commands):
            if not (self._notes / f"{number}.ready").exists():
                cause = cause_of(self._read(f"{number}.log"))
                if cause or not host_crashed:
                    return f"The MCP server `{name}` did not start. {cause or 'It never listed its tools.'}"
        return ""

    def _read(self, name: str) -> str:
        try:
            return read_bytes(self._notes / name, follow_link=False).decode(errors="replace")
        except InputError:
            return ""
