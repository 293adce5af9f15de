"""The lock on a study's file. It is on the file itself, so nothing is written and no lock file is left."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

# NFS gives EBADF for a file that is open only for reading.
_NO_LOCKS = (errno.ENOLCK, errno.ENOTSUP, errno.EBADF)


@contextmanager
def locked(stream: BinaryIO, *, optional: bool = False) -> Iterator[None]:
    """The system drops the lock of a process that dies. An `optional` one is skipped where there are none."""
    from filelock import lock_descriptor, unlock_descriptor  # Slow to load.

    with ExitStack() as stack:
        try:
            lock_descriptor(stream.fileno(), poll_interval=0.005)
            stack.callback(unlock_descriptor, stream.fileno())
        except OSError as error:
            if not optional or error.errno not in _NO_LOCKS:
                raise
        yield
