"""Share one server among the commands that use a home.

The first command starts a daemon, which runs the server, restarts it when it exits, and stops it when no command
uses it. Four lock files in the home, prefixed with the server's name, record the state:

    start     held while the server is being started or stopped
    users     shared by every command that uses the server
    keeper    held by the daemon
    running   inherited by the server's processes, so it is free only after the last one exits
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from kelma.errors import KelmaError
from kelma.runtime import locks
from kelma.runtime.child_process import ChildProcess
from kelma.runtime.home import create_home, get_lock_path, get_log_path, get_socket_directory
from kelma.runtime.log_files import read_failure_reason, rotate_log
from kelma.runtime.servers import POSTGRES, REDIS, Server

START_TIMEOUT_SECONDS = 600  # Postgres may need crash recovery.
STOP_TIMEOUT_SECONDS = 60
DAEMON_LOCK = "keeper"  # Every version that may run in a home must use the same file name.


def _get_server_lock_path(home: Path, server: Server, kind: str) -> Path:
    return get_lock_path(home, f"{server.name}-{kind}")


@contextlib.contextmanager
def use_server(home: Path, server: Server) -> Iterator[str]:
    """Start `server` in `home` unless it is running, and yield its URL. The last command to use it stops it."""
    create_home(home)
    user_lock = locks.acquire_shared(_get_server_lock_path(home, server, "users"))
    try:
        ensure_daemon(home, server)
        _wait_for_server(home, server)
        yield server.get_url(home)
    finally:
        # The daemon would stop by itself, but waiting for it ensures that a finished command leaves no process.
        with locks.acquire_exclusive(_get_server_lock_path(home, server, "start")):
            user_lock.close()
            if not locks.is_held(_get_server_lock_path(home, server, "users")):
                _stop_lock_holder(_get_server_lock_path(home, server, DAEMON_LOCK), signal.SIGTERM)


def ensure_daemon(home: Path, server: Server) -> None:
    """Start the daemon of `server` in `home`, unless it is running."""
    with locks.acquire_exclusive(_get_server_lock_path(home, server, "start")):
        if not locks.is_held(_get_server_lock_path(home, server, DAEMON_LOCK)):
            _start_daemon(home, server)


def _wait_for_server(home: Path, server: Server) -> None:
    def is_ready_or_failed() -> bool:
        with locks.acquire_exclusive(_get_server_lock_path(home, server, "start")):
            return server.is_ready(home) or not locks.is_held(_get_server_lock_path(home, server, DAEMON_LOCK))

    if not locks.poll_until(is_ready_or_failed, START_TIMEOUT_SECONDS) or not server.is_ready(home):
        raise KelmaError(
            f"The local {server.name} didn't start: {read_failure_reason(get_log_path(home, server.name))}"
        )


def _start_daemon(home: Path, server: Server) -> None:
    program = server.install(home)
    # A server whose daemon was killed may still be shutting down.
    _stop_lock_holder(_get_server_lock_path(home, server, "running"), server.build_child(home, program).stop_signal)
    path = _get_server_lock_path(home, server, DAEMON_LOCK)
    with locks.acquire_exclusive(path) as lock_file, get_log_path(home, server.name).open("ab") as log:
        daemon = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, server.name, home, program, str(lock_file.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            pass_fds=[lock_file.fileno()],
            start_new_session=True,
        )
        path.write_text(str(daemon.pid))


def _stop_lock_holder(path: Path, stop_signal: signal.Signals) -> None:
    """Send `stop_signal` to the process whose id is in the lock file `path`, and wait until the lock is free."""
    if locks.is_held(path):
        with contextlib.suppress(ProcessLookupError, ValueError):
            os.kill(int(path.read_text()), stop_signal)
        if not locks.poll_until(lambda: not locks.is_held(path), STOP_TIMEOUT_SECONDS):
            raise KelmaError(
                f"The process that holds {path} did not stop in {STOP_TIMEOUT_SECONDS} s. Kill it, and retry."
            )


def _start_server(home: Path, server: Server, child: ChildProcess) -> None:
    child.stop()
    path = _get_server_lock_path(home, server, "running")
    with locks.acquire_exclusive(path) as lock_file:
        server.prepare_start(home)
        child.popen_options["pass_fds"] = [lock_file.fileno()]
        child.start()
        path.write_text(str(child.process and child.process.pid))


def _stop_server(home: Path, server: Server, child: ChildProcess) -> None:
    if child.process:
        child.stop()
        shutil.rmtree(get_socket_directory(home, server.name), ignore_errors=True)


def _run_daemon(home: Path, server: Server, program: Path, daemon_lock_fd: int) -> None:
    """Run `server`, restart it when it exits, and stop it when no command uses it."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # A shell's background job ignores SIGINT, which the watchdog and the server would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    child = server.build_child(home, program)
    try:
        _start_server(home, server, child)
        locks.poll_until(lambda: not child.is_alive or server.is_ready(home), START_TIMEOUT_SECONDS)
        if child.process and child.process.poll() not in (None, -signal.SIGKILL):
            return  # The server cannot start. A killed one is restarted, as a command may already be using it.
        while True:
            if child.is_due_to_start:
                _start_server(home, server, child)
            rotate_log(child.log_file)
            start_lock = locks.try_acquire_exclusive(_get_server_lock_path(home, server, "start"))
            with start_lock or contextlib.nullcontext():
                if start_lock and not locks.is_held(_get_server_lock_path(home, server, "users")):
                    _stop_server(home, server, child)
                    # Release this before the start lock, so that no command joins an exiting daemon.
                    os.close(daemon_lock_fd)
                    return
            time.sleep(0.25)
    finally:
        _stop_server(home, server, child)


if __name__ == "__main__":
    name, home, program, daemon_lock_fd = sys.argv[1:]
    _run_daemon(Path(home), {"postgres": POSTGRES, "redis": REDIS}[name], Path(program), int(daemon_lock_fd))
