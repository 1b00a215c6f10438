"""Wait for the workers, and show their progress."""

import time
from collections.abc import Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

from kelma.errors import Unavailable
from kelma.services.model.analysis import examine_texts
from kelma.services.system.status import get_status, get_worker_problem

MIN_POLL_INTERVAL_SECONDS = 0.5
MAX_POLL_INTERVAL_SECONDS = 10
POLL_INTERVAL_RATIO = 10  # of the interval to the duration of a poll


def create_progress_bars(transient: bool = False) -> Progress:
    """Return a progress display on standard error. A `transient` one is cleared when it ends."""
    columns = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), transient=transient)


def _poll_workers() -> Iterator[None]:
    """Yield once for each poll, and raise Unavailable if the workers report a problem.

    Counting a large backlog is slow, so the interval is proportional to the poll's duration, which bounds its load.
    """
    while True:
        started_at = time.monotonic()
        yield
        if problem := get_worker_problem():
            raise Unavailable(problem)
        interval = POLL_INTERVAL_RATIO * (time.monotonic() - started_at)
        time.sleep(min(max(MIN_POLL_INTERVAL_SECONDS, interval), MAX_POLL_INTERVAL_SECONDS))


def wait_for_model() -> None:
    """Send empty analysis requests until a worker responds.

    The model's first download takes longer than the timeout of one request.
    """
    while True:
        try:
            examine_texts([])
            return
        except Unavailable:
            if get_worker_problem():
                raise
            time.sleep(1)


def wait_until_idle(description: str) -> None:
    """Show a progress bar titled `description` until no work is pending.

    The bar counts stream posts, and is indeterminate during other work, such as loading the model.
    """
    max_remaining = 0
    with create_progress_bars() as bars:
        bar = bars.add_task(description, total=None)
        for _ in _poll_workers():
            if (status := get_status()).idle:
                break
            remaining = status.queued + status.rescoring + status.untagged
            max_remaining = max(max_remaining, remaining)
            total = max_remaining + 1 if max_remaining else None  # The extra step is the ranking.
            bars.update(bar, total=total, completed=max_remaining - remaining)
        bars.update(bar, total=1, completed=1)
