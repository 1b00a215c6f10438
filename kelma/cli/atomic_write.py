"""Atomic file writes."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import IO


@contextlib.contextmanager
def open_atomic(path: Path, private: bool = False) -> Iterator[IO[bytes]]:
    """Yield a stream whose content replaces `path` if the block succeeds. `private` sets the mode to 0600.

    click's atomic file is not used, because it replaces the old file even when the write fails.
    """
    temporary_path = path.with_name(f".kelma-{secrets.token_hex(8)}.part")
    try:
        temporary_path.touch(0o600 if private else 0o666, exist_ok=False)
        with temporary_path.open("wb") as stream:
            if path.exists() and not private:
                temporary_path.chmod(path.stat().st_mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
