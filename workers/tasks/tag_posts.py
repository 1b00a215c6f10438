"""Tag a small batch of posts. A tagger's failure stops only that tagger."""

import logging
import threading
import time
from dataclasses import dataclass, field, replace
from datetime import datetime

from sqlalchemy import Row

from kelma.db.engine import transaction
from kelma.db.errors import DATABASE_OUTAGE_ERRORS
from kelma.db.locks import counts_transaction
from kelma.db.posts.labelling_queue import Claim
from kelma.db.taggers import tagging_queue, versions
from kelma.errors import KelmaError
from kelma.services.posts.validation import sanitize_text
from kelma.services.system.broker import wake_workers
from kelma.services.taggers.registry import open_tagger_archive
from kelma.taggers.post_tagger import PostTagger
from kelma.workers.crash_recovery import PROBE_TEXT, Watchdog
from kelma.workers.time_budget import AdaptiveBatchSize

log = logging.getLogger(__name__)

MAX_BATCH_POSTS = 300
BATCH_TIMEOUT_SECONDS = tagging_queue.TAGGING_QUEUE.lease_duration.total_seconds()
ERROR_PAUSE_SECONDS = 300


def _create_batch_size() -> AdaptiveBatchSize:
    """Return a small size, because a live post may wait for one batch."""
    return AdaptiveBatchSize(target_seconds=0.5, initial_bytes=1000, min_bytes=1000, max_bytes=100_000)


@dataclass
class TaggerRunner:
    """One enabled tagger, in one worker."""

    tagging: Row
    tagger: PostTagger | None = None
    loader: threading.Thread | None = None
    batch_size: AdaptiveBatchSize = field(default_factory=_create_batch_size)
    paused_until: float = 0.0
    last_run_at: float = 0.0

    def run_step(self, watchdog: Watchdog) -> bool:
        """Tag one batch, or start to load the tagger. Return True if posts were tagged or queued."""
        if time.monotonic() < self.paused_until or (self.loader and self.loader.is_alive()):
            return False
        if not self.tagger:
            self.loader = threading.Thread(target=self._load_tagger, name="tagger", daemon=True)
            self.loader.start()
            return False
        self.last_run_at = time.monotonic()
        try:
            return self._tag_batch(self.tagger, watchdog)
        except DATABASE_OUTAGE_ERRORS:
            raise
        except Exception as error:
            self._suspend_tagger(error)
            return False

    def _tag_batch(self, tagger: PostTagger, watchdog: Watchdog) -> bool:
        with transaction() as db:
            claim = tagging_queue.claim_tagging_batch(
                db, self.tagging.id, MAX_BATCH_POSTS, self.batch_size.current_bytes
            )
        if not claim.posts:
            with counts_transaction() as db:
                return tagging_queue.enqueue_backfill_batch(db, self.tagging.id)
        with watchdog(BATCH_TIMEOUT_SECONDS):
            predictions = self._predict_tags(tagger, claim)
        with counts_transaction() as db:
            if predictions:
                tagging_queue.store_tags(db, self.tagging.id, claim, predictions)
            else:
                tagging_queue.release_tagging_claim(
                    db, self.tagging.id, claim, counts_as_failure=self.tagger is not None
                )
        return True

    def _load_tagger(self) -> None:
        """Load the tagger. This runs in its own thread, so that the worker continues to label."""
        try:
            with transaction() as db:
                if not versions.record_load_start(db, self.tagging.id):
                    raise KelmaError("Workers crashed while loading the tagger. They may need more memory.")
            with open_tagger_archive(self.tagging.tagger_id) as file:
                tagger = replace(PostTagger.load(file), pool=[])
            tagger.tag([PROBE_TEXT])
            self._store_problem(None)
            self.tagger = tagger
            wake_workers("tagging")
        except DATABASE_OUTAGE_ERRORS:
            log.warning("The database is unavailable, so loading the tagger %s is postponed", self.tagging.name)
        except Exception as error:
            self._suspend_tagger(error)

    def _predict_tags(self, tagger: PostTagger, claim: Claim) -> dict[int, tuple[str, float]]:
        """Return each post's label and confidence, or nothing on failure. Suspend a tagger that fails the probe too."""
        start_time, texts = time.monotonic(), [post.text for post in claim.posts]
        try:
            tags = zip(claim.posts, tagger.tag(texts), strict=True)
            predictions = {post.id: (tag.label, tag.confidence) for post, tag in tags}
        except Exception:
            log.exception("The tagger %s failed on a batch of %d posts", self.tagging.name, len(texts))
            self.batch_size.reset()
            try:
                tagger.tag([PROBE_TEXT])
            except Exception as error:
                self._suspend_tagger(error)
            return {}
        self.batch_size.record_batch(len("".join(texts).encode()), time.monotonic() - start_time)
        return predictions

    def _suspend_tagger(self, error: Exception) -> None:
        is_expected = isinstance(error, KelmaError)
        problem = (
            str(error) if is_expected else f"It failed with {type(error).__name__}. A worker's log has the details."
        )
        log.error("The tagger %s: %s", self.tagging.name, problem, exc_info=None if is_expected else error)
        self.tagger, self.paused_until = None, time.monotonic() + ERROR_PAUSE_SECONDS
        self._store_problem(sanitize_text(problem))

    def _store_problem(self, problem: str | None) -> None:
        with transaction() as db:
            versions.record_load_result(db, self.tagging.id, problem)


@dataclass
class TaggerPool:
    """The taggers that a worker holds. A tagger that is enabled again gets a new runner."""

    runners: dict[tuple[int, datetime], TaggerRunner] = field(default_factory=dict)

    def run_step(self, watchdog: Watchdog) -> bool:
        """Run the least recently run tagger that has work. If none has, delete a slice of a disabled one's tags."""
        with transaction() as db:
            enabled = {(tagging.id, tagging.enabled_at): tagging for tagging in versions.list_enabled_taggers(db)}
            self.runners = {key: self.runners.get(key) or TaggerRunner(tagging) for key, tagging in enabled.items()}
            due_runners = [
                self.runners[key]
                for key, tagging in enabled.items()
                if tagging.problem or tagging_queue.has_pending_posts(db, tagging)
            ]
            ended_tagging_id = tagging_queue.find_tagging_to_clean_up(db)
        if any(runner.run_step(watchdog) for runner in sorted(due_runners, key=lambda runner: runner.last_run_at)):
            return True
        if ended_tagging_id:
            with counts_transaction() as db:
                tagging_queue.clean_up_tagging_batch(db, ended_tagging_id)
        return ended_tagging_id is not None
