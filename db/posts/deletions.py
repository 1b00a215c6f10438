"""Record the deletions of authors, and reapply all recorded deletions after a restore."""

from datetime import datetime

from sqlalchemy import ColumnElement, Connection, func, literal, select, union

from kelma.db.locks import CountsConnection
from kelma.db.posts.storage import BATCH_SIZE_POSTS, delete_posts, insert_tombstones
from kelma.db.system.model_state import expedite_recount
from kelma.db.tables.posts import author_deletions, posts, tombstones


def _hash_author(author: ColumnElement[str]) -> ColumnElement[bytes]:
    """Build the SHA-256 expression that `author_deletions` stores for `author`."""
    return func.sha256(func.convert_to(author, "UTF8"))


def record_author_deletion(
    db: Connection, author: str, source: str | None, until: datetime | None, includes_baseline: bool
) -> None:
    """Record the scope of the deletion of `author`, with a hash in place of the name.

    A `source` or `until` of None sets no limit.
    """
    scope = {"source": source, "until": until, "includes_baseline": includes_baseline}
    db.execute(author_deletions.insert().values(author_hash=_hash_author(literal(author)), **scope))


def reapply_deletions(db: CountsConnection) -> int:
    """Remove every stored post that matches a row of `tombstones` or `author_deletions`, and return their count.

    Their counts and spellings are removed with them. A post that arrived after its author's deletion is kept.
    """
    by_id = select(posts.c.id).where(
        posts.c.source == tombstones.c.source, posts.c.external_id == tombstones.c.external_id
    )
    deletion = author_deletions.c
    by_author = select(posts.c.id).where(
        _hash_author(posts.c.author) == deletion.author_hash,
        posts.c.received_at <= deletion.deleted_at,
        deletion.source.is_(None) | (posts.c.source == deletion.source),
        deletion.until.is_(None) | (posts.c.created_at <= deletion.until),
        deletion.includes_baseline | ~posts.c.baseline,
    )
    post_ids = db.scalars(union(by_id, by_author)).all()
    for start in range(0, len(post_ids), BATCH_SIZE_POSTS):
        insert_tombstones(db, delete_posts(db, post_ids[start : start + BATCH_SIZE_POSTS]))
        expedite_recount(db)
    return len(post_ids)
