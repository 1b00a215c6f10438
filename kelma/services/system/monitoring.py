"""Readiness checks and metrics. All are read from Postgres and Redis, so every web process reports the same values."""

import contextlib
from collections.abc import Iterator, Mapping
from datetime import timedelta

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily
from prometheus_client.core import GaugeMetricFamily as Gauge
from sqlalchemy import Connection

from kelma.db.engine import snapshot, transaction
from kelma.db.posts.labelling_queue import Priority
from kelma.db.posts.listeners import list_source_health
from kelma.db.ranking.period_totals import get_period_sizes
from kelma.db.system import queue_metrics
from kelma.db.system.backlog import count_failed_posts
from kelma.db.system.model_state import get_model_state
from kelma.db.system.worker_connections import is_worker_connected
from kelma.errors import KelmaError, Unavailable
from kelma.services.system.broker import REDIS_ERRORS, get_redis
from kelma.settings import read_settings

PRIORITY_BY_KIND = {"live": Priority.LIVE, "import": Priority.IMPORT, "baseline": Priority.BASELINE}
RATE_WINDOW = timedelta(minutes=1)
STALL_TIMEOUT = timedelta(minutes=1)
FAILED_REQUESTS_KEY = "kelma:failed-requests"
FAILURE_STATUS_CODES = ("429", "500", "503")
FAULT_MESSAGES = {
    "redis": "Redis does not answer.",
    "worker": "No worker is running.",
    "labelling": "The workers can't label. `kelma status` says why.",
    "stream": f"Live posts are waiting, and none was labelled in the last {STALL_TIMEOUT.seconds} seconds.",
}


def _check_components(db: Connection) -> dict[str, bool]:
    """Return whether each component is healthy, by its key in `FAULT_MESSAGES`."""
    return {
        "redis": _is_redis_available(),
        "worker": is_worker_connected(db),
        "labelling": not get_model_state(db).problem,
        "stream": not queue_metrics.is_stream_stalled(db, STALL_TIMEOUT),
    }


def _is_redis_available() -> bool:
    """Return whether Redis responds to a ping."""
    try:
        return bool(get_redis().ping())
    except REDIS_ERRORS:
        return False


def require_readiness() -> None:
    """Raise Unavailable, listing the faults, unless every component is healthy."""
    with transaction() as db:
        faults = [
            FAULT_MESSAGES[component] for component, is_healthy in _check_components(db).items() if not is_healthy
        ]
    if faults:
        raise Unavailable(" ".join(faults))


def record_response_status(status: int) -> None:
    """Count a response if its `status` is a failure. The counts are in Redis, because Postgres may be the cause."""
    if str(status) in FAILURE_STATUS_CODES:
        with contextlib.suppress(KelmaError, *REDIS_ERRORS):
            get_redis().hincrby(FAILED_REQUESTS_KEY, str(status))


def _build_failure_counter() -> Metric:
    """Build the counter of failed requests by status code."""
    counter = CounterMetricFamily(
        "kelma_failed_requests", "Requests that were turned away or failed", labels=["status"]
    )
    with contextlib.suppress(*REDIS_ERRORS):
        counts = get_redis().hmget(FAILED_REQUESTS_KEY, FAILURE_STATUS_CODES)
        for status, count in zip(FAILURE_STATUS_CODES, counts, strict=True):
            counter.add_metric([status], int(count or 0))
    return counter


class MetricsCollector:
    """A prometheus-client collector."""

    def collect(self) -> list[Metric]:
        """Return all metrics, with the gauges read from one snapshot."""
        with snapshot() as db:
            return [*_iter_gauges(db), _build_failure_counter()]


def _iter_gauges(db: Connection) -> Iterator[Metric]:
    """Yield the gauges for the backlog, throughput, components and sources."""
    queued_by_priority = queue_metrics.count_posts_by_priority(db)
    rate = queue_metrics.count_recently_labelled(db, RATE_WINDOW) / RATE_WINDOW.total_seconds()
    backlog = {kind: queued_by_priority.get(priority, 0) for kind, priority in PRIORITY_BY_KIND.items()}
    ages = {
        kind: queue_metrics.get_longest_wait(db, priority).total_seconds()
        for kind, priority in PRIORITY_BY_KIND.items()
    }
    yield _build_labelled_gauge("kind", "kelma_backlog_posts", "Posts that wait to be labelled", backlog)
    yield _build_labelled_gauge("kind", "kelma_backlog_age_seconds", "How long ago the oldest of them arrived", ages)
    yield Gauge("kelma_backlog_limit_posts", "The live backlog at which the API says 429", read_settings().max_backlog)
    yield Gauge("kelma_labelled_posts_per_second", "Stream posts labelled, over the last minute", rate)
    yield Gauge("kelma_done_posts", "Stream posts that are labelled", get_period_sizes(db).stream_posts)
    yield Gauge("kelma_failed_posts", "Stream posts that were set aside", count_failed_posts(db))
    yield _build_labelled_gauge("part", "kelma_up", "1 if that part works", _check_components(db))
    yield Gauge("kelma_database_bytes", "The size of the database on disk", queue_metrics.get_database_size_bytes(db))
    sources = list_source_health(db)
    is_listening_by_source = {health.source: health.state == "listening" for health in sources}
    spool_bytes_by_source = {health.source: health.spool_bytes for health in sources}
    yield _build_labelled_gauge(
        "source", "kelma_source_up", "1 if its listener is connected, and reports", is_listening_by_source
    )
    yield _build_labelled_gauge(
        "source", "kelma_source_spool_bytes", "What waits on its listener's disk", spool_bytes_by_source
    )


def _build_labelled_gauge(label: str, name: str, description: str, values: Mapping[str, float]) -> Metric:
    """Build the gauge `name` with one sample for each of `values`, whose keys are the values of `label`."""
    gauge = Gauge(name, description, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], float(value))
    return gauge
