"""The scheduler's Celery app. It only sends tasks, so it imports none of their code."""

from celery.beat import ScheduleEntry, Scheduler
from celery.signals import setup_logging
from celery.utils.log import get_multiprocessing_logger

from kelma.logs import configure_logging
from kelma.services.system.broker import TASK_NAMES, get_celery_app, wake_workers

SWEEP_INTERVAL_SECONDS = 2


class BoundedScheduler(Scheduler):
    """Sends a task only if its queue is empty, so that a queue with no worker does not grow. It keeps no file."""

    def apply_entry(self, entry: ScheduleEntry, producer: object = None) -> None:
        wake_workers(entry.options["queue"], is_sweep=True)


app = get_celery_app()
app.conf.update(
    beat_scheduler=f"{__name__}:{BoundedScheduler.__name__}",
    # The sweep makes up for lost messages, and finds expired leases and due retries.
    beat_schedule={
        queue: {"task": name, "schedule": SWEEP_INTERVAL_SECONDS, "options": {"queue": queue}}
        for queue, name in TASK_NAMES.items()
    },
)


@setup_logging.connect
def _configure_logging(**_: object) -> None:
    """Replace Celery's logging setup. A spawned child inherits no handlers, and runs this too."""
    configure_logging()
    get_multiprocessing_logger().propagate = True  # It reports the death of a child.
