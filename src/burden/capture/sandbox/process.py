"""Run one process tree within its limits."""

import os
import re
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from burden.capture.sandbox.model import Command, Ending, Outcome
from burden.core.limits import MIB

_POLL_SECONDS = 0.02
_BATCH_SECONDS = 0.001  # Waking for each line of a trace would slow the tracer.
_DRAIN_SECONDS = 2
_MOST_PROCESSES = 512
_PIPE_BYTES = 256 * MIB

Cut = tuple[Ending, str]
"""Why we ended a run."""


class Pipe:
    """A pipe of ours that bubblewrap or strace writes to."""

    def __init__(self) -> None:
        self.reader, self.writer = os.pipe()
        self.data = bytearray()
        self._open = [self.writer, self.reader]

    def close_writer(self) -> None:
        if self.writer in self._open:
            self._open.remove(self.writer)
            os.close(self.writer)

    def close(self) -> None:
        while self._open:
            os.close(self._open.pop())


class Launch(NamedTuple):
    argv: Sequence[str]
    env: Mapping[str, str]
    descriptors: Sequence[int] = ()
    pipes: Sequence[Pipe] = ()
    first_pid: Callable[[], int | None] = lambda: None
    """The sandbox's process 1, once known."""


def supervise(launch: Launch, command: Command) -> Outcome:
    with tempfile.TemporaryFile() as stdin:
        stdin.write(command.stdin)
        stdin.seek(0)
        process = subprocess.Popen(
            launch.argv,
            env=launch.env,
            cwd=command.workspace,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=launch.descriptors,
            start_new_session=True,
        )
    with process, _group_dies_with_us(process.pid):
        try:
            cut, streams = _collect(process, launch, command)
        finally:
            _kill(process)
    stdout, stderr = (stream[: command.output_bytes].decode(errors="replace") for stream in streams)
    if cut:
        return Outcome(cut[0], None, stdout, stderr, reason=cut[1])
    # Like every shell, the launcher reports death by a signal as 128 plus its number.
    number = -process.returncode if process.returncode < 0 else process.returncode - 128
    if 0 < number < 32:
        return Outcome("crashed", None, stdout, stderr, reason=f"Killed by {signal.Signals(number).name}.")
    raw = bytes(streams[0]) if "\N{REPLACEMENT CHARACTER}" in stdout else b""
    return Outcome("completed", process.returncode, stdout, stderr, raw_stdout=raw)


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _collect(
    process: subprocess.Popen[bytes], launch: Launch, command: Command
) -> tuple[Cut | None, list[bytearray]]:
    streams = [bytearray(), bytearray()]
    cut: Cut | None = None
    started = checked = time.monotonic()
    ended: float | None = None
    with selectors.DefaultSelector() as selector:
        for output, data in zip(filter(None, (process.stdout, process.stderr)), streams, strict=True):
            selector.register(output, selectors.EVENT_READ, data)
        for pipe in launch.pipes:
            selector.register(pipe.reader, selectors.EVENT_READ, pipe.data)
        while ended is None or (selector.get_map() and time.monotonic() < ended + _DRAIN_SECONDS):
            # Once only our own write ends hold pipes open, the exit is about to come.
            is_closing = len(selector.get_map()) <= len(launch.pipes)
            for key, _ in selector.select(0.001 if is_closing else _POLL_SECONDS):
                if chunk := os.read(key.fd, MIB):
                    key.data.extend(chunk)
                else:
                    selector.unregister(key.fileobj)
            time.sleep(_BATCH_SECONDS)
            now = time.monotonic()
            if ended is None and process.poll() is not None:
                ended = now
            cut = cut or _overflow(streams, launch, command)
            if ended is None and now > checked + _POLL_SECONDS:
                checked = now
                cut = cut or _overrun(now - started, launch, command)
            if ended is None and cut:
                _kill(process)
            for pipe in launch.pipes if ended is not None or launch.first_pid() else ():
                pipe.close_writer()
            if ended is not None and not launch.pipes:
                _kill(process)
    return cut, streams


def _overflow(streams: list[bytearray], launch: Launch, command: Command) -> Cut | None:
    if sum(map(len, streams)) > command.output_bytes:
        return "crashed", f"It printed more than the limit of {command.output_bytes:,} bytes."
    if any(len(pipe.data) > _PIPE_BYTES for pipe in launch.pipes):
        return "crashed", f"Its trace passed the limit of {_PIPE_BYTES // MIB} MiB."
    return None


def _overrun(seconds: float, launch: Launch, command: Command) -> Cut | None:
    if command.stop and command.stop.is_set():
        return "completed", "Stopped early."
    if seconds > command.timeout:
        return "timed-out", f"It, or a process that it started, still ran after {command.timeout:g} s."
    pid = launch.first_pid()
    processes = _processes(pid) if pid else []
    if len(processes) > _MOST_PROCESSES:
        return "crashed", f"It ran more than the limit of {_MOST_PROCESSES} processes."
    # Memory in use, not address space, of which Node and Bun reserve terabytes. The first sum is
    # cheap, but counts the pages that forks share many times.
    if all(
        sum(_bytes(process / file, field) for process in processes) > command.memory_bytes
        for file, field in (("status", "Rss(?:Anon|Shmem)"), ("smaps_rollup", "Pss"))
    ):
        return "crashed", f"It used more than the limit of {command.memory_bytes // MIB:,} MiB of memory."
    return None


def _processes(first_pid: int) -> list[Path]:
    proc = Path(f"/proc/{first_pid}/root/proc")
    try:
        # Until the sandbox is built, this is still the machine's own /proc.
        if proc.stat().st_dev == os.stat("/proc").st_dev:
            return []
        return [proc / name for name in os.listdir(proc) if name.isdigit()]
    except OSError:
        return []


def _bytes(path: Path, field: str) -> int:
    try:
        return 1024 * sum(map(int, re.findall(rf"(?m)^{field}:\s+(\d+)", path.read_text(errors="replace"))))
    except OSError:
        return 0


def after_death(script: str, argument: str) -> subprocess.Popen[bytes]:
    """Cleans up even if this process is killed, when no `finally` runs.

    The shell waits on a pipe that only this process can write to, and that the kernel closes with it.
    """
    return subprocess.Popen(
        ["/bin/sh", "-c", f"read _; {script}", "sh", argument],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )


@contextmanager
def _group_dies_with_us(leader: int) -> Iterator[None]:
    """bubblewrap dies with its parent, but strace does not, and nor does an unconfined command."""
    with after_death('kill -s KILL -- "-$1"', str(leader)) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()
