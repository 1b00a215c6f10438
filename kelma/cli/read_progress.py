"""Measure how much of the input files has been read."""

import weakref
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from kelma.formats.archives import InputFile, create_input_file


class ReadProgress:
    """Provides the `files` at the named `paths`, and tracks the offsets of their streams."""

    def __init__(self, paths: Sequence[tuple[Path, str]]) -> None:
        self.files: list[InputFile] = []
        self.total_bytes = 0
        self._preceding_bytes: weakref.WeakKeyDictionary[IO[bytes], int] = weakref.WeakKeyDictionary()
        for path, name in paths:
            self.files.append(self._track_file(create_input_file(path, name), self.total_bytes))
            self.total_bytes += path.stat().st_size

    def _track_file(self, file: InputFile, preceding_bytes: int) -> InputFile:
        def open_stream() -> IO[bytes]:
            stream = file.open()
            self._preceding_bytes[stream] = preceding_bytes
            return stream

        return replace(file, open=open_stream)

    def get_read_bytes(self) -> int:
        """Return the furthest offset of an open stream, counting the files before it."""
        offsets = (start + stream.tell() for stream, start in self._preceding_bytes.items() if not stream.closed)
        return max(offsets, default=self.total_bytes)
