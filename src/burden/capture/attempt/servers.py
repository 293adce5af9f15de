"""A trial's MCP servers: laid out beside the workspace, and checked before the model is asked anything."""

import shutil
from pathlib import Path

import msgspec

from burden.capture.causes import cause_of
from burden.capture.inside import own_python, source
from burden.capture.sandbox import Sandbox
from burden.capture.trial import Blob, McpServer
from burden.capture.trial_files import write_files
from burden.core.errors import InputError
from burden.core.files import read_bytes

_FILES, _NOTES = "/mcp", "/mcp-notes"


class McpServers:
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
