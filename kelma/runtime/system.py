"""Join the system that is running in KELMA_HOME, or start the parts that a command needs."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kelma.errors import KelmaError
from kelma.runtime import server_daemon
from kelma.runtime.child_process import ChildProcess, stop_children
from kelma.runtime.home import create_home
from kelma.runtime.processes import build_job_process, is_job_registered, register_job, restart_if_due, try_register_job
from kelma.runtime.servers import POSTGRES, REDIS, Server
from kelma.runtime.terminal import print_warning
from kelma.settings import read_settings

BACKGROUND_JOBS = ("worker", "scheduler")


@dataclass
class System:
    """The servers and child processes that one command uses."""

    home: Path
    exit_stack: contextlib.ExitStack  # closed when the command ends
    servers: list[Server] = field(default_factory=list)  # the local servers in use
    children: dict[str, ChildProcess] = field(default_factory=dict)  # this command's child processes, by name

    @property
    def has_temporary_worker(self) -> bool:
        """Whether the worker runs only until some command ends, so that unfinished work would not continue."""
        return is_job_registered("stand-in-worker")

    def ensure_server(self, server: Server, variable: str) -> None:
        """Use the local `server` and set the environment `variable` to its URL, unless `variable` is already set."""
        if not os.environ.get(variable):
            os.environ[variable] = self.exit_stack.enter_context(server_daemon.use_server(self.home, server))
            self.exit_stack.callback(os.environ.pop, variable, None)
            self.servers.append(server)

    def add_missing_jobs(self) -> None:
        """Add a temporary child for each background job that no process runs.

        This is called repeatedly, because the command that owns the current worker may end first.
        """
        for job in BACKGROUND_JOBS:
            if job not in self.children and (job_lock := try_register_job(job)):
                self.exit_stack.enter_context(job_lock)
                self.exit_stack.enter_context(register_job(f"stand-in-{job}"))
                self.children[job] = build_job_process(self.home, job)

    def start_missing_processes(self) -> None:
        """Start each server daemon and child process that should be running and is not."""
        for server in self.servers:
            server_daemon.ensure_daemon(self.home, server)
        self.add_missing_jobs()
        for name, child in self.children.items():
            restart_if_due(name, child)


@contextlib.contextmanager
def open_system(*, workers: bool = False, migrated: bool = True) -> Iterator[System]:
    """Yield the system, with DATABASE_URL and REDIS_URL set. The database is migrated unless `migrated` is false.

    With `workers`, the command runs its own worker and scheduler whenever no others are running.
    """
    with contextlib.ExitStack() as exit_stack:
        system = System(read_settings().home, exit_stack)
        create_home(system.home)
        system.ensure_server(POSTGRES, "DATABASE_URL")
        system.ensure_server(REDIS, "REDIS_URL")
        if migrated:
            from kelma.services.system.schema import upgrade_database

            upgrade_database()
        if workers:
            ensure_workers(system)
        yield system


def ensure_workers(system: System) -> None:
    """Supervise a worker and a scheduler until `system` closes, unless a remote worker is connected."""
    check_worker_requirements()
    if not has_remote_worker(system):
        system.exit_stack.enter_context(supervise_processes(system))


def has_remote_worker(system: System) -> bool:
    """Return whether a worker outside the home of `system` is connected. No local lock shows it, so query Postgres."""
    from kelma.services.system.worker_presence import has_connected_worker

    if POSTGRES in system.servers or is_job_registered("worker"):
        return False
    return has_connected_worker()


def check_worker_requirements(report_warning: Callable[[str], object] = print_warning) -> None:
    """Check Redis and the model, so that a failure is reported by the command and not only in the workers' logs.

    `report_warning` receives any notice about the selected model.
    """
    from kelma.services.model.selection import prepare_model
    from kelma.services.system.broker import get_redis

    get_redis().ping()
    model, configured_name = prepare_model(), read_settings().model
    if configured_name and model.name not in (configured_name, str(Path(configured_name).expanduser().resolve())):
        report_warning(f"KELMA_MODEL is ignored: this database uses {model.name}. To switch, run `kelma model use`.")
    elif model.notice:
        report_warning(model.notice)


@contextlib.contextmanager
def supervise_processes(system: System) -> Iterator[None]:
    """Restart the processes of `system` from a background thread, and stop its children when the block ends."""
    stop_event = threading.Event()

    def run_supervision_loop() -> None:
        while not stop_event.wait(0.5):
            try:
                system.start_missing_processes()
            except (KelmaError, OSError) as error:  # A full disk must not stop supervision.
                print_warning(error)

    thread = threading.Thread(target=run_supervision_loop, daemon=True)
    try:
        system.start_missing_processes()
        thread.start()
        yield
    finally:
        stop_event.set()
        try:
            if thread.is_alive():
                thread.join()
        finally:
            stop_children(list(system.children.values()))
