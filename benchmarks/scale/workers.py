"""The benchmarks that run workers, and therefore the model."""

import contextlib
import random
import subprocess
import time
from collections.abc import Callable, Iterator

import numpy as np
from sqlalchemy import Connection, func, select

from benchmarks.scale.corpus import generate_posts, write_random_posts
from benchmarks.scale.measurements import Measurement
from benchmarks.scale.system import (
    KELMA_COMMAND,
    BenchmarkConfig,
    Client,
    count_labelled_posts,
    delete_queued_posts,
    get_max_rss_megabytes,
    iter_ticks,
    run_command,
    run_server,
    wait_until,
)
from kelma.db.engine import transaction
from kelma.db.ranking.period_totals import get_period_sizes
from kelma.db.system.model_state import get_model_state
from kelma.db.tables.posts import posts
from kelma.formats.archives import create_input_file
from kelma.formats.posts import ReadOptions
from kelma.runtime.system import open_system
from kelma.services.posts.imports import import_files

BACKLOG_POSTS_PER_SECOND = 1000  # more than workers can label
MAX_BASELINE_SECONDS = 20 * 60
MAX_WORKER_MEGABYTES = 2048


def measure_help_time(config: BenchmarkConfig) -> Iterator[Measurement]:
    """Yield the median run time of `kelma --help`."""

    def time_command() -> float:
        start_time = time.perf_counter()
        subprocess.run([*KELMA_COMMAND, "--help"], check=True, capture_output=True)
        return time.perf_counter() - start_time

    yield Measurement("kelma --help", float(np.median([time_command() for _ in range(5)])), "s", 0.3)


def measure_warm_start(config: BenchmarkConfig) -> Iterator[Measurement]:
    """Yield the time from `kelma up` to its first label. No process may be using `config.home`.

    The first start fits the calibration, and the second is timed.
    """
    with open_system():
        client = Client()
    for post in generate_posts(2):
        wait_until(lambda: not (config.home / "postgres" / "postmaster.pid").exists())
        start_time = time.monotonic()
        with run_command("up") as process:
            wait_until(lambda: process.poll() is not None or client.is_healthy())
            client.measure_post_latency(post)
            elapsed_seconds = time.monotonic() - start_time
    yield Measurement("A warm kelma up, to its first label", elapsed_seconds, "s", 15)


def measure_live_latency(config: BenchmarkConfig) -> Iterator[Measurement]:
    """Yield the latency of live posts without and with an import, and the worker's throughput and memory."""
    path = write_random_posts(config.home / "posts.jsonl", int(4 * config.seconds * BACKLOG_POSTS_PER_SECOND))
    with run_server("up") as (client, process):
        client.measure_post_latency()
        idle_latencies = _sample_latencies(client, config.seconds)
        yield Measurement(
            f"One live post, 95th percentile of {len(idle_latencies)}", np.quantile(idle_latencies, 0.95), "s", 1
        )
        initial_count, start_time = count_labelled_posts(), time.monotonic()
        with run_command("ingest", path):
            wait_until(lambda: count_labelled_posts() > initial_count)
            loaded_latencies = _sample_latencies(client, 2 * config.seconds)
            yield Measurement(
                f"  during an import, of {len(loaded_latencies)}", np.quantile(loaded_latencies, 0.95), "s", 5
            )
            memory_samples = [get_max_rss_megabytes(process) for _ in iter_ticks(2 * config.seconds, 0.25)]
        labelled_count, middle_index = count_labelled_posts() - initial_count, len(memory_samples) // 2
        yield Measurement("The import", labelled_count / (time.monotonic() - start_time), "posts/s")
        yield Measurement(
            f"The worker's memory, after {labelled_count:,} posts", max(memory_samples), "MB", MAX_WORKER_MEGABYTES
        )
        yield Measurement(
            "  its growth in the last quarter of the time",
            max(memory_samples[middle_index:]) - max(memory_samples[:middle_index]),
            "MB",
            50,
        )
    delete_queued_posts()


def _sample_latencies(client: Client, seconds: float) -> list[float]:
    """Return post latencies for `seconds`, at random intervals so that they fall at any point of a worker's step."""
    latencies = []
    for _ in iter_ticks(seconds, 0):
        latencies.append(client.measure_post_latency())
        time.sleep(random.uniform(0, 0.5))
    return latencies


def measure_worker_scaling(config: BenchmarkConfig) -> Iterator[Measurement]:
    """Yield the throughput of one worker, and the speedup with two. Postgres shares their cores."""
    path = write_random_posts(config.home / "posts.jsonl", int(8 * config.seconds * BACKLOG_POSTS_PER_SECOND))
    import_files(path.name, [create_input_file(path, path.name)], ReadOptions())
    rates = []
    with contextlib.ExitStack() as stack:
        stack.enter_context(run_command("scheduler"))
        for core in (0, 1):
            worker = stack.enter_context(run_command("worker", wrapper=("taskset", "-c", str(core))))
            wait_until(lambda count=core + 1: _count_active_claims() >= count or worker.poll())  # noqa: B023
            time.sleep(config.seconds)  # until its batch size converges and its caches are warm
            rates.append(_measure_throughput(3 * config.seconds))
    delete_queued_posts()
    yield Measurement("One worker on one core", rates[0], "posts/s")
    yield Measurement("Two workers, each on a core", rates[1] / rates[0], "× one", minimum=1.7)


def _count_active_claims() -> int:
    """Return the number of batches that workers have claimed."""
    with transaction() as db:
        return db.execute(select(func.count(posts.c.claim.distinct())).where(posts.c.claim.is_not(None))).scalar_one()


def _measure_throughput(seconds: float) -> float:
    """Return the posts labelled per second over at least `seconds`, between the ends of two batches.

    A second worker adds an error of one batch, so `seconds` must cover many batches.
    """

    def wait_for_batch() -> tuple[int, float]:
        initial_count = count_labelled_posts()
        wait_until(lambda: count_labelled_posts() > initial_count, 0.05)
        return count_labelled_posts(), time.monotonic()

    first_count, start_time = wait_for_batch()
    time.sleep(seconds)
    last_count, end_time = wait_for_batch()
    return (last_count - first_count) / (end_time - start_time)


def measure_baseline_import(config: BenchmarkConfig, row_count: int) -> Iterator[Measurement]:
    """Yield the stage times of `kelma baseline add` with `row_count` rows, while a live post is sent periodically."""
    path, latencies, memory_samples = write_random_posts(config.home / "baseline.jsonl", row_count), [], []

    def measure_seconds_until(condition: Callable[[Connection], bool]) -> float:
        while True:
            with transaction() as db:
                if condition(db):
                    return time.monotonic() - start_time
            latencies.append(client.measure_post_latency())
            memory_samples.extend(get_max_rss_megabytes(process) for _ in iter_ticks(config.seconds / 5, 0.5))

    with run_server("up") as (client, process):
        client.measure_post_latency()
        start_time = time.monotonic()
        with run_command("baseline", "add", path) as import_process:
            yield Measurement(
                f"A baseline of {row_count:,} rows is read",
                measure_seconds_until(lambda _: import_process.poll() is not None),
                "s",
            )
        applied_seconds = measure_seconds_until(
            lambda db: not (state := get_model_state(db)).baseline_pending and state.calibrated
        )
        yield Measurement("  its counts label posts", applied_seconds, "s", MAX_BASELINE_SECONDS)
        counted_seconds = measure_seconds_until(lambda db: get_period_sizes(db).baseline_posts >= row_count)
        yield Measurement(
            "  its last row has joined the rankings' reference", counted_seconds, "s", MAX_BASELINE_SECONDS
        )
    yield Measurement(
        f"  a live post meanwhile, 95th percentile of {len(latencies)}", np.quantile(latencies, 0.95), "s", 5
    )
    yield Measurement("  and the slowest", max(latencies), "s")
    yield Measurement("  the worker's memory at most", max(memory_samples), "MB", MAX_WORKER_MEGABYTES)
