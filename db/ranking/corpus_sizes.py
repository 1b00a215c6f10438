"""Read the corpus sizes that rankings depend on, and invalidate rankings when the sizes change."""

from sqlalchemy import Connection, func, select

from kelma.db.bulk import build_any_condition, get_singleton_row, update_singleton_row
from kelma.db.locks import CountsConnection
from kelma.db.ranking.period_totals import get_period_sizes
from kelma.db.ranking.periods import IN_STREAM, get_stream_time
from kelma.db.ranking.scores import mark_queue_stale, mark_stale
from kelma.db.tables.posts import posts
from kelma.db.tables.system import periods
from kelma.db.tables.terms import terms
from kelma.terms.ranking.periods import has_drifted
from kelma.terms.ranking.term_statistics import MIN_INDEPENDENT_USES, CorpusSizes
from kelma.terms.trends.detection import RECENT_INTERVAL

# The recent interval is truncated to this many posts, so that summing it stays fast in a busy stream.
MAX_RECENT_POSTS = 50_000
RERANK_DRIFT_FRACTION = 0.1
RERANK_BATCH_SIZE_TERMS = 2000


def read_corpus_sizes(db: Connection) -> CorpusSizes:
    """Return the word counts of the window, the reference and the recent interval."""
    sizes = get_period_sizes(db)
    if not (stream_time := get_stream_time(db, sizes)):
        return CorpusSizes(sizes.window_words, sizes.reference_words, has_baseline=sizes.baseline_posts > 0)
    recent = select(posts.c.created_at, posts.c.word_count).where(
        IN_STREAM, posts.c.created_at >= stream_time - RECENT_INTERVAL
    )
    recent = recent.where(posts.c.dated, posts.c.period == "window").order_by(posts.c.created_at.desc())
    newest = recent.limit(MAX_RECENT_POSTS).subquery()
    since, word_count = db.execute(select(func.min(newest.c.created_at), func.sum(newest.c.word_count))).one()
    return CorpusSizes(sizes.window_words, sizes.reference_words, since, word_count or 0, sizes.baseline_posts > 0)


def invalidate_outdated_rankings(db: CountsConnection, corpus_sizes: CorpusSizes) -> None:
    """Mark terms as stale if `corpus_sizes` has drifted since they were ranked.

    Waiting for a change of `RERANK_DRIFT_FRACTION` bounds the amortized cost per post.
    """
    state, since = get_singleton_row(db, periods), corpus_sizes.recent_since
    window_words, reference_words = corpus_sizes.window_words, corpus_sizes.reference_words
    has_window_drifted = has_drifted(state.ranked_window, window_words, RERANK_DRIFT_FRACTION)
    if has_window_drifted or has_drifted(state.ranked_reference, reference_words, RERANK_DRIFT_FRACTION):
        update_singleton_row(
            db, periods, ranked_window=window_words, ranked_reference=reference_words, ranked_clock=since
        )
        _mark_next_batch_stale(db, 0)
    elif state.rerank_after is not None:
        _mark_next_batch_stale(db, state.rerank_after)
    elif since and (
        not state.ranked_clock or abs(since - state.ranked_clock) > RECENT_INTERVAL * RERANK_DRIFT_FRACTION
    ):
        mark_queue_stale(db, "rising")
        update_singleton_row(db, periods, ranked_clock=since)


def _mark_next_batch_stale(db: CountsConnection, after_id: int) -> None:
    """Mark the next batch of rankable terms after `after_id` as stale, and store the cursor."""
    query = select(terms.c.id).where(terms.c.id > after_id, terms.c.uses >= MIN_INDEPENDENT_USES)
    term_ids = db.scalars(query.order_by(terms.c.id).limit(RERANK_BATCH_SIZE_TERMS)).all()
    mark_stale(db, build_any_condition(terms.c.id, term_ids))
    update_singleton_row(db, periods, rerank_after=term_ids[-1] if len(term_ids) == RERANK_BATCH_SIZE_TERMS else None)
