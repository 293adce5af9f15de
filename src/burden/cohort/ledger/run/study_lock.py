"""One command at a time for each job on a study. The system drops the lock of a process that dies."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from burden.core.errors import from_os_error
from burden.core.state import STATE_FOLDER


@contextmanager
def study_lock(folder: Path, job: str, while_waiting: str = "") -> Iterator[None]:
    lock = FileLock(folder / STATE_FOLDER / f"{job}.lock")
    with ExitStack() as stack:
        try:
            try:
                stack.enter_context(lock.acquire(blocking=False))
            except Timeout:
                sys.stderr.write(while_waiting)
                stack.enter_context(lock.acquire())
        except OSError as error:
            raise from_os_error(error, lock.lock_file) from None
        yield
