"""A room in which packages can be installed. It lasts from its set-up, through the agent, to its checks."""

import shlex
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from burden.capture import inside
from burden.capture.causes import cause_of
from burden.capture.sandbox import HOME, Command, Outcome, Sandbox, programs
from burden.capture.sandbox.layout import SYSTEM_PATH
from burden.capture.trial import INTERRUPTED, AttemptLimits, Blob, Job, Record, Trial
from burden.capture.trial_files import write_files
from burden.core.errors import InputError
from burden.core.hosts import PACKAGE_INDEXES

_PREFIX, _TOOLS = ".local", ".local/tools"
_NEWCOMERS_TOOLS = (
    *("node", "npm", "npx", "corepack", "yarn", "pnpm", "bun", "uv", "uvx", "pipx"),
    *("bash", "git", "make", "cmake", "just", "go", "rg"),
)
_FETCHED = {"uv": "uv", "uvx": "uv", "pipx": "pipx"}
"""Installers that a README takes for granted, with their packages."""
_FETCH = """#!/bin/sh
bin=$(dirname "$0")/../bin
"$bin/python3" -m pip install --quiet {package} >&2 && exec "$bin/{name}" "$@"
"""


class FurnishedRoom:
    """`~/.local` is an empty Python environment and npm's prefix.

    The user's PATH is left out: it may hold the very project, already installed.
    """

    def __init__(
        self, trial: Trial, sandbox: Sandbox, bounds: AttemptLimits, scratch: Path, shared: dict[str, Path]
    ) -> None:
        self._trial, self._sandbox, self._bounds, self._shared = trial, sandbox, bounds, shared
        self._workspace, self._home = scratch / "workspace", scratch / "home"
        self._inside = sandbox.inside(HOME, self._home)
        self._kept = {"/tmp": scratch / "tmp"} if self._inside == HOME else {}
        self._tools = {name: found.path for name in _NEWCOMERS_TOOLS if (found := programs.find(name))}

    def set_up(self) -> None:
        """Raises InputError, which blocks the attempt."""
        tools = self._home / _TOOLS
        for folder in (tools, *self._kept.values()):
            folder.mkdir(parents=True)
        for name, path in self._tools.items():
            (tools / name).symlink_to(path)
        for name in _FETCHED.keys() - self._tools.keys() if PACKAGE_INDEXES in self._trial.network else ():
            write_files(tools, {name: Blob(_FETCH.format(name=name, package=_FETCHED[name]).encode(), True)})
        if programs.find("python3"):
            argv = ("python3", "-Ic", inside.source("prepare.py").decode(), f"{self._inside}/{_PREFIX}")
            self._require("The room's Python could not be made.", Job(argv))
        if self._trial.setup:
            self._require(f"`setup` failed: {shlex.quote(self._trial.setup.argv[-1])}.", self._trial.setup)

    def around(self, command: Command) -> Command:
        home = self._inside
        own = [f"{home}/{_PREFIX}/bin", f"{home}/.cargo/bin", f"{home}/go/bin"]
        variables = {
            "PATH": ":".join([f"{home}/{_TOOLS}", *SYSTEM_PATH]),
            "npm_config_prefix": f"{home}/{_PREFIX}",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "UV_LINK_MODE": "copy",
        }
        return replace(
            command,
            env={**command.env, **variables},
            path=[*own, *command.path],
            programs=[*command.programs, *self._tools],
            writable={**command.writable, **self._kept},
        )

    def check(self) -> dict[str, Record]:
        """Each has its own copy of all that the agent left, so that none can prepare another's success."""
        records = {}
        for number, (name, job) in enumerate(self._trial.checks.items(), 1):
            started = time.monotonic()
            outcome = self._run(job) if number == len(self._trial.checks) else self._run_on_copy(job)
            was_stopped = outcome.ended == "completed" and outcome.exit_code is None
            records[name] = Record(
                "blocked" if was_stopped else outcome.ended,
                INTERRUPTED if was_stopped else outcome.reason,
                seconds=round(time.monotonic() - started, 3),
                exit_code=outcome.exit_code,
                stdout=outcome.stdout,
                stderr=outcome.stderr,
                connections=outcome.connections,
            )
        return records

    def _require(self, what: str, job: Job) -> None:
        outcome = self._run(job)
        if outcome.exit_code != 0:
            why = f"It exited {outcome.exit_code}." if outcome.exit_code else outcome.reason or INTERRUPTED
            said = cause_of(outcome.stderr.strip() or outcome.stdout)
            raise InputError("USAGE", f"{what} {why} {said}".strip())

    def _run_on_copy(self, job: Job) -> Outcome:
        with TemporaryDirectory(prefix="burden-check-") as folder:
            parts = (self._workspace, self._home, *self._kept.values())
            # It keeps times, hard links and sockets, and shares blocks where the disk can.
            done = subprocess.run(["cp", "-a", *parts, folder], capture_output=True, check=False)
            if done.returncode:
                said = cause_of(done.stderr.decode(errors="replace"))
                return Outcome("blocked", reason=f"The room could not be copied. {said}")
            copy = FurnishedRoom(self._trial, self._sandbox, self._bounds, Path(folder), self._shared)
            return copy._run(job)

    def _run(self, job: Job) -> Outcome:
        command = Command(
            job.argv,
            self._workspace,
            read_only=self._shared,
            env=self._trial.variables,
            path=self._trial.path,
            stdin=job.stdin,
            timeout=job.timeout,
            home=self._home,
            stop=self._bounds.stop,
            lists_changes=False,
            hosts=self._trial.network,
        )
        return self._sandbox.run(self.around(command))
