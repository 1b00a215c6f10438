"""Load metrics. Each query reads only an index of the queued or recently labelled posts."""

from datetime import timedelta

from sqlalchemy import Connection, func, select

from kelma.db.posts.labelling_queue import Priority, apply_queue_order
from kelma.db.tables.posts import posts


def is_live_queue_full(db: Connection, capacity: int) -> bool:
    """Return whether at least `capacity` live posts are queued.

    Two index lookups suffice, unless the range of queued ids is wide enough to hold that many.
    """
    ascending = apply_queue_order(select(posts.c.id), Priority.LIVE)
    descending = ascending.order_by(None).order_by(posts.c.priority.desc(), posts.c.id.desc())
    id_span = db.scalar(select(descending.limit(1).scalar_subquery() - ascending.limit(1).scalar_subquery() + 1)) or 0
    return id_span >= capacity and db.scalar(ascending.offset(capacity - 1).limit(1)) is not None


def count_posts_by_priority(db: Connection) -> dict[Priority, int]:
    """Return the number of queued posts at each priority that has any."""
    query = select(posts.c.priority, func.count()).where(posts.c.priority.is_not(None)).group_by(posts.c.priority)
    return {Priority(priority): count for priority, count in db.execute(query)}


def get_longest_wait(db: Connection, priority: Priority) -> timedelta:
    """Return the time since the arrival of the next post at `priority`, or zero if none is queued."""
    query = apply_queue_order(select(func.now() - posts.c.received_at), priority)
    return db.scalar(query.limit(1)) or timedelta()


def is_stream_stalled(db: Connection, timeout: timedelta) -> bool:
    """Return whether the next live post has waited for `timeout`, and no post was labelled in that time."""
    cutoff = func.now() - timeout
    queued_at = apply_queue_order(select(func.greatest(posts.c.received_at, posts.c.changed_at)), Priority.LIVE).limit(
        1
    )
    last_labelled_at = select(func.max(posts.c.labelled_at)).where(posts.c.state == "done", ~posts.c.baseline)
    has_no_progress = func.coalesce(last_labelled_at.scalar_subquery() < cutoff, True)
    return bool(db.scalar(select((queued_at.scalar_subquery() < cutoff) & has_no_progress)))


def count_recently_labelled(db: Connection, interval: timedelta) -> int:
    """Count the stream posts that were labelled within the last `interval`."""
    is_recent = (posts.c.state == "done") & ~posts.c.baseline & (posts.c.labelled_at > func.now() - interval)
    return db.execute(select(func.count()).where(is_recent)).scalar_one()


def get_database_size_bytes(db: Connection) -> int:
    """Return the size of the database on disk."""
    return db.execute(select(func.pg_database_size(func.current_database()))).scalar_one()
