"""File locks. The kernel releases one when its last holder exits, so they show liveness even after SIGKILL."""

import fcntl
import time
from collections.abc import Callable
from pathlib import Path
from typing import TextIO


def acquire_shared(path: Path) -> TextIO:
    """Acquire a shared lock on `path`, which is held until the returned file is closed."""
    return _open_locked(path, fcntl.LOCK_SH)


def acquire_exclusive(path: Path) -> TextIO:
    """Wait for an exclusive lock on `path`, which is held until the returned file is closed."""
    return _open_locked(path, fcntl.LOCK_EX)


def try_acquire_exclusive(path: Path) -> TextIO | None:
    """Acquire an exclusive lock on `path` without waiting, or return None if it is held."""
    try:
        return _open_locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return None


def is_held(path: Path) -> bool:
    """Return whether any process holds a lock on `path`."""
    file = try_acquire_exclusive(path)
    if file:
        file.close()
    return file is None


def _open_locked(path: Path, operation: int) -> TextIO:
    file = path.open("a")
    try:
        fcntl.flock(file, operation)
    except BaseException:
        file.close()
        raise
    return file


def poll_until(condition: Callable[[], object], timeout_seconds: float) -> bool:
    """Poll `condition` for up to `timeout_seconds`, and return whether it became true."""
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
