"""Recognize a pruned post when it is sent again, so that it is not counted twice."""

import hashlib
import uuid
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection, select

from kelma.db.bulk import build_any_condition, build_bulk_insert
from kelma.db.posts.storage import PostKey
from kelma.db.tables.retention import pruned_posts
from kelma.records import Post


def _compute_fingerprint(source: str, external_id: str, text: str) -> uuid.UUID:
    """Hash a post. The text is included, so that another post that reuses its id is not lost as a duplicate."""
    return uuid.UUID(bytes=hashlib.blake2b(f"{source}\n{external_id}\n{text}".encode(), digest_size=16).digest())


def insert_fingerprints(db: Connection, pruned_rows: Iterable[Sequence[str]]) -> None:
    """Record each of `pruned_rows`, which has a post's source, external id and text."""
    if rows := [{"fingerprint": _compute_fingerprint(*row)} for row in pruned_rows]:
        db.execute(build_bulk_insert(pruned_posts, rows).on_conflict_do_nothing())


def find_pruned_keys(db: Connection, new_posts: Mapping[PostKey, Post]) -> list[PostKey]:
    """Return the keys of those of `new_posts` that were stored before, with the same text, and then pruned."""
    query = select(pruned_posts.c.fingerprint)
    if not new_posts or not db.scalar(query.limit(1)):
        return []
    fingerprints = {key: _compute_fingerprint(*key, post.text) for key, post in new_posts.items()}
    stored = set(db.scalars(query.where(build_any_condition(pruned_posts.c.fingerprint, fingerprints.values()))))
    return [key for key, fingerprint in fingerprints.items() if fingerprint in stored]
