"""Replacing a folder so that no reader, and no crash, sees a part of it."""

import errno
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from burden.core.errors import InputError, from_os_error

_STAGING_NAME = re.compile(r"\.burden-[0-9a-f]{12}\.staging")
_UNLISTABLE = 0o300
_CANNOT_EXCHANGE = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)
_AT_FDCWD = -100
_EXCHANGE = 2  # Both RENAME_EXCHANGE on Linux and RENAME_SWAP on macOS.


@contextmanager
def staged_folder(destination: Path) -> Iterator[Path]:
    """An empty folder with the destination's name, which takes its place if the block succeeds."""
    with scratch_folder(destination.parent) as scratch:
        staged = scratch / destination.name
        staged.mkdir()
        yield staged
        swap_in(staged, destination)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """An empty folder under `parent`, removed when the block ends or, after a kill, by the next run.

    It lies in a staging folder that is hidden and cannot be listed, so a search of `parent` misses it.
    """
    staging = parent / f".burden-{os.urandom(6).hex()}.staging"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(parent)
        staging.mkdir(_UNLISTABLE)
        try:
            with _lock(staging):
                (staging / "new").mkdir()
                yield staging / "new"
        finally:
            with suppress(OSError):
                _remove_staging(staging)
    except OSError as error:
        raise _with_final_path(from_os_error(error), staging) from None
    except InputError as error:
        if error.code != "FILE-UNUSABLE":
            raise
        raise _with_final_path(error, staging) from None


def _with_final_path(error: InputError, staging: Path) -> InputError:
    """The staging folder is gone by the time that anyone reads the message."""
    path = Path(error.path or staging)
    if not path.is_relative_to(staging):
        return error
    real = staging.parent.joinpath(*path.relative_to(staging).parts[1:])
    return InputError(error.code, error.message, real, error.line)


def swap_in(staged: Path, destination: Path) -> None:
    """Move a child of the scratch folder of `destination.parent` into place."""
    _flush(staged)
    if not os.path.lexists(destination):
        staged.rename(destination)
    elif not _exchange(staged, destination):
        # Two steps. If the second never happens, `_remove_staging` puts the old copy back.
        backup = staged.parent.with_name("old")
        backup.mkdir()
        destination.rename(backup / destination.name)
        staged.rename(destination)
        backup.rename(backup.with_name("replaced"))


def is_within(path: Path, folder: Path) -> bool:
    """Whether `path` is or lies in `folder`, however either is spelled. It need not exist."""
    if not folder.exists():
        return False
    target = Path(os.path.realpath(path))
    steps = [target, *target.parents]
    if path.is_symlink():
        home = Path(os.path.realpath(path.parent))
        steps += [home, *home.parents]
    return any(step.exists() and step.samefile(folder) for step in steps)


def _exchange(one: Path, other: Path) -> bool:
    """Swap two paths in one step. False where the system or the file system cannot."""
    import ctypes

    if os.name != "posix":
        return False
    libc = ctypes.CDLL(None, use_errno=True)
    if hasattr(libc, "renameat2"):
        failed = libc.renameat2(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _EXCHANGE)
    elif hasattr(libc, "renamex_np"):
        failed = libc.renamex_np(bytes(one), bytes(other), _EXCHANGE)
    else:
        return False
    code = ctypes.get_errno()
    if failed and code not in _CANNOT_EXCHANGE:
        raise OSError(code, os.strerror(code), str(other))
    return not failed


def _flush(root: Path) -> None:
    """Without this, a power cut could keep the rename and lose the contents."""
    for folder, _, names in os.walk(root):
        for path in (Path(folder, name) for name in names):
            if path.is_file() and not path.is_symlink():
                with path.open("rb" if os.name == "posix" else "r+b") as stream:
                    os.fsync(stream.fileno())


@contextmanager
def _lock(staging: Path) -> Iterator[BinaryIO]:
    """Raises OSError if a live run has the folder. The system drops the lock of one that dies."""
    lock = staging / "lock"
    if sys.platform == "win32":
        lock.unlink(missing_ok=True)  # Windows refuses while another process has it open.
    with lock.open("ab") as stream:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield stream


def _remove_abandoned(parent: Path) -> None:
    for staging in parent.iterdir():
        if _STAGING_NAME.fullmatch(staging.name) and not staging.is_symlink():
            with suppress(OSError):
                with _lock(staging):
                    pass
                _remove_staging(staging)


def _remove_staging(staging: Path) -> None:
    for old in (staging / "old").glob("*"):
        if not os.path.lexists(staging.parent / old.name):
            old.rename(staging.parent / old.name)
    # Emptied before it becomes listable.
    for name in ("new", "old", "replaced"):
        with suppress(FileNotFoundError):
            shutil.rmtree(staging / name)
    staging.chmod(0o700)
    shutil.rmtree(staging)
