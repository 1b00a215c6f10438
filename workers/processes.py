"""The entry points of `kelma worker` and `kelma scheduler`. Each returns when it receives a stop signal."""

import os
import sys
import warnings
from collections.abc import Collection

from celery.exceptions import SecurityWarning

from kelma.services.system.broker import TASK_NAMES, TaskQueue, wake_workers


def run_worker(queues: Collection[TaskQueue] = TASK_NAMES.keys()) -> None:
    """Run a Celery worker that consumes `queues`."""
    from kelma.workers.app import app

    wake_workers(next(iter(queues)))  # The model starts to load now, and not at the next sweep.
    # Celery warns against root because a message can carry a pickle. This app accepts only JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Celery prints its shutdown message there.
    options = [
        "--pool=prefork",
        f"--queues={','.join(queues)}",
        f"--hostname=kelma-{os.getpid()}@%h",  # `celery inspect` needs a unique name for each worker.
        "--without-gossip",
        "--without-mingle",
        "--without-heartbeat",
    ]
    app.start(["--quiet", "worker", *options])


def run_scheduler() -> None:
    """Run Celery beat, which sends the periodic sweep tasks."""
    from kelma.workers.beat import app

    app.start(["--quiet", "beat"])
