"""Run the full system while a command is in the foreground."""

import contextlib
import urllib.request
from collections.abc import Iterator

from kelma.errors import KelmaError
from kelma.runtime import locks
from kelma.runtime.address import Address
from kelma.runtime.child_process import ChildProcess
from kelma.runtime.home import create_home, get_lock_path
from kelma.runtime.log_files import read_failure_reason
from kelma.runtime.processes import build_job_process, register_job
from kelma.runtime.system import BACKGROUND_JOBS, System, check_worker_requirements, open_system, supervise_processes
from kelma.settings import read_settings

WEB_START_TIMEOUT_SECONDS = 300
WEB_STOP_TIMEOUT_SECONDS = 12
HEALTH_CHECK_TIMEOUT_SECONDS = 30
NO_PROXY_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextlib.contextmanager
def run_full_system(address: Address, worker_count: int = 1) -> Iterator[System]:
    """Run the servers, the scheduler, `worker_count` workers and the web process, and yield once `address` responds."""
    home = read_settings().home
    create_home(home)
    instance_lock = locks.try_acquire_exclusive(get_lock_path(home, "up"))
    if not instance_lock:
        raise KelmaError(f"kelma is already running in {home}. Stop it first, or set another KELMA_HOME.")
    with instance_lock:
        # If the previous `kelma up` was killed, its web process may still be exiting and hold the port.
        locks.poll_until(lambda: not locks.is_held(get_lock_path(home, "web")), WEB_STOP_TIMEOUT_SECONDS)
        address.open_listener().close()
        with open_system(migrated=False) as system:
            for job in BACKGROUND_JOBS:
                system.exit_stack.enter_context(register_job(job))
            # The worker is the slowest to start, so it starts before the remaining checks.
            worker = system.children["worker"] = build_job_process(home, "worker")
            system.exit_stack.callback(worker.stop)
            worker.start()
            _prepare_database_and_model()
            web = system.children["web"] = build_job_process(
                home, "web", "--host", address.host, "--port", str(address.port)
            )
            system.children["scheduler"] = build_job_process(home, "scheduler")
            system.children |= {
                f"worker-{number}": build_job_process(home, "worker", name=f"worker-{number}")
                for number in range(2, worker_count + 1)
            }
            with supervise_processes(system):
                _wait_for_web(web, address)
                yield system


def _prepare_database_and_model() -> None:
    from kelma.services.system.schema import upgrade_database

    upgrade_database()
    check_worker_requirements()


def _wait_for_web(web: ChildProcess, address: Address) -> None:
    """Wait until `address` is healthy. Raise KelmaError if the `web` process exits first or the wait times out."""
    has_finished = locks.poll_until(lambda: web.restart_count or is_web_healthy(address), WEB_START_TIMEOUT_SECONDS)
    if not has_finished or not is_web_healthy(address):
        raise KelmaError(f"The web process didn't start: {read_failure_reason(web.log_file)}")


def is_web_healthy(address: Address) -> bool:
    """Return whether /healthz at `address` responds with success."""
    try:
        with NO_PROXY_OPENER.open(f"{address.url}/healthz", timeout=HEALTH_CHECK_TIMEOUT_SECONDS):
            return True
    except OSError:
        return False
