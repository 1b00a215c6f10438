"""The log files of child processes. On a full disk, lines are dropped and no process fails."""

import contextlib
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import IO

MAX_LOG_BYTES = 10_000_000

LineFilter = Callable[[bytes], bytes]


def rotate_log(log_file: Path) -> None:
    """Rotate `log_file` if it exceeds MAX_LOG_BYTES, by copying and truncating, as its writer keeps it open."""
    with contextlib.suppress(OSError):
        if log_file.stat().st_size > MAX_LOG_BYTES:
            try:
                shutil.copyfile(log_file, log_file.with_suffix(".old"))
            finally:
                os.truncate(log_file, 0)


def copy_filtered_output(output: IO[bytes], line_filter: LineFilter, log_file: Path) -> None:
    """Append each line of `output` to `log_file`, after applying `line_filter`."""
    with output:
        for line in filter(None, map(line_filter, output)):
            with contextlib.suppress(OSError), log_file.open("ab") as file:
                file.write(line)


def read_failure_reason(log_file: Path) -> str:
    """Return the line near the end of `log_file` that best explains why its process exited."""
    content = log_file.read_text(errors="replace") if log_file.exists() else ""
    messages = [
        message for line in content.rpartition("\n")[0].splitlines()[-5:] if (message := _extract_error_message(line))
    ]
    fatal_messages = [line for line in messages if "FATAL" in line or "PANIC" in line]
    return f"{(fatal_messages or messages or ['It logged no error.'])[-1]} (see {log_file})"


def _extract_error_message(line: str) -> str:
    """Return the message of the log `line`, or an empty string for a JSON record at the info level."""
    with contextlib.suppress(ValueError, TypeError, KeyError):
        record = json.loads(line)
        return "" if record["level"] == "info" else record["message"]
    return line.strip()
