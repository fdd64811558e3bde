"""Atomic file writes, and flushes to permanent storage."""

import errno
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
lazy import ctypes
lazy import fcntl
lazy from concurrent.futures import ThreadPoolExecutor

_FLUSH_THREAD_COUNT = 32
_MIN_SYNCFS_FILE_COUNT = 100  # `syncfs` also waits for the writes of other programs.


@contextmanager
def atomic_write(
    path: Path, *, fsync: bool = True, batched: bool = False, mode: int = 0o666
) -> Iterator[Path]:
    """Yield an empty temporary file beside `path`, which replaces `path` if the block succeeds.

    Args:
        path: The destination.
        fsync: Whether to flush the file and its directory. Without it, the write is atomic across a process
            crash but not across a power failure.
        batched: Whether to flush only the file, because the caller calls `flush_directory` after many writes.
        mode: The file's permissions, before the umask.
    """
    temporary_path = path.with_name(f".{path.name[:40]}.{os.urandom(6).hex()}.part")
    temporary_path.touch(mode, exist_ok=False)
    try:
        yield temporary_path
        if fsync:
            _flush_path(temporary_path, full=not batched)
        temporary_path.replace(path)
    except BaseException:
        temporary_path.unlink(missing_ok=True)
        raise
    if fsync and not batched:
        flush_directory(path.parent)


def write_atomically(
    path: Path, data: bytes, *, fsync: bool = True, batched: bool = False, mode: int = 0o666
) -> None:
    """Replace the contents of `path` with `data`. See `atomic_write` for the other parameters."""
    with atomic_write(path, fsync=fsync, batched=batched, mode=mode) as temporary_path:
        temporary_path.write_bytes(data)


def flush_files(paths: Collection[Path]) -> None:
    """Flush the files `paths`, and then their directories."""
    directories = {path.parent for path in paths}
    if len(paths) < _MIN_SYNCFS_FILE_COUNT or not all(map(_try_flush_file_system, directories)):
        # The file system combines concurrent flushes into few journal commits.
        with ThreadPoolExecutor(_FLUSH_THREAD_COUNT) as executor:
            list(executor.map(_flush_path, paths))
    for directory in directories:
        flush_directory(directory)


def _try_flush_file_system(directory: Path) -> bool:
    """Flush the file system of `directory` with Linux's `syncfs`, and return whether that succeeded."""
    if sys.platform != "linux":
        return False
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        return bool(ctypes.CDLL(None).syncfs(descriptor) == 0)
    finally:
        os.close(descriptor)


def flush_directory(directory: Path) -> None:
    """Flush the entries of `directory`. On macOS, this also persists all earlier flushes to its drive."""
    try:
        _flush_path(directory, full=True)
    except OSError as error:
        # Windows cannot open a directory, and some network file systems cannot flush one.
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EBADF, errno.EINVAL, errno.ENOTSUP):
            raise


def _flush_path(path: Path, *, full: bool = False) -> None:
    """Call `fsync` on `path`. With `full`, also empty the drive's cache, which `fsync` on macOS does not."""
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        if sys.platform == "darwin" and full:
            with suppress(OSError):  # Not every file system supports it.
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
                return
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
