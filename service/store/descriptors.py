"""Syncing and locking files and folders."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def opened(path: Path) -> Iterator[int]:
    """The descriptor of a file or a folder."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def try_lock(descriptor: int, mode: int = fcntl.LOCK_EX) -> bool:
    """The lock ends when the descriptor is closed, as by the death of its process."""
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def sync(*paths: Path) -> None:
    """A new file's name is on the disk only once its folder has been synced too."""
    for path in paths:
        with opened(path) as descriptor:
            os.fsync(descriptor)


def write_private(path: Path, text: str) -> None:
    path.unlink(missing_ok=True)
    path.touch(mode=0o600)
    path.write_text(text)
    sync(path, path.parent)
