"""A `map` over the cores, for commands so short that starting `multiprocessing` would eat the gain."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO, NoReturn, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_PROCESSES = 8
_ITEMS_PER_PROCESS = 8
"""With fewer, a fork costs more than it saves."""
_BATCHES = 256
"""One byte names a batch, so all fit in a pipe and no two processes can read the same one."""


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The same as `list(map(function, items))`. `function` must only read, and its results must pickle.

    Whatever a worker does not hand back, because it raised or was killed, is done again in this process.
    """
    processes = min(_usable_cores(), _MOST_PROCESSES, len(items) // _ITEMS_PER_PROCESS)
    done = _spread(function, items, processes) if processes > 1 else {}
    return [done[index] if index in done else function(item) for index, item in enumerate(items)]


def _usable_cores() -> int:
    """Windows has no fork. On macOS, or beside another thread, a forked child may hang on a lock."""
    if sys.platform == "linux" and len(sys._current_frames()) == 1:
        return len(os.sched_getaffinity(0))
    return 1


def _spread(function: Callable[[Item], Result], items: Sequence[Item], processes: int) -> dict[int, Result]:
    import pickle

    def share() -> Iterator[tuple[int, Result]]:
        while batch := os.read(batches, 1):
            for index in range(batch[0], len(items), _BATCHES):
                if parent not in (os.getpid(), os.getppid()):
                    return
                with suppress(Exception):
                    yield index, function(items[index])

    def work(answer: BinaryIO) -> NoReturn:
        try:
            for inherited in workers.values():
                inherited.close()
            pickle.dump(dict(share()), answer)
            answer.flush()
        finally:
            os._exit(0)

    parent = os.getpid()
    workers: dict[int, BinaryIO] = {}
    batches, filler = os.pipe()
    os.write(filler, bytes(range(min(len(items), _BATCHES))))
    os.close(filler)
    # No interrupt may fall between a fork and its record. Workers never get one: this process ends them.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        with suppress(OSError):
            for _ in range(processes - 1):
                ends = os.pipe()
                reader: BinaryIO = os.fdopen(ends[0], "rb")
                with os.fdopen(ends[1], "wb") as writer:
                    workers[pid := os.fork()] = reader
                    if not pid:
                        work(writer)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        done = dict(share())
        for reader in workers.values():
            with suppress(Exception):
                done |= pickle.load(reader)
        return done
    finally:
        for pid, reader in workers.items():
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            reader.close()
        os.close(batches)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
