"""Helpers that find, kill and wait for the processes that a test started."""

import contextlib
import socket
import time

import psutil

POLL_INTERVAL_SECONDS = 0.02
MAX_POLL_INTERVAL_SECONDS = 0.25
MAX_POLL_CPU_FRACTION = 0.05


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def list_home_processes(home):
    """Return the live processes of `home`. Servers overwrite their environment, so the working directory counts too."""
    processes = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            has_home_variable = process.environ().get("KELMA_HOME", "").startswith(str(home))
            has_home_cwd = process.cwd().startswith(str(home.resolve()))
            if (
                (has_home_variable or has_home_cwd)
                and process.status() != psutil.STATUS_ZOMBIE
                and process != psutil.Process()
            ):
                processes.append(process)
    return processes


def kill_processes(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def wait_until(condition, timeout_seconds=240):
    """Poll `condition`, and fail the test if it is still false after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while True:
        start_cpu_seconds = time.thread_time()
        if condition():
            return
        assert time.monotonic() < deadline, f"The condition is still false after {timeout_seconds} s"
        # An expensive condition is polled less often, so that it does not slow the processes that it waits for.
        cpu_seconds = time.thread_time() - start_cpu_seconds
        time.sleep(min(max(POLL_INTERVAL_SECONDS, cpu_seconds / MAX_POLL_CPU_FRACTION), MAX_POLL_INTERVAL_SECONDS))
