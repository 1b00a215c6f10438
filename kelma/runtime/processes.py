"""Run kelma's web, worker and scheduler processes as children of a command."""

import hashlib
import os
import sys
from pathlib import Path
from typing import TextIO

from kelma.runtime import locks
from kelma.runtime.child_process import ChildProcess
from kelma.runtime.home import get_lock_path, get_log_path
from kelma.runtime.log_files import read_failure_reason, rotate_log
from kelma.runtime.terminal import print_warning
from kelma.settings import read_settings


def build_job_process(home: Path, job: str, *arguments: str, name: str | None = None) -> ChildProcess:
    """Return an unstarted child for `kelma job arguments`, which logs to `home` under `name`, or else `job`.

    Python's -P option keeps files in the working directory from shadowing modules.
    """
    return ChildProcess([sys.executable, "-P", "-m", "kelma.cli", job, *arguments], get_log_path(home, name or job))


def ensure_fork_safety() -> None:
    """On macOS, re-execute the process with the variables without which system libraries abort a forked child."""
    variables = {"OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES", "PGGSSENCMODE": "disable"}
    if sys.platform == "darwin" and not variables.keys() <= os.environ.keys():
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], variables | dict(os.environ))


def restart_if_due(job: str, child: ChildProcess) -> None:
    """Rotate the log of `child`, and start it unless it is running or within its restart delay."""
    rotate_log(child.log_file)
    if child.is_due_to_start:
        if child.process:
            print_warning(f"The {job} process stopped, and is started again. {_describe_exit(child)}")
        child.start()


def _describe_exit(child: ChildProcess) -> str:
    """Return why `child` exited. After a signal, the last line of its log is unrelated, so the signal is named."""
    return_code = child.process and child.process.returncode
    return (
        f"It received signal {-return_code}."
        if return_code and return_code < 0
        else read_failure_reason(child.log_file)
    )


def _get_job_lock_path(job: str) -> Path:
    """Return the path of the lock shared by the processes that run `job` for this home and database."""
    settings = read_settings()
    return get_lock_path(settings.home, f"{job}-{hashlib.sha256(str(settings.database_url).encode()).hexdigest()[:12]}")


def register_job(job: str) -> TextIO:
    """Mark `job` as running, for other commands to see, until the returned file is closed."""
    return locks.acquire_shared(_get_job_lock_path(job))


def is_job_registered(job: str) -> bool:
    """Return whether a process runs `job` for this home and database."""
    # Concurrent checks would see each other's lock.
    with locks.acquire_exclusive(get_lock_path(read_settings().home, "start")):
        return locks.is_held(_get_job_lock_path(job))


def try_register_job(job: str) -> TextIO | None:
    """Register `job` and return its lock file, or return None if it is already registered."""
    with locks.acquire_exclusive(get_lock_path(read_settings().home, "start")):
        return None if locks.is_held(_get_job_lock_path(job)) else register_job(job)
