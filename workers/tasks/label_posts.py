"""Claim a batch of posts and label it, under a lease that is renewed until the batch is finished."""

import contextlib
import logging
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from kelma.db.alerts.burst_state import enqueue_live_posts
from kelma.db.alerts.watchlist import get_watchlist_headwords
from kelma.db.engine import transaction
from kelma.db.errors import DATABASE_OUTAGE_ERRORS
from kelma.db.locks import counts_transaction
from kelma.db.posts import labelling_queue
from kelma.db.posts.annotations import PostAnnotations, store_annotations
from kelma.db.posts.labelling_queue import Claim, Priority
from kelma.db.posts.tokens import get_watched_headwords
from kelma.db.terms.grouping import HeadwordFunction
from kelma.errors import ModelError
from kelma.gc_tuning import disable_collection
from kelma.records import Depth, Evidence, Span
from kelma.services.model.model_sync import LoadedDetector
from kelma.services.system.broker import REDIS_ERRORS
from kelma.settings import read_settings
from kelma.terms.ranking.near_duplicates import compute_minhash_signature
from kelma.text.dialect import compute_egyptian_probability
from kelma.text.tokenization import tokenize
from kelma.workers.crash_recovery import PROBE_TEXT, CrashRecord, Watchdog, compute_timeout_seconds
from kelma.workers.time_budget import AdaptiveBatchSize, ThrottledYield, YieldCallback

if TYPE_CHECKING:
    from kelma.detector import Detector

log = logging.getLogger(__name__)

URGENT_PRIORITIES = (Priority.PAGE, Priority.LIVE)
BACKGROUND_PRIORITIES = (Priority.BASELINE, Priority.IMPORT, Priority.RESCORE)
INFRASTRUCTURE_ERRORS = (*DATABASE_OUTAGE_ERRORS, *REDIS_ERRORS, ModelError, OSError)  # never counted against a post
MAX_SHORT_POST_BYTES = 2000  # A batch with a longer post yields to urgent posts of at most this size.
MAX_ERROR_LENGTH = 300
RENEWALS_PER_LEASE = 5


def _create_batch_sizes() -> dict[Priority, AdaptiveBatchSize]:
    return {
        priority: AdaptiveBatchSize(target_seconds=2.5, initial_bytes=2000, min_bytes=200, max_bytes=2_000_000)
        for priority in Priority
    }


@dataclass
class PostLabeller:
    watchdog: Watchdog
    crash_record: CrashRecord
    batch_sizes: dict[Priority, AdaptiveBatchSize] = field(default_factory=_create_batch_sizes)

    def label_batch(
        self,
        loaded: LoadedDetector,
        priorities: Sequence[Priority],
        yield_callback: YieldCallback = lambda: None,
        max_post_bytes: int | None = None,
    ) -> bool:
        """Label one batch of the first of `priorities` that has unclaimed posts. Return False if none has.

        `yield_callback` is called while a long post is examined. Posts over `max_post_bytes` are skipped.
        """
        byte_budgets = {priority: size.current_bytes for priority, size in self.batch_sizes.items()}
        with transaction() as db:
            if not (
                batch := labelling_queue.lock_next_batch(db, priorities, loaded.version, byte_budgets, max_post_bytes)
            ):
                return False
            if batch.is_last_attempt:
                # A worker that fails on every text must fail here, before the failure can be counted against a post.
                with self.watchdog(compute_timeout_seconds([PROBE_TEXT])):
                    loaded.detector.examine([PROBE_TEXT], "full")
            claim = labelling_queue.claim_posts(db, batch.post_ids)
        self.crash_record.push_claim(claim.token)
        try:
            self._run_batch(loaded, claim, batch.priority, yield_callback)
        except Exception as error:
            self.batch_sizes[batch.priority].reset()
            if isinstance(error, INFRASTRUCTURE_ERRORS):
                raise
            log.exception("A batch of %d posts failed", len(claim.posts))
            with transaction() as db:
                labelling_queue.fail_claim(db, claim.token, _format_error(error), loaded.version)
        self.crash_record.remove_claim(claim.token)
        return True

    def _run_batch(
        self, loaded: LoadedDetector, claim: Claim, priority: Priority, yield_callback: YieldCallback
    ) -> None:
        """Label `claim` under the watchdog, then adapt the batch size to its duration."""
        start_time, texts = time.monotonic(), [post.text for post in claim.posts]
        byte_counts = [len(text.encode()) for text in texts]
        has_long_post = max(byte_counts) > MAX_SHORT_POST_BYTES
        throttled_yield = ThrottledYield(yield_callback if has_long_post else lambda: None)
        with self.watchdog(compute_timeout_seconds(texts)):
            label_claim(claim, loaded.detector, loaded.version, _get_depth(priority), throttled_yield)
        elapsed_seconds = time.monotonic() - start_time - throttled_yield.yielded_seconds
        self.batch_sizes[priority].record_batch(sum(byte_counts), elapsed_seconds)
        fields = {"kind": priority.name.lower(), "posts": len(texts), "milliseconds": round(1000 * elapsed_seconds)}
        log.info("batch", extra={"fields": fields})


def label_claim(
    claim: Claim, detector: "Detector", version: int, depth: Depth | None, yield_callback: YieldCallback = lambda: None
) -> None:
    """Examine the posts of `claim` and store the result. A `depth` of None (the baseline) only counts words."""
    with keep_lease_alive(claim.token):
        if depth:
            _examine_claim(claim, detector, version, depth, yield_callback)
        else:
            with disable_collection():
                _count_claim(claim, detector.get_headword, version)


def build_annotations(post_id: int, text: str, examined_words: Sequence[tuple[Span, Evidence]]) -> PostAnnotations:
    """Return the annotations of the post `post_id`, from the spans and evidence in `examined_words`."""
    spans, words = [span for span, _ in examined_words], [span.word for span, _ in examined_words]
    evidence = [word_evidence for _, word_evidence in examined_words]
    return PostAnnotations(
        post_id, text, spans, evidence, compute_egyptian_probability(words), compute_minhash_signature(words)
    )


@contextlib.contextmanager
def keep_lease_alive(token: uuid.UUID) -> Iterator[None]:
    """Renew the lease of the claim `token` from a background thread, until the block ends."""
    stop_event = threading.Event()

    def renew_periodically() -> None:
        while not stop_event.wait(labelling_queue.POST_QUEUE.lease_duration.total_seconds() / RENEWALS_PER_LEASE):
            with contextlib.suppress(*DATABASE_OUTAGE_ERRORS), transaction() as db:
                labelling_queue.renew_lease(db, token)

    threading.Thread(target=renew_periodically, name="lease", daemon=True).start()
    try:
        yield
    finally:
        stop_event.set()


def _examine_claim(
    claim: Claim, detector: "Detector", version: int, depth: Depth, yield_callback: YieldCallback
) -> None:
    with transaction() as db:
        watched = {*get_watched_headwords(db), *get_watchlist_headwords(db, detector.get_headword)}
    results = detector.examine([post.text for post in claim.posts], depth, watched, yield_callback)
    annotations = [
        build_annotations(post.id, post.text, words) for post, words in zip(claim.posts, results, strict=True)
    ]
    with counts_transaction() as db:
        store_annotations(db, claim.token, annotations, detector.get_headword, version, depth)
        enqueue_live_posts(db, [post.id for post in claim.posts])


def _count_claim(claim: Claim, get_headword: HeadwordFunction, version: int) -> None:
    """Store the words of baseline posts with no evidence, since the baseline is the reference."""
    annotations = [PostAnnotations(post_id, text, tokenize(text)) for post_id, text in claim.posts]
    with counts_transaction() as db:
        store_annotations(db, claim.token, annotations, get_headword, version, None)


def _get_depth(priority: Priority) -> Depth | None:
    if priority == Priority.BASELINE:
        return None
    return "full" if priority == Priority.PAGE else read_settings().depth


def _format_error(error: Exception) -> str:
    """Return one escaped line to store with a post. It may quote the post, so it must never be logged."""
    return repr(f"{type(error).__name__}: {error}".partition("\n")[0][:MAX_ERROR_LENGTH])[1:-1]
