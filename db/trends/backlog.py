"""Track the terms whose trends are outdated."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, Row, exists, func, select
from sqlalchemy.dialects.postgresql import insert

from kelma.db.bulk import build_any_condition, get_singleton_row, update_singleton_row
from kelma.db.tables.terms import terms
from kelma.db.tables.trends import trend_queue, trend_state, trends
from kelma.terms.trends.records import CONFIG

HAS_TRENDS = exists().where(trends.c.term_id == terms.c.id)
MAX_DELAY = timedelta(seconds=30)  # that continuous ranking may impose on trends


def enqueue_ranked_terms(db: Connection, term_ids: Collection[int]) -> None:
    """Schedule the trends of the stale `term_ids`. Call it before their ranking is stored."""
    can_have_trends = (func.greatest(terms.c.uses, terms.c.reference_uses) >= CONFIG.min_posts) | HAS_TRENDS
    if term_ids:
        enqueue_terms(db, build_any_condition(terms.c.id, term_ids) & (can_have_trends | (terms.c.kind == "phrase")))


def enqueue_terms(db: Connection, condition: ColumnElement[bool]) -> None:
    """Schedule the trends of the terms that match `condition`."""
    due_terms = select(terms.c.id, func.coalesce(terms.c.stale_since, func.now())).where(condition)
    db.execute(insert(trend_queue).from_select(trend_queue.c.keys(), due_terms).on_conflict_do_nothing())


def list_due_terms(db: Connection, max_terms: int, max_uses: int, max_term_uses: int) -> list[int]:
    """Return up to `max_terms` of the longest-waiting terms, with about `max_uses`, counting `max_term_uses` each."""
    query = select(terms.c.id, terms.c.uses).join(trend_queue, trend_queue.c.term_id == terms.c.id)
    term_ids = []
    for term_id, use_count in db.execute(query.order_by(trend_queue.c.due_since).limit(max_terms)):
        term_ids.append(term_id)
        if (max_uses := max_uses - min(use_count, max_term_uses)) < 0:
            break
    return term_ids


def dequeue_terms(db: Connection, term_ids: Collection[int]) -> None:
    """Remove `term_ids` from the backlog, and mark the queues as stale since the first of them was due."""
    statement = trend_queue.delete().where(build_any_condition(trend_queue.c.term_id, term_ids))
    if due_times := db.scalars(statement.returning(trend_queue.c.due_since)).all():
        update_singleton_row(db, trend_state, stale_since=func.least(trend_state.c.stale_since, min(due_times)))


def read_trend_state(db: Connection) -> Row:
    """Return the columns of `trend_state`, with flags for the work that waits and for the work that is overdue."""
    first_due = select(func.min(trend_queue.c.due_since)).scalar_subquery()
    return get_singleton_row(
        db,
        trend_state,
        *trend_state.c,
        select(func.min(terms.c.stale_since)).scalar_subquery().is_not(None).label("has_stale_terms"),
        first_due.is_not(None).label("has_due_terms"),
        (first_due < func.now() - MAX_DELAY).label("has_overdue_terms"),
        (trend_state.c.published_at < func.now() - MAX_DELAY).label("is_publication_overdue"),
    )
