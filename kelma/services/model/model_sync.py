"""Synchronize a worker's detector with the database's model and baseline."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

from sqlalchemy import Row

from kelma.db.engine import transaction
from kelma.db.locks import acquire_lock, counts_transaction, lock_counts, try_acquire_lock
from kelma.db.posts.storage import iter_baseline_texts
from kelma.db.ranking.period_totals import get_period_sizes
from kelma.db.system import model_state
from kelma.db.system.backlog import count_queued_posts
from kelma.db.terms import grouping
from kelma.gc_tuning import defer_collection, release_memory
from kelma.parameters import compute_parameters_digest
from kelma.services.model.selection import ensure_recorded_model
from kelma.terms.regrouping import TermGroup, plan_key_transfers, plan_regrouping
from kelma.words.baseline import Baseline

if TYPE_CHECKING:
    from kelma.detector import Detector

YIELD_INTERVAL_TEXTS = 5000
REGROUP_BATCH_SIZE_TERMS = 2000


@dataclass(frozen=True, slots=True)
class LoadedDetector:
    """A detector, with the model and the state version that it was loaded for."""

    model: str
    version: int
    detector: "Detector"
    calibrated: bool
    baseline_revision: int = 0
    revision: str | None = None


def recount_baseline_if_due(yield_callback: Callable[[], None], active_detector: LoadedDetector | None = None) -> bool:
    """Recount the baseline if it has changed and is now stable, and return whether this worker did so.

    Only one worker counts at a time, and it calls `yield_callback` periodically. If `active_detector` is labelling live
    posts, it stays in use until the new counts are calibrated too.
    """
    with transaction() as db:
        if not try_acquire_lock(db, "baseline"):
            return False
        state = model_state.get_model_state(db)
        if not (state.baseline_pending and model_state.is_baseline_stable(db)):
            return False
        post_count = get_period_sizes(db).baseline_posts + count_queued_posts(db).baseline_count
        # Counting fragments the heap. After a serialization round trip, the counts use less than half the memory.
        counts = Baseline.from_texts(_iter_with_callback(iter_baseline_texts(db), yield_callback)).to_bytes()
        release_memory()
        baseline_values = (counts, state.baseline_changes, post_count)
        if state.baseline_changes <= state.small_changes_until:
            previous_baseline = deserialize_baseline(model_state.get_detector_inputs(db).baseline)
            changed_words = deserialize_baseline(counts).diff_vocabulary(previous_baseline)
            model_state.amend_baseline(lock_counts(db), *baseline_values, changed_words)
        elif (
            active_detector
            and active_detector.calibrated
            and (active_detector.model, active_detector.revision) == (state.model, state.model_revision)
        ):
            yield_callback()
            calibration = active_detector.detector.fit_calibration(deserialize_baseline(counts), yield_callback)
            model_state.store_baseline(lock_counts(db), *baseline_values)
            model_state.store_calibration(
                db, calibration, model=active_detector.model, model_revision=active_detector.revision
            )
        else:
            model_state.store_baseline(lock_counts(db), *baseline_values)
    return True


def _iter_with_callback(texts: Iterable[str], yield_callback: Callable[[], None]) -> Iterator[str]:
    """Yield `texts`, calling `yield_callback` after every `YIELD_INTERVAL_TEXTS` of them."""
    for text_count, text in enumerate(texts, 1):
        yield text
        if text_count % YIELD_INTERVAL_TEXTS == 0:
            yield_callback()


def deserialize_baseline(counts: bytes | None) -> Baseline:
    """Return the baseline that is serialized in `counts`, or an empty one."""
    return Baseline.from_bytes(counts) if counts else Baseline()


def record_parameters() -> None:
    """Record this process's detection parameters. If they differ from the last ones, stored posts are rescored."""
    digest = compute_parameters_digest()
    with transaction() as db:
        model_state.record_parameters_digest(db, digest)


def load_detector(previous: LoadedDetector | None) -> LoadedDetector:
    """Return a detector for the stored model and baseline, reusing the model of `previous` if it is the same."""
    ensure_recorded_model()
    with transaction() as db:
        model, revision, version, baseline_revision, counts, calibration = model_state.get_detector_inputs(db)
    baseline = deserialize_baseline(counts)
    if previous and (previous.model, previous.revision) == (model, revision):
        detector = previous.detector.with_baseline(baseline, calibration)
    else:
        with defer_collection():
            from kelma.detector import Detector  # imports torch, which only a worker's child process may do

            detector = Detector(model, revision=revision, baseline=baseline, calibration=calibration)
    return LoadedDetector(model, version, detector, calibration is not None, baseline_revision, revision)


def calibrate_detector(loaded: LoadedDetector) -> LoadedDetector:
    """Return `loaded` with its calibration. One worker fits it while the others wait, so that all score identically."""
    with transaction() as db:
        acquire_lock(db, "calibration")
        state = model_state.get_model_state(db)
        if state.version == loaded.version and not state.calibrated:
            model_state.store_calibration(db, loaded.detector.calibration, version=loaded.version)
            return replace(loaded, calibrated=True)
    return load_detector(loaded)


def regroup_batch(headword: Callable[[str], str], version: int) -> None:
    """Regroup the next batch of terms by `headword`, unless `version` is no longer current."""
    with counts_transaction() as db:
        state = model_state.get_model_state(db)
        if state.version != version or state.regroup_after is None:
            return
        headword = functools.cache(headword)
        words = grouping.list_words_to_regroup(db, state.regroup_after, REGROUP_BATCH_SIZE_TERMS)
        groups = _build_term_groups(words, headword)
        if transfers := plan_key_transfers(groups):
            grouping.transfer_keys(db, transfers, headword)
            words = grouping.list_words_to_regroup(db, state.regroup_after, REGROUP_BATCH_SIZE_TERMS)
            groups = _build_term_groups(words, headword)
        term_id_by_key = grouping.find_term_ids_by_key(
            db, {key for group in groups for key in group.headwords.values()}
        )
        new_keys, moves = plan_regrouping(groups, term_id_by_key)
        grouping.update_term_keys(db, new_keys)
        grouping.move_words_to_keys(db, [(word, moves[word.id]) for word in words if word.id in moves])
        model_state.store_regroup_cursor(db, words[-1].term_id if words else None)


def _build_term_groups(words: Sequence[Row], headword: Callable[[str], str]) -> list[TermGroup]:
    """Group `words` by term. The key of a reviewed term follows the word that it was made from, even a pinned one."""
    groups = []
    for term, term_words in groupby(words, attrgetter("term_id", "key", "is_reviewed", "verdict")):
        term_id, key, is_reviewed, verdict = term
        keyed_words = (word for word in term_words if not word.pinned or (is_reviewed and word.normalized == key))
        headwords = {word.id: headword(word.word) for word in keyed_words}
        groups.append(TermGroup(term_id, key, is_reviewed, headwords, verdict))
    return groups
