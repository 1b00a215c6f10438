"""Update the review queues for the terms that changed, one slice at a time."""

import zlib
from collections.abc import Mapping

from kelma.db.engine import snapshot, transaction
from kelma.db.locks import counts_transaction, try_acquire_lock
from kelma.db.ranking import feedback as feedback_db
from kelma.db.ranking.corpus_sizes import invalidate_outdated_rankings, read_corpus_sizes
from kelma.db.ranking.periods import advance_periods, is_period_update_due
from kelma.db.ranking.term_features import list_stale_terms, read_term_features, store_term_rankings
from kelma.db.system.planner_statistics import refresh_statistics
from kelma.db.system.stored_settings import read_thresholds
from kelma.db.terms.row_versions import find_changed_terms, get_row_versions
from kelma.db.trends.backlog import enqueue_ranked_terms
from kelma.records import Thresholds
from kelma.terms.classification.feedback import CONFIG as FEEDBACK_CONFIG
from kelma.terms.classification.feedback import FeedbackModel, fit_feedback_model
from kelma.terms.ranking.queues import TermFeatures, TermRanking, rank_term
from kelma.terms.ranking.term_statistics import CorpusSizes
from kelma.workers.tasks.detect_trends import update_trends
from kelma.workers.time_budget import YieldCallback

MAX_TERMS_PER_SLICE = 800
MAX_USES_PER_SLICE = 5000


def rank_stale_terms(yield_callback: YieldCallback = lambda: None) -> bool:
    """Rank one slice of the stale terms, and update the trends. Return False if another worker is ranking."""
    with transaction() as lock_connection:
        if not try_acquire_lock(lock_connection, "ranking"):
            return False
        corpus_sizes = _update_corpus_sizes()
        _rank_slice(corpus_sizes, _learn_from_decisions())
        update_trends(corpus_sizes, yield_callback)
    return True


def _update_corpus_sizes() -> CorpusSizes:
    """Advance the periods if they are due, and mark the terms whose scores the new corpus sizes outdate."""
    with counts_transaction() as db:
        refresh_statistics(db)
        if is_period_update_due(db):
            advance_periods(db)
        corpus_sizes = read_corpus_sizes(db)
        invalidate_outdated_rankings(db, corpus_sizes)
    return corpus_sizes


def _learn_from_decisions() -> FeedbackModel:
    """Return the feedback model for the current decisions, and rescore `novel` if those have changed."""
    with snapshot() as db:
        decisions = feedback_db.list_decided_features(db, FEEDBACK_CONFIG.max_decisions)
        model = fit_feedback_model(tuple(decisions.values()))
        verdicts = sorted(f"{term_id}:{is_accepted}" for term_id, (_, is_accepted) in decisions.items())
        checksum = zlib.crc32(" ".join(verdicts).encode())
        if checksum == feedback_db.get_decisions_checksum(db):
            return model
        features_by_id = feedback_db.list_novel_features(db)
    scores = dict(zip(features_by_id, model.compute_scores(features_by_id.values()), strict=True))
    with counts_transaction() as db:
        feedback_db.store_novel_scores(db, scores, checksum)
    return model


def _rank_slice(corpus_sizes: CorpusSizes, feedback_model: FeedbackModel) -> None:
    """Rank on a snapshot, so that other writers do not wait. Terms that changed since are ranked again when stored."""
    with snapshot() as db:
        term_ids = list_stale_terms(db, MAX_TERMS_PER_SLICE, MAX_USES_PER_SLICE)
        if not term_ids:
            return
        row_versions, term_features = get_row_versions(db, term_ids), read_term_features(db, term_ids)
        rankings = _rank_features(term_features, corpus_sizes, read_thresholds(db), feedback_model)
    with counts_transaction() as db:
        if changed_ids := find_changed_terms(db, row_versions):
            rankings |= _rank_features(
                read_term_features(db, changed_ids), corpus_sizes, read_thresholds(db), feedback_model
            )
        enqueue_ranked_terms(db, term_ids)
        store_term_rankings(db, rankings)


def _rank_features(
    term_features: Mapping[int, TermFeatures],
    corpus_sizes: CorpusSizes,
    thresholds: Thresholds,
    feedback_model: FeedbackModel,
) -> dict[int, TermRanking]:
    return {
        term_id: rank_term(features, corpus_sizes, thresholds, feedback_model)
        for term_id, features in term_features.items()
    }
