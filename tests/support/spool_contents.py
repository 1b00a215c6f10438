"""Helpers that read the contents of a spool and of the database."""

from sqlalchemy import select

from kelma.db.engine import transaction
from kelma.db.tables.posts import posts, tombstones


def drain_spool(spool):
    changes = []
    while spool.files:
        with spool.consume_oldest_file() as batch:
            changes += batch
    return changes


def summarize_events(changes):
    return [(kind, subject["id"] if isinstance(subject, dict) else subject) for kind, subject in changes]


def read_stored_texts():
    with transaction() as db:
        return dict(db.execute(select(posts.c.external_id, posts.c.text)).all())


def read_tombstone_ids():
    with transaction() as db:
        return set(db.scalars(select(tombstones.c.external_id)))
