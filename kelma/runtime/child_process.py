"""A restartable child process that never outlives its parent."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kelma.backoff import Backoff
from kelma.runtime import locks
from kelma.runtime.log_files import LineFilter, copy_filtered_output

RESTART_BACKOFF = Backoff(0.5, 30)

# macOS has no parent-death signal, so a shell in the child's process group reads a pipe that only the parent holds.
# When the pipe closes, the shell sends the stop signal, waits for the grace period, and kills the group.
WATCHDOG_SCRIPT = """
read _; kill -s "$2" "$1"; i=0
while [ $((i += 1)) -le "$3" ] && kill -0 "$1"; do sleep 0.1; done
kill -s KILL 0
"""


@dataclass
class ChildProcess:
    command: Sequence[str]
    log_file: Path
    stop_signal: signal.Signals = signal.SIGTERM
    grace_seconds: int = 10  # between the stop signal and SIGKILL
    popen_options: dict[str, Any] = field(default_factory=dict)
    line_filter: LineFilter | None = None  # applied to each output line before it is logged
    log_thread: threading.Thread | None = None
    process: subprocess.Popen[bytes] | None = None
    watchdog: subprocess.Popen[bytes] | None = None
    started_at: float = 0.0
    restart_delay_seconds: float = 0.0
    restart_count: int = 0
    failure_count: int = 0  # consecutive starts that ended early

    @property
    def is_alive(self) -> bool:
        return self.process is not None and self.process.poll() is None

    @property
    def is_due_to_start(self) -> bool:
        """Whether the process is not running and its restart delay has passed."""
        return not self.is_alive and time.monotonic() >= self.started_at + self.restart_delay_seconds

    def start(self) -> None:
        """Start the process in its own process group, with its watchdog, and compute the next restart delay."""
        self.restart_count += self.process is not None
        self.kill_process_group()
        exited_early = time.monotonic() < self.started_at + self.restart_delay_seconds + 5
        self.failure_count = self.failure_count + 1 if exited_early else 1
        self.started_at, self.restart_delay_seconds = time.monotonic(), RESTART_BACKOFF.get_delay(self.failure_count)
        with self.log_file.open("ab") as log:
            streams: dict[str, Any] = {
                "stdout": subprocess.PIPE if self.line_filter else log,
                "stderr": subprocess.STDOUT,
            }
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, process_group=0, **streams, **self.popen_options
            )
        if self.line_filter:
            self.log_thread = threading.Thread(
                target=copy_filtered_output, args=(self.process.stdout, self.line_filter, self.log_file), daemon=True
            )
            self.log_thread.start()
        arguments = [str(self.process.pid), self.stop_signal.name.removeprefix("SIG"), str(10 * self.grace_seconds)]
        with contextlib.suppress(PermissionError):  # The child has already exited, so its group does not exist.
            self.watchdog = subprocess.Popen(
                ["/bin/sh", "-c", WATCHDOG_SCRIPT, "kelma-watchdog", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=self.process.pid,
            )

    def stop(self) -> None:
        stop_children([self])

    def kill_process_group(self) -> None:
        """Kill the rest of the process group, such as pool processes whose parent was killed."""
        if self.process:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        if self.watchdog:
            self.watchdog.communicate()
        if self.log_thread:
            # Wait for the final output, with a timeout: a grandchild may still hold the pipe.
            self.log_thread.join(2)
        self.process = self.watchdog = self.log_thread = None


def stop_children(children: Sequence[ChildProcess]) -> None:
    """Send each of `children` its stop signal, wait for the longest grace period, and kill those that remain."""
    try:
        for child in children:
            if child.process:
                child.process.send_signal(child.stop_signal)
        grace_seconds = max((child.grace_seconds for child in children), default=0)
        locks.poll_until(lambda: not any(child.is_alive for child in children), grace_seconds)
    finally:
        for child in children:
            child.kill_process_group()
