"""Store each term's rankings, and mark rankings as stale."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, func, select, tuple_

from kelma.db.bulk import build_any_condition, build_bulk_insert
from kelma.db.locks import CountsConnection
from kelma.db.tables.terms import rankings, terms
from kelma.records import Queue
from kelma.terms.ranking.reasons import Ranking


def store_rankings(db: CountsConnection, queue: Queue, new_rankings: Mapping[int, Ranking | None]) -> None:
    """Store `new_rankings` in `queue`, by term id. None removes a term from the queue."""
    stored_query = select(rankings.c.term_id).filter_by(queue=queue)
    stored_ids = set(db.scalars(stored_query.where(build_any_condition(rankings.c.term_id, new_rankings))))
    rows = [
        {
            "queue": queue,
            "term_id": term_id,
            "score": ranking.score,
            "reason": ranking.reason,
            "reason_values": dict(ranking.values),
            "features": ranking.features,
        }
        for term_id, ranking in new_rankings.items()
        if ranking
    ]
    removed_ids = stored_ids - {row["term_id"] for row in rows}
    db.execute(rankings.delete().filter_by(queue=queue).where(build_any_condition(rankings.c.term_id, removed_ids)))
    changed_ids = _upsert_rankings(db, rows) if rows else set()
    for term_ids, timestamp_columns in ((changed_ids, ["changed_at"]), (removed_ids, ["changed_at", "unranked_at"])):
        if term_ids:
            timestamps = dict.fromkeys(timestamp_columns, func.now())
            db.execute(terms.update().where(build_any_condition(terms.c.id, term_ids)).values(timestamps))


def _upsert_rankings(db: CountsConnection, rows: list[dict[str, Any]]) -> set[int]:
    """Write the `rows` that are new or differ from the stored ones, and return their term ids."""
    column_names = ("score", "reason", "reason_values", "features")
    statement = build_bulk_insert(rankings, rows)
    new_values = {name: statement.excluded[name] for name in column_names}
    is_changed = tuple_(*rankings.c[column_names]).is_distinct_from(tuple_(*new_values.values()))
    upsert = statement.on_conflict_do_update(index_elements=rankings.primary_key, set_=new_values, where=is_changed)
    return set(db.scalars(upsert.returning(rankings.c.term_id)))


def mark_relabelled(db: CountsConnection, condition: ColumnElement[bool]) -> None:
    """Include the terms that match `condition`, and the posts that use them, in the next incremental export."""
    db.execute(terms.update().where(condition).values(changed_at=func.now(), relabelled_at=func.now()))


def clear_queue(db: CountsConnection, queue: Queue) -> None:
    """Remove every term from `queue`."""
    store_rankings(db, queue, dict.fromkeys(db.scalars(select(rankings.c.term_id).filter_by(queue=queue))))


def mark_stale(db: CountsConnection, condition: ColumnElement[bool]) -> None:
    """Schedule the terms that match `condition` for ranking."""
    # A term that is already stale is updated too: the new row version tells a ranking in progress to recompute it.
    db.execute(terms.update().where(condition).values(stale_since=func.coalesce(terms.c.stale_since, func.now())))


def mark_queue_stale(db: CountsConnection, *queues: Queue) -> None:
    """Schedule every term in `queues` for ranking."""
    mark_stale(db, terms.c.id.in_(select(rankings.c.term_id).where(rankings.c.queue.in_(queues))))
