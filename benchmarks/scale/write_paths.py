"""The write benchmarks that need no model: accepting, counting and ranking posts."""

import contextlib
import csv
import io
import json
import random
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import psutil
from sqlalchemy import func, select

from benchmarks.scale.corpus import build_evidence, generate_posts, load_vocabulary
from benchmarks.scale.measurements import Measurement
from benchmarks.scale.seeding import is_ranking_pending, rank_all_terms
from benchmarks.scale.system import BenchmarkConfig, count_labelled_posts, delete_queued_posts, run_server
from kelma.db.engine import transaction
from kelma.db.locks import counts_transaction
from kelma.db.posts.annotations import store_annotations
from kelma.db.posts.labelling_queue import Priority, claim_posts
from kelma.db.ranking.periods import REPLAN_DRIFT_FRACTION
from kelma.db.system.model_state import get_model_state
from kelma.db.tables.posts import posts
from kelma.formats.archives import create_input_file
from kelma.formats.posts import ReadOptions
from kelma.services.posts.imports import import_files
from kelma.services.posts.ingest import add_posts
from kelma.services.posts.validation import MAX_BATCH_SIZE_POSTS
from kelma.text.tokenization import tokenize
from kelma.words.baseline import Baseline
from kelma.words.clitics import find_headword
from kelma.words.lexicon import Lexicon
from kelma.workers.tasks.label_posts import build_annotations
from kelma.workers.tasks.rank_terms import rank_stale_terms

BATCH_SIZE_POSTS = 400  # about the size of a worker's batch


def measure_ingestion(config: BenchmarkConfig) -> Iterator[Measurement]:
    """Yield the time to accept posts by each method, relative to COPY, with no worker. Each is the best of two runs."""
    post_count = 10 * config.new_posts

    def prepare_copy() -> Callable[[], object]:
        rows = "".join(
            "\t".join(post.values()) + f"\tapi\t{Priority.LIVE:d}\n"
            for post in _generate_posts_with_metadata(post_count)
        )
        return partial(_copy_posts, io.BytesIO(rows.encode()))

    def prepare_http() -> Callable[[], object]:
        payloads, headers = _generate_posts_with_metadata(post_count), {"Content-Type": "application/json"}
        batches = (
            payloads[offset : offset + MAX_BATCH_SIZE_POSTS] for offset in range(0, post_count, MAX_BATCH_SIZE_POSTS)
        )
        bodies = [json.dumps({"posts": batch}, ensure_ascii=False).encode() for batch in batches]
        return lambda: [client.send_request("POST", "/api/v1/posts", data=body, headers=headers) for body in bodies]

    def prepare_file_import(name: str) -> Callable[[], object]:
        path = _write_rows(_generate_posts_with_metadata(post_count), config.home / name)
        return partial(import_files, name, [create_input_file(path, name)], ReadOptions())

    methods = {
        "over HTTP": prepare_http,
        "from JSON Lines": partial(prepare_file_import, "posts.jsonl"),
        "from CSV": partial(prepare_file_import, "posts.csv"),
    }
    with run_server("web") as (client, _):
        copy_seconds, *method_seconds = (
            min(_time_job(method()) for _ in range(2)) for method in (prepare_copy, *methods.values())
        )
    yield Measurement("A bare COPY", post_count / copy_seconds, "posts/s")
    for method, seconds in zip(methods, method_seconds, strict=True):
        yield Measurement(
            f"Accepting {method}, at {post_count / seconds:,.0f} posts a second", seconds / copy_seconds, "× COPY", 5
        )


def _generate_posts_with_metadata(count: int) -> list[dict[str, str]]:
    """Return `count` posts that have a 19-digit id, a date and a URL, as tweets do."""
    first_id, now, results = random.randrange(10**18, 2 * 10**18), datetime.now(UTC), []
    for index, post in enumerate(generate_posts(count)):
        post_id, date = str(first_id + 4099 * index), f"{now - timedelta(seconds=count - index):%Y-%m-%dT%H:%M:%S}.000Z"
        results.append(
            post | {"id": post_id, "created_at": date, "url": f"https://x.com/{post['author']}/status/{post_id}"}
        )
    return results


def _write_rows(rows: list[dict[str, str]], path: Path) -> Path:
    """Write `rows` to `path` as CSV or JSON Lines, according to its suffix, and return `path`."""
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        else:
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return path


def _copy_posts(rows: io.BytesIO) -> None:
    """Insert the tab-separated `rows` into the posts table with COPY."""
    columns = "external_id, text, author, created_at, url, source, priority"
    with transaction() as db:
        db.connection.cursor().copy_expert(f"COPY posts ({columns}) FROM STDIN", rows)


def _time_job(job: Callable[[], object]) -> float:
    """Return the run time of `job` in seconds, and delete the posts that it queued."""
    start_time = time.perf_counter()
    job()
    elapsed_seconds = time.perf_counter() - start_time
    delete_queued_posts()
    return elapsed_seconds


def measure_ranking(config: BenchmarkConfig) -> Iterator[Measurement]:
    """Yield the CPU time to store and to rank new posts, in fixed-size rounds with synthetic evidence.

    The window moves once for each 1% of growth, so the rounds continue until it has moved twice.
    """
    rank_all_terms()
    ranks, lexicon = {word: rank for rank, word in enumerate(load_vocabulary())}, Lexicon(Baseline())
    round_count = max(round(2 * REPLAN_DRIFT_FRACTION * count_labelled_posts() / config.new_posts), 1)
    store_times = []
    rank_times = []
    for _ in range(round_count):
        with transaction() as db:
            add_posts(db, generate_posts(config.new_posts))
            queued, version = db.execute(select(posts).where(posts.c.priority > 0)).all(), get_model_state(db).version
        annotations = [
            build_annotations(
                post.id, post.text, [(span, build_evidence(ranks[span.word])) for span in tokenize(post.text)]
            )
            for post in queued
        ]
        for offset in range(0, len(annotations), BATCH_SIZE_POSTS):
            batch = annotations[offset : offset + BATCH_SIZE_POSTS]
            with _record_cpu_time(store_times), counts_transaction() as db:
                claim = claim_posts(db, [annotation.post_id for annotation in batch])
                store_annotations(db, claim.token, batch, partial(find_headword, lexicon=lexicon), version, "fast")
        while is_ranking_pending():
            with _record_cpu_time(rank_times) as record_lap:
                rank_stale_terms(record_lap)
    post_count = round_count * config.new_posts
    yield Measurement("Storing and counting a new post", 1000 * sum(store_times) / post_count, "CPU ms")
    yield Measurement(
        f"Ranking a new post, of {post_count:,} in rounds of {config.new_posts:,}",
        1000 * sum(rank_times) / post_count,
        "CPU ms",
    )
    yield Measurement("The longest step of either", max(store_times + rank_times), "CPU s", 1)


@contextlib.contextmanager
def _record_cpu_time(times: list[float]) -> Iterator[Callable[[], None]]:
    """Append to `times` the CPU seconds that this process and the Postgres backends use during the block.

    Each call of the yielded function appends the time so far, and starts a new interval.
    """

    def get_cpu_seconds_by_pid() -> dict[int, float]:
        seconds = {0: time.process_time()}
        for child in server.children():
            with contextlib.suppress(psutil.NoSuchProcess):  # The pool closes surplus connections.
                if "[local]" in " ".join(child.cmdline()):
                    seconds[child.pid] = sum(child.cpu_times()[:2])
        return seconds

    def record_lap() -> None:
        current = get_cpu_seconds_by_pid()
        times.append(sum(seconds - initial.get(pid, 0) for pid, seconds in current.items()))
        initial.update(current)

    with transaction() as db:
        server = psutil.Process(db.scalar(select(func.pg_backend_pid()))).parent()
    initial = get_cpu_seconds_by_pid()
    yield record_lap
    record_lap()
