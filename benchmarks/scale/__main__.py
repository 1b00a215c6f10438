"""Seed a database, run the benchmarks on it, and print each measurement with its limit."""

import argparse
import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.scale import read_paths, workers, write_paths
from benchmarks.scale.measurements import Measurement
from benchmarks.scale.retention import measure_retention
from benchmarks.scale.seeding import seed_database
from benchmarks.scale.system import BenchmarkConfig, count_labelled_posts, delete_queued_posts
from kelma.db.engine import get_engine
from kelma.runtime.system import open_system
from kelma.services.model.selection import prepare_model

# In execution order. Those that add posts run last.
SEEDED_BENCHMARKS = {
    "storage": read_paths.measure_storage,
    "pages": read_paths.measure_pages,
    "exports": read_paths.measure_exports,
    "report": read_paths.measure_report,
    "glossary": read_paths.measure_glossary,
    "help": workers.measure_help_time,
    "accepting": write_paths.measure_ingestion,
    "ranking": write_paths.measure_ranking,
    "live": workers.measure_live_latency,
    "workers": workers.measure_worker_scaling,
}
BENCHMARK_NAMES = [*SEEDED_BENCHMARKS, "start", "retention", "baseline"]
SELF_SEEDED_NAMES = ("retention", "baseline")  # Each has a temporary database, and runs only on request.
RETENTION_BENCHMARK_SEED_POSTS = 100
BASELINE_BENCHMARK_STREAM_POSTS = 10_000


@contextlib.contextmanager
def _run_seeded_system(home: Path, post_count: int) -> Iterator[None]:
    """Run the system in `home`, seeding its database with `post_count` posts if it is empty."""
    os.environ["KELMA_HOME"] = str(home)
    with open_system():
        if not count_labelled_posts():
            print(f"Seeding {post_count:,} posts in {home}", file=sys.stderr)
            prepare_model()
            # a subprocess, so that its memory is released
            with ProcessPoolExecutor(1, get_context("spawn")) as executor:
                executor.submit(seed_database, post_count).result()
        delete_queued_posts()
        yield
        get_engine().dispose()


def _run_benchmarks(arguments: argparse.Namespace, directory: Path) -> Iterator[Measurement]:
    """Run the benchmarks that `arguments` selects, with their homes in `directory`, and yield the measurements."""
    config = BenchmarkConfig(directory / f"posts-{arguments.posts}", arguments.seconds, arguments.new_posts)
    if not set(arguments.parts) <= set(SELF_SEEDED_NAMES):
        with _run_seeded_system(config.home, arguments.posts):
            yield Measurement("In the database", count_labelled_posts(), "posts")
            yield from (
                measurement
                for name, benchmark in SEEDED_BENCHMARKS.items()
                if name in arguments.parts
                for measurement in benchmark(config)
            )
    if "start" in arguments.parts:
        yield from workers.measure_warm_start(config)
    if "retention" in arguments.parts:
        with _create_temporary_directory(directory) as home, _run_seeded_system(home, RETENTION_BENCHMARK_SEED_POSTS):
            yield from measure_retention(BenchmarkConfig(home, arguments.seconds, arguments.new_posts))
    if "baseline" in arguments.parts:
        with (
            _create_temporary_directory(directory) as home,
            _run_seeded_system(home, min(arguments.posts, BASELINE_BENCHMARK_STREAM_POSTS)),
        ):
            yield from workers.measure_baseline_import(
                BenchmarkConfig(home, arguments.seconds, arguments.new_posts), arguments.baseline_rows
            )


@contextlib.contextmanager
def _create_temporary_directory(parent: Path | None = None) -> Iterator[Path]:
    """Create a world-readable temporary directory in `parent`, because under root Postgres runs as another user."""
    directory = Path(tempfile.mkdtemp(prefix="kelma-", dir=parent))
    directory.chmod(0o755)
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--posts", type=int, default=100_000, help="number of posts to seed")
    parser.add_argument(
        "--parts",
        nargs="*",
        choices=BENCHMARK_NAMES,
        default=BENCHMARK_NAMES[:-2],
        help="by default, all but retention and baseline",
    )
    parser.add_argument("--home", type=Path, help="a directory that keeps seeded databases for later runs")
    parser.add_argument("--seconds", type=float, default=15, help="duration of each timed interval")
    parser.add_argument(
        "--new-posts", type=int, default=2000, help="posts to rank, or per simulated day; 10 times as many are ingested"
    )
    parser.add_argument("--baseline-rows", type=int, default=2_500_000)
    arguments, has_failure = parser.parse_args(), False
    for variable in ("DATABASE_URL", "REDIS_URL"):  # Use only the benchmark's own servers.
        os.environ.pop(variable, None)
    with contextlib.nullcontext(arguments.home) if arguments.home else _create_temporary_directory() as directory:
        directory.mkdir(parents=True, exist_ok=True)
        for measurement in _run_benchmarks(arguments, directory.absolute()):
            print(measurement, flush=True)
            has_failure |= measurement.is_out_of_bounds
    return 3 if has_failure else 0


if __name__ == "__main__":
    sys.exit(main())
