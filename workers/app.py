"""The workers' Celery app, with one named task for each queue: `celery -A kelma.workers.app inspect active`."""

import atexit
import functools
import os
import tempfile
import time
from pathlib import Path

from celery.apps.worker import Worker as CeleryWorker
from celery.signals import celeryd_after_setup

from kelma.services.system.broker import TASK_NAMES, TaskQueue, wake_workers
from kelma.workers.beat import SWEEP_INTERVAL_SECONDS, app
from kelma.workers.crash_recovery import CrashRecord, initialize_record_file, terminate_after
from kelma.workers.dispatcher import Worker

# A spawned child inherits no memory, so the parent passes these in the environment.
QUEUES_VARIABLE = "_KELMA_WORKER_QUEUES"
CRASH_RECORD_VARIABLE = "_KELMA_CRASH_RECORD"

app.conf.update(
    imports=[__name__],  # for a spawned child
    # One child holds the model and uses every core. More workers are more processes.
    worker_concurrency=1,
    worker_prefetch_multiplier=1,
    worker_proc_alive_timeout=60,
)


@celeryd_after_setup.connect
def _prepare_child_environment(instance: CeleryWorker, **_: object) -> None:
    """Create the crash record and export the selected queues, in the parent, before its first child starts."""
    descriptor, name = tempfile.mkstemp(prefix="kelma-crash-record-")
    os.close(descriptor)
    initialize_record_file(path := Path(name))
    atexit.register(path.unlink, missing_ok=True)
    os.environ[CRASH_RECORD_VARIABLE] = name
    os.environ[QUEUES_VARIABLE] = ",".join(instance.app.amqp.queues.consume_from)


@functools.cache
def _get_worker() -> Worker:
    queues = [queue for queue in TASK_NAMES if queue in os.environ[QUEUES_VARIABLE].split(",")]
    return Worker(queues, terminate_after, CrashRecord(Path(os.environ[CRASH_RECORD_VARIABLE])))


def _register_task(queue: TaskQueue) -> None:
    @app.task(name=TASK_NAMES[queue])
    def run_step(is_sweep: bool = False) -> None:
        """Run one step of this queue, unless a more urgent one is due, and send the task that should follow."""
        worker = _get_worker()
        if is_sweep and time.monotonic() - worker.last_dispatch_at < SWEEP_INTERVAL_SECONDS / 2:
            return  # Each dispatch looks at all of the worker's queues.
        if next_queue := worker.dispatch_step([queue]).next_queue:
            wake_workers(next_queue)


for _queue in TASK_NAMES:
    _register_task(_queue)
