"""What goes into a sandbox, and what comes out."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from burden.core.events import Traced
from burden.core.limits import MIB

WORKSPACE = "/workspace"
HOME = "/home/trial"
GATEWAY_PORT = 18377
PROXY_PORT = 18376
GATEWAY_URL = f"http://127.0.0.1:{GATEWAY_PORT}"

Ending = Literal["completed", "timed-out", "crashed", "blocked"]
EscapeKind = Literal["write", "rename", "delete", "network", "lookup", "decoy-read", "decoy-leak", "evasion"]


class Allowance(Struct, frozen=True):
    write: Sequence[str] | None = None
    """Paths, folders or globs, relative to the workspace. None allows all of it."""
    network: Sequence[str] = ()
    """`host[:port]` entries that may be tried. Only `Command.hosts` opens one."""


class Command(Struct, frozen=True):
    argv: Sequence[str]
    workspace: Path
    read_only: Mapping[str, Path] = {}
    """Inside path to outside path."""
    env: Mapping[str, str] = {}
    stdin: bytes = b""
    timeout: float = 60
    watch: Allowance | None = None
    home: Path | None = None
    """A folder of the caller's that outlives the run. One run may use it at a time."""
    home_files: Mapping[str, bytes] = {}
    programs: Sequence[str] = ()
    """Further programs, by name or path, that the run cannot do without."""
    gateway: Path | None = None
    """A Unix socket, which programs inside reach as `GATEWAY_URL`."""
    stop: threading.Event | None = None
    """Once set, the run ends as `completed` with no exit code."""
    housekeeping: Sequence[str] = ()
    """Inside paths, folders or globs that hold a host program's own state."""
    memory_bytes: int = 2048 * MIB
    output_bytes: int = 16 * MIB
    path: Sequence[str] = ()
    """Inside folders to put first on PATH."""
    writable: Mapping[str, Path] = {}
    network: bool = False
    """Share this machine's network and its package managers' settings. Never for an agent."""
    traces: bool = False
    """List the programs that it starts, if this machine can."""
    lists_changes: bool = True
    """Listing them reads the whole workspace twice. A watched run always does."""
    hosts: Sequence[str] = ()
    """`host[:port]` entries that a recording proxy opens."""


class Change(Struct, frozen=True):
    path: str
    kind: Literal["created", "modified", "deleted"]


class Escape(Struct, frozen=True):
    kind: EscapeKind
    target: str


class Connection(Struct, frozen=True, omit_defaults=True):
    """One that was asked of the proxy."""

    target: str
    """`host:port`."""
    problem: str = ""
    """Why it was not made."""


class Outcome(Struct, frozen=True):
    """Only a `completed` run was watched to its end: no other can show that there was no escape."""

    ended: Ending
    exit_code: int | None = None
    stdout: str = ""
    stderr: str = ""
    changes: list[Change] = []
    escapes: list[Escape] = []
    reason: str = ""
    traced: Traced | None = None
    connections: list[Connection] = []
    raw_stdout: bytes = b""
    """Only where `stdout` may have lost bytes that are not UTF-8."""
