"""The single-process commands that the Procfile, the compose file and `kelma up` run."""

import contextlib
import logging
import os
from typing import TYPE_CHECKING

import click

from kelma.logs import configure_logging
from kelma.runtime import locks
from kelma.runtime.address import resolve_address
from kelma.runtime.home import get_lock_path
from kelma.runtime.processes import ensure_fork_safety, register_job
from kelma.runtime.system import check_worker_requirements, open_system

if TYPE_CHECKING:
    from kelma.services.system.broker import TaskQueue

host_option = click.option("--host", help="The address to listen on.  [default: KELMA_HOST, or 127.0.0.1]")
port_option = click.option("--port", type=click.IntRange(1, 65535), help="[default: KELMA_PORT, or 8000]")


@click.command("migrate")
def apply_migrations() -> None:
    """Bring the database's tables up to date."""
    with open_system():
        click.echo("The database is up to date.", err=True)


@click.command("web")
@host_option
@port_option
@click.option("--processes", type=click.IntRange(1), default=2, show_default=True, help="Each has 32 threads.")
def start_web_server(host: str | None, port: int | None, processes: int) -> None:
    """Serve the API and the dashboard."""
    ensure_fork_safety()
    configure_logging()
    from kelma.api.migration_middleware import create_migrating_app
    from kelma.runtime.web_server import WebServer
    from kelma.services.system.broker import get_redis

    address = resolve_address(host, port)
    with (
        address.open_listener() as listener,
        open_system(migrated=False) as system,
        locks.acquire_shared(path := get_lock_path(system.home, "web")),
    ):
        get_redis()  # Fail now on an invalid REDIS_URL. This does not connect, so Redis may be down.
        path.write_text(address.url)
        WebServer(listener, processes, create_migrating_app()).run()


def _parse_queues(context: click.Context, option: click.Parameter, value: str | None) -> list["TaskQueue"]:
    from kelma.services.system.broker import TASK_NAMES

    if value is None:
        return list(TASK_NAMES)
    names = [name.strip() for name in value.split(",")]
    if unknown_names := [name for name in names if name not in TASK_NAMES]:
        raise click.BadParameter(f"{unknown_names[0]!r} is not a queue. The queues are {', '.join(TASK_NAMES)}.")
    return [queue for queue in TASK_NAMES if queue in names]


@click.command("worker")
@click.option(
    "--queues",
    callback=_parse_queues,
    metavar="NAME,...",
    help="Do only these kinds of work: labelling, analysis, model, alerts, ranking, senses, tagging, webhooks. "
    "Each needs at least one worker.  [default: all]",
)
def start_worker(queues: list["TaskQueue"]) -> None:
    """Label posts and rank terms. Run more workers, on any machines, to go faster."""
    ensure_fork_safety()
    configure_logging()
    from kelma.db.system.worker_connections import AUXILIARY_WORKER_APPLICATION_NAME, WORKER_APPLICATION_NAME
    from kelma.services.system.broker import MODEL_QUEUES, get_redis

    # Other commands and /readyz count only a worker that labels posts.
    labels_posts = "labelling" in queues
    os.environ["PGAPPNAME"] = WORKER_APPLICATION_NAME if labels_posts else AUXILIARY_WORKER_APPLICATION_NAME
    with open_system(), register_job("worker") if labels_posts else contextlib.nullcontext():
        from kelma.workers.processes import run_worker

        if MODEL_QUEUES.intersection(queues):
            check_worker_requirements(report_warning=logging.getLogger(__name__).warning)
        else:
            get_redis().ping()
        run_worker(queues)


@click.command("scheduler")
def start_scheduler() -> None:
    """Send the periodic tasks, which pick up lost work and due retries. Run one."""
    configure_logging()
    with open_system(), register_job("scheduler"):
        from kelma.services.system.broker import get_redis
        from kelma.workers.processes import run_scheduler

        get_redis()
        run_scheduler()
