"""The retention benchmark: the database's size over simulated days, and live latency while posts are pruned."""

import random
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
from sqlalchemy import func, select, text

from benchmarks.scale.corpus import Corpus, build_evidence, load_vocabulary, write_random_posts
from benchmarks.scale.measurements import Measurement
from benchmarks.scale.system import (
    BenchmarkConfig,
    Client,
    count_labelled_posts,
    delete_queued_posts,
    iter_ticks,
    run_command,
    run_server,
    wait_until,
)
from benchmarks.scale.workers import BACKLOG_POSTS_PER_SECOND
from benchmarks.scale.write_paths import BATCH_SIZE_POSTS
from kelma.db.engine import get_engine, transaction
from kelma.db.locks import counts_transaction
from kelma.db.posts.annotations import store_annotations
from kelma.db.posts.labelling_queue import claim_posts
from kelma.db.ranking.period_totals import get_period_sizes
from kelma.db.ranking.periods import advance_periods, is_period_update_due
from kelma.db.system.backlog import get_pending_work
from kelma.db.system.model_state import get_model_state
from kelma.db.tables.posts import posts
from kelma.db.tables.terms import terms
from kelma.db.tables.trends import trend_queue
from kelma.services.posts.ingest import add_posts
from kelma.services.posts.retention import set_retention
from kelma.text.tokenization import tokenize
from kelma.words.baseline import Baseline
from kelma.words.clitics import find_headword
from kelma.words.lexicon import Lexicon
from kelma.workers.tasks.label_posts import build_annotations
from kelma.workers.tasks.prune_posts import prune_next_batch

SOURCE = "simulated"
SIMULATED_DAYS = 28
RETENTION_DAYS = 7  # also the interval between measurements of size
TABLE_GROUPS = {
    "posts, uses and vectors": ("posts", "uses", "phrase_uses", "samples"),
    "daily counts": ("word_days", "phrase_days", "totals"),
    "the vocabulary": ("words", "terms"),
    "hashes of pruned posts": ("pruned_posts",),
}


def measure_retention(config: BenchmarkConfig) -> Iterator[Measurement]:
    """Yield the sizes over simulated days of `config.new_posts` posts, and then the latencies. It deletes posts."""
    yield from _measure_sizes(config.new_posts)
    yield from _measure_latencies(config)


def _measure_sizes(daily_post_count: int) -> Iterator[Measurement]:
    """Simulate days that end today. Each day's age is one day shorter, which moves its cutoff as time would."""
    labeller, sizes = SyntheticLabeller(), []
    for day in range(1, SIMULATED_DAYS + 1):
        days_ago = SIMULATED_DAYS - day + 1
        labeller.add_day(daily_post_count, days_ago, seed=day)
        _drop_pending_ranking()
        set_retention(SOURCE, days_ago + RETENTION_DAYS - 1, confirm=True)
        while _is_pruning():
            prune_next_batch()
        with get_engine().execution_options(isolation_level="AUTOCOMMIT").connect() as db:
            db.execute(text("VACUUM ANALYZE"))  # as autovacuum would
        if day % RETENTION_DAYS == 0:
            sizes.append(_read_table_bytes())
            post_megabytes, *lasting_megabytes = (size / 2**20 for size in sizes[-1])
            yield Measurement(f"Day {day}, keeping {RETENTION_DAYS}: posts, uses and vectors", post_megabytes, "MB")
            yield Measurement("  what lasts", sum(lasting_megabytes), "MB")
    growth_percent = 100 * (sizes[-1][0] / sizes[-2][0] - 1)
    yield Measurement("Growth of posts, uses and vectors in the last week", growth_percent, "%")
    for name, size, previous_size in zip(TABLE_GROUPS, sizes[-1], sizes[-2], strict=True):
        yield Measurement(
            f"  per new post: {name}", (size - previous_size) / RETENTION_DAYS / daily_post_count, "bytes"
        )


class SyntheticLabeller:
    """Stores posts as a worker does, but with synthetic evidence."""

    def __init__(self) -> None:
        self.ranks = {word: rank for rank, word in enumerate(load_vocabulary())}
        self.get_headword = partial(find_headword, lexicon=Lexicon(Baseline()))

    def add_day(self, post_count: int, days_ago: int, seed: int) -> None:
        """Add `post_count` labelled posts, dated an hour after the time `days_ago`, and move the window."""
        created_at = (datetime.now(UTC) - timedelta(days_ago, hours=-1)).isoformat()
        new_posts = Corpus.sample_posts(post_count, seed).iter_api_posts()
        with counts_transaction() as db:
            add_posts(db, [post | {"source": SOURCE, "created_at": created_at} for post in new_posts])
            post_ids = db.scalars(select(posts.c.id).where(posts.c.priority > 0)).all()
        for offset in range(0, len(post_ids), BATCH_SIZE_POSTS):
            with counts_transaction() as db:
                claim = claim_posts(db, post_ids[offset : offset + BATCH_SIZE_POSTS])
                annotations = [
                    build_annotations(
                        post.id,
                        post.text,
                        [(span, build_evidence(self.ranks[span.word])) for span in tokenize(post.text)],
                    )
                    for post in claim.posts
                ]
                store_annotations(db, claim.token, annotations, self.get_headword, get_model_state(db).version, "fast")
        with counts_transaction() as db:
            while is_period_update_due(db):
                advance_periods(db)


def _drop_pending_ranking() -> None:
    """Skip the ranking that a new rule waits for, as it takes most of the time and stores little."""
    with counts_transaction() as db:
        db.execute(terms.update().where(terms.c.stale_since.is_not(None)).values(stale_since=None))
        db.execute(trend_queue.delete())


def _start_pruning(days: int) -> None:
    """Set the age to `days`, and wait until a worker has pruned the first batch."""
    initial_count = _count_pruned_posts()
    set_retention(SOURCE, days, confirm=True)
    while _count_pruned_posts() == initial_count and _is_pruning():
        _drop_pending_ranking()
        time.sleep(1)


def _is_pruning() -> bool:
    with transaction() as db:
        return get_pending_work(db).is_pruning_due


def _count_pruned_posts() -> int:
    with transaction() as db:
        return get_period_sizes(db).pruned_posts


def _read_table_bytes() -> list[int]:
    """Return the size of each of `TABLE_GROUPS`, with indexes and free space."""
    with transaction() as db:
        return [
            sum(db.execute(select(*map(func.pg_total_relation_size, names))).one()) for names in TABLE_GROUPS.values()
        ]


def _measure_latencies(config: BenchmarkConfig) -> Iterator[Measurement]:
    """Yield the latency of live posts while a worker prunes the remaining days, without and with an import."""
    path = write_random_posts(config.home / "posts.jsonl", int(2 * config.seconds * BACKLOG_POSTS_PER_SECOND))
    with run_server("up") as (client, _):
        client.measure_post_latency()
        _start_pruning(RETENTION_DAYS // 2)
        yield from _sample_latencies(client, config.seconds, "during pruning", 1)
        initial_count = count_labelled_posts()
        with run_command("ingest", path) as import_process:
            wait_until(lambda: import_process.poll() is not None and count_labelled_posts() > initial_count)
            _start_pruning(1)
            yield from _sample_latencies(client, 2 * config.seconds, "during pruning and an import", 5)
        delete_queued_posts()


def _sample_latencies(client: Client, seconds: float, condition: str, max_seconds: float) -> Iterator[Measurement]:
    """Send live posts for `seconds`, or until the pruning ends. Yield their latency and the number of pruned posts."""
    initial_count, latencies = _count_pruned_posts(), []
    for _ in iter_ticks(seconds, 0):
        latencies.append(client.measure_post_latency())
        time.sleep(random.uniform(0, 0.5))
        if not _is_pruning():
            break
    name = f"A live post {condition}, 95th percentile of {len(latencies)}"
    yield Measurement(name, np.quantile(latencies, 0.95), "s", max_seconds)
    yield Measurement("  pruned meanwhile", _count_pruned_posts() - initial_count, "posts", minimum=1)
