"""A durable FIFO queue of changes, between a source and kelma's API.

Changes are JSON lines in numbered files, each small enough for one request. One thread writes and another reads.
"""

import contextlib
import errno
import json
import os
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from datetime import datetime
from io import FileIO
from pathlib import Path

from kelma.sources.client import encode_compact_json
from kelma.sources.events import Change

MAX_FILE_CHANGES = 900  # The API accepts 1,000 per request, and one event's changes stay in one file.
MAX_FILE_BYTES = 2**19  # Proxies often reject a body of over 1 MB.


class Spool:
    """The queue's files and the source's cursor, in `directory`."""

    def __init__(self, directory: Path, max_bytes: int) -> None:
        self.directory, self.max_bytes = directory, max_bytes
        self.lock = threading.Lock()
        self.files = deque(sorted(directory.glob("[0-9]*.jsonl")))
        self.size_bytes = sum(path.stat().st_size for path in self.files)
        self.open_file: FileIO | None = None  # never from an earlier run, which may end in a partial line
        self.open_file_change_count = 0

    def append_changes(self, changes: Sequence[Change]) -> None:
        """Append `changes`. They then survive a process crash and, after `save_cursor`, a machine crash."""
        data = b"".join(encode_compact_json(change) + b"\n" for change in changes)
        with self.lock:
            file = self.open_file or self._open_next_file()
            try:
                written_bytes = file.write(data)
                self.size_bytes += written_bytes
                if written_bytes < len(data):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            except OSError:
                self._close_open_file()
                raise
            self.open_file_change_count += len(changes)
            if self.open_file_change_count >= MAX_FILE_CHANGES or file.tell() >= MAX_FILE_BYTES:
                self._close_open_file()

    @contextlib.contextmanager
    def consume_oldest_file(self) -> Iterator[list[Change]]:
        """Yield the changes in the oldest file, and delete the file if the block exits without an error."""
        with self.lock:
            if len(self.files) == 1:
                self._close_open_file()
            path = self.files[0]
        content = path.read_bytes()
        yield list(_parse_changes(content))
        with self.lock:
            path.unlink()
            self.files.popleft()
            self.size_bytes -= len(content)

    def load_cursor(self) -> datetime | None:
        """Return the saved cursor, or None if there is none."""
        with contextlib.suppress(FileNotFoundError):
            return datetime.fromisoformat((self.directory / "cursor").read_text().strip())
        return None

    def save_cursor(self, cursor: datetime) -> None:
        """Save `cursor`, after flushing every appended change to disk."""
        with self.lock:
            if self.open_file:
                os.fsync(self.open_file.fileno())
            fsync_path(self.directory)
        write_atomically(self.directory / "cursor", cursor.isoformat())

    def close(self) -> None:
        """Flush and close the open file."""
        with self.lock:
            self._close_open_file()

    def _open_next_file(self) -> FileIO:
        """Create the next numbered file, and return it open for writing."""
        path = self.directory / f"{int(self.files[-1].stem) + 1 if self.files else 1:012}.jsonl"
        self.open_file, self.open_file_change_count = FileIO(path, "x"), 0
        self.files.append(path)
        return self.open_file

    def _close_open_file(self) -> None:
        """Flush and close the open file, if any, so that the next change starts a new one."""
        file, self.open_file = self.open_file, None
        if file:
            with file:
                os.fsync(file.fileno())


def _parse_changes(content: bytes) -> Iterator[Change]:
    """Yield the changes in `content`, skipping a line that a crash or a full disk truncated.

    The saved cursor precedes such a line, so its event is replayed.
    """
    for line in content.splitlines():
        with contextlib.suppress(ValueError):
            yield Change(*json.loads(line))


def write_atomically(path: Path, text: str) -> None:
    """Replace the content of `path` with `text`. A crash leaves either the old content or the new."""
    temporary_path = path.with_suffix(".new")
    temporary_path.write_text(text)
    fsync_path(temporary_path)
    temporary_path.replace(path)


def fsync_path(path: Path) -> None:
    """Flush the file or directory at `path` to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
