"""Running a command with --no-sandbox, and so with all the user's rights."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from burden.capture.sandbox.layout import environment, locate
from burden.capture.sandbox.model import GATEWAY_URL, Command, Outcome
from burden.capture.sandbox.process import Launch, supervise
from burden.capture.sandbox.staging import (
    BlockedError,
    find_programs,
    given_variables,
    seed_home,
)
from burden.capture.sandbox.workspace import compare, make_readable, snapshot


def run_bare(command: Command, scratch: Path, home: Path, stack: ExitStack) -> Outcome:
    if sys.platform == "win32":
        raise BlockedError("Commands cannot be run on Windows. Use WSL 2.")
    url = GATEWAY_URL
    if command.gateway:
        from burden.capture.sandbox.relay import relay_from_loopback

        url = stack.enter_context(relay_from_loopback(command.gateway))
    argv, found = find_programs(command, None)
    env = environment(found, str(home), str(scratch))
    env["PATH"] += os.pathsep + os.environ.get("PATH", "")
    mounts = {**command.read_only, **command.writable}

    def outside(text: str) -> str:
        """Nothing is mounted, so a word that starts with an inside path must name the real one."""
        return str(locate(text, mounts) or text).replace(GATEWAY_URL, url)

    env |= {name: outside(value) for name, value in given_variables(command).items()}
    env["PATH"] = os.pathsep.join([*map(outside, command.path), env["PATH"]])
    files = command.home_files
    seed_home(home, {path: data.replace(GATEWAY_URL.encode(), url.encode()) for path, data in files.items()})
    before = snapshot(command.workspace)
    outcome = supervise(Launch(list(map(outside, argv)), env), command)
    make_readable(command.workspace)
    return replace(outcome, changes=compare(before, snapshot(command.workspace)))
