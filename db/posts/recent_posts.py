"""Queries for the live view: recently labelled posts, the labelling rate and failed posts."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Connection, Row, func, select

from kelma.db.tables.posts import posts

IS_LABELLED_STREAM_POST = (posts.c.state == "done") & ~posts.c.baseline


def find_post_by_id(db: Connection, post_id: int) -> Row | None:
    """Return the post whose internal id is `post_id`, or None."""
    return db.execute(select(posts).where(posts.c.id == post_id)).first()


def list_labelled_posts(db: Connection, limit: int) -> Sequence[Row]:
    """Return the `limit` most recently labelled stream posts, newest first."""
    query = select(posts).where(IS_LABELLED_STREAM_POST).order_by(posts.c.labelled_at.desc(), posts.c.id.desc())
    return db.execute(query.limit(limit)).all()


def count_labelled_in_last_minute(db: Connection) -> int:
    """Count the stream posts that were labelled in the last minute."""
    return db.execute(
        select(func.count()).where(IS_LABELLED_STREAM_POST, posts.c.labelled_at > func.now() - timedelta(minutes=1))
    ).scalar_one()


def list_failed_posts(db: Connection, limit: int) -> Sequence[Row]:
    """Return the `limit` newest posts whose labelling failed."""
    return db.execute(select(posts).where(posts.c.state == "failed").order_by(posts.c.id.desc()).limit(limit)).all()
