"""Queries on pending work."""

from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Table, func, or_, select

from kelma.db.posts.import_references import select_import_posts
from kelma.db.posts.labelling_queue import IS_LEASE_EXPIRED, Priority
from kelma.db.ranking.periods import is_period_update_due
from kelma.db.system.model_state import IS_RECOUNT_DUE, MODEL_STATE_QUERY
from kelma.db.system.queue_metrics import count_posts_by_priority
from kelma.db.tables.alerts import alert_queue, deliveries
from kelma.db.tables.posts import posts
from kelma.db.tables.retention import pruning_state
from kelma.db.tables.senses import comparison_queue
from kelma.db.tables.system import model_state, periods
from kelma.db.tables.taggers import taggings
from kelma.db.tables.terms import terms
from kelma.db.tables.trends import trend_queue, trend_state


class QueuedPosts(NamedTuple):
    """The size of the labelling queue."""

    stream_count: int
    baseline_count: int
    oldest_received_at: datetime | None  # of the stream's posts


def count_queued_posts(db: Connection) -> QueuedPosts:
    """Count the posts that wait to be labelled. Only the index is read, as millions may be queued.

    A post at the priority PAGE is the only kind that can be both queued and done, and is then not counted.
    """
    counts, stream_priorities = count_posts_by_priority(db), (Priority.PAGE, Priority.LIVE, Priority.IMPORT)
    labelled_page_count = _count_matching_rows(db, (posts.c.priority == int(Priority.PAGE)) & (posts.c.state == "done"))
    first_arrival = select(posts.c.received_at).filter_by(state="queued").order_by(posts.c.id).limit(1)
    arrival_times = [
        db.scalar(first_arrival.filter_by(priority=int(priority)))
        for priority in stream_priorities
        if priority in counts
    ]
    stream_count = sum(counts.get(priority, 0) for priority in stream_priorities) - labelled_page_count
    return QueuedPosts(stream_count, counts.get(Priority.BASELINE, 0), min(filter(None, arrival_times), default=None))


def count_failed_posts(db: Connection) -> int:
    """Count the stream posts whose labelling failed."""
    return _count_matching_rows(db, (posts.c.state == "failed") & ~posts.c.baseline)


def count_posts_to_rescore(db: Connection, version: int) -> int:
    """Count the posts that were labelled before the model state reached `version`."""
    return _count_matching_rows(db, posts.c.version < version)


def estimate_term_count(db: Connection) -> int:
    """Return the highest term id, which takes one index lookup. Terms are never deleted."""
    return db.scalar(select(func.max(terms.c.id))) or 0


def count_terms_to_rank(db: Connection) -> int:
    """Count the stale terms, plus those that a rerank in progress has yet to reach."""
    rerank_after = db.scalar(select(periods.c.rerank_after))
    unreached_count = 0 if rerank_after is None else estimate_term_count(db) - rerank_after
    return _count_matching_rows(db, terms.c.stale_since.is_not(None)) + unreached_count


def count_terms_to_compare(db: Connection) -> int:
    """Count the terms that wait to be screened, plus those that wait to be compared."""
    return _count_matching_rows(db, terms.c.meanings_stale_since.is_not(None)) + _count_rows(db, comparison_queue)


def count_alert_queue(db: Connection) -> int:
    """Count the live posts that wait for alert detection."""
    return _count_rows(db, alert_queue)


def _count_rows(db: Connection, table: Table) -> int:
    return db.execute(select(func.count()).select_from(table)).scalar_one()


def _count_matching_rows(db: Connection, condition: ColumnElement[bool]) -> int:
    return db.execute(select(func.count()).where(condition)).scalar_one()


def _select_min_value(column: ColumnElement[Any], *conditions: ColumnElement[bool]) -> ColumnElement[Any]:
    """Select the minimum of `column` where `conditions` hold. MIN uses the column's index, while EXISTS may scan."""
    return select(func.min(column)).where(*conditions).scalar_subquery()


def _build_exists_condition(column: ColumnElement[Any], *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Build the condition that the indexed `column` is not null in some row that matches `conditions`."""
    return _select_min_value(column, *conditions).is_not(None)


def _build_due_condition(since_column: ColumnElement[datetime], cutoff: datetime | None = None) -> ColumnElement[bool]:
    """Build the condition that any row has `since_column` set.

    With `cutoff`, times that are later than both `cutoff` and the last move of the periods are ignored.
    """
    if not cutoff:
        return _build_exists_condition(since_column)
    max_time = func.greatest(cutoff, select(periods.c.moved_at).scalar_subquery())
    return _build_exists_condition(since_column, since_column <= max_time)


def _build_senses_due_condition(cutoff: datetime | None = None) -> ColumnElement[bool]:
    """Build the condition that a term has waited to be screened or compared since `cutoff`."""
    is_sampling_due = _build_due_condition(terms.c.meanings_stale_since, cutoff)
    return is_sampling_due | _build_due_condition(comparison_queue.c.due_since, cutoff)


def _build_ranking_due_condition(cutoff: datetime | None = None) -> ColumnElement[bool]:
    """Build the condition that a rerank is in progress, or that a term or trend has been stale since `cutoff`."""
    since_columns = (terms.c.stale_since, trend_queue.c.due_since, trend_state.c.stale_since)
    due_conditions = (_build_due_condition(since_column, cutoff) for since_column in since_columns)
    return or_(_build_exists_condition(periods.c.rerank_after), *due_conditions)


HAS_POSTS_TO_RESCORE = func.coalesce(_select_min_value(posts.c.version) < model_state.c.version, False)
PENDING_WORK = MODEL_STATE_QUERY.add_columns(
    (_build_exists_condition(posts.c.priority) | HAS_POSTS_TO_RESCORE).label("has_posts"),
    func.coalesce(_select_min_value(posts.c.priority) <= int(Priority.LIVE), False).label("has_urgent_posts"),
    _build_exists_condition(posts.c.priority, posts.c.priority == int(Priority.BASELINE)).label("has_baseline_posts"),
    _build_exists_condition(posts.c.leased_until, IS_LEASE_EXPIRED).label("has_expired_leases"),
    _build_exists_condition(alert_queue.c.post_id).label("has_posts_for_alerts"),
    _build_exists_condition(deliveries.c.due_at, deliveries.c.due_at <= func.now()).label("has_deliveries"),
    # A tagging is enabled, or has tags left to delete.
    _build_exists_condition(taggings.c.id, ~taggings.c.swept).label("has_taggings"),
    _build_ranking_due_condition().label("has_stale_terms"),
    _build_senses_due_condition().label("has_stale_senses"),
    _build_exists_condition(pruning_state.c.due_at, pruning_state.c.due_at <= func.now()).label("is_pruning_due"),
    # A change of baseline or of model has yet to reach every word and post.
    (IS_RECOUNT_DUE | model_state.c.regroup_after.is_not(None) | HAS_POSTS_TO_RESCORE).label("is_model_change_pending"),
)


def get_pending_work(db: Connection) -> Row:
    """Return the columns of `get_model_state`, and a flag for each kind of pending work.

    It is one query, as a worker runs it at every step.
    """
    return db.execute(PENDING_WORK).one()


def is_model_change_pending(db: Connection) -> bool:
    """Return whether a change of the baseline or the model has yet to reach every word and post."""
    return get_pending_work(db).is_model_change_pending


def is_ranking_due(db: Connection, cutoff: datetime | None = None) -> bool:
    """Return whether any term or period needs updating. Terms that became stale after `cutoff` are ignored."""
    return db.scalar(select(_build_ranking_due_condition(cutoff))) or is_period_update_due(db)


def has_unranked_changes(db: Connection, cutoff: datetime | None) -> bool:
    """Return whether a term has waited to be ranked, or to have its trends detected, since `cutoff` or earlier."""
    waiting_since = func.least(*map(_select_min_value, (terms.c.stale_since, trend_queue.c.due_since)))
    return bool(db.scalar(select(waiting_since <= cutoff)))


def are_queues_stale(db: Connection, cutoff: datetime | None = None) -> bool:
    """Return whether ranking or sense detection is pending. Terms that became stale after `cutoff` are ignored."""
    return is_ranking_due(db, cutoff) or bool(db.scalar(select(_build_senses_due_condition(cutoff))))


def count_import_posts_by_state(db: Connection, import_id: int) -> dict[str, int]:
    """Return the number of posts of `import_id` in each state."""
    import_posts = select_import_posts(import_id)
    by_state = select(import_posts.c.state, func.count()).group_by(import_posts.c.state)
    return dict(db.execute(by_state).all())


def get_last_labelled_at(db: Connection, import_id: int) -> datetime | None:
    """Return when a post of `import_id` was last labelled, or None."""
    return db.scalar(select(func.max(select_import_posts(import_id).c.labelled_at)))
