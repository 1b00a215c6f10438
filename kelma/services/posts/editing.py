"""Edit, delete, move and retry posts. Each operation cancels any claim on them and subtracts their counts."""

from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection, Row

from kelma.db.engine import transaction
from kelma.db.locks import counts_transaction
from kelma.db.posts import import_references
from kelma.db.posts import storage as posts_db
from kelma.db.posts.deletions import record_author_deletion
from kelma.db.posts.labelling_queue import prioritize_post, requeue_failed_posts
from kelma.db.posts.storage import BATCH_SIZE_POSTS
from kelma.db.system.model_state import expedite_recount
from kelma.db.tables import posts as tables
from kelma.errors import Conflict, Forbidden
from kelma.records import Post
from kelma.services.posts.import_parser import truncate_file_id
from kelma.services.posts.validation import parse_post, sanitize_text, validate_post
from kelma.services.system.broker import wake_workers

MAX_LISTED_IDS = 10


def resolve_post(db: Connection, source: str, external_id: str) -> Row | None:
    """Return the post that is stored under `external_id`, or else the only one stored as `external_id~HASH`."""
    if post := posts_db.find_post(db, source, external_id):
        return post
    stored_ids = posts_db.find_hashed_ids(db, tables.posts, source, truncate_file_id(external_id), MAX_LISTED_IDS)
    if len(stored_ids) > 1:
        raise Conflict(
            f"Several imported posts of source {source} had the id {external_id} in their files. "
            f"Use a stored id, such as {', '.join(stored_ids)}."
        )
    return posts_db.find_post(db, source, stored_ids[0]) if stored_ids else None


def _resolve_writable_post(db: Connection, source: str, external_id: str, include_baseline: bool) -> Row | None:
    """Resolve a post as `resolve_post` does. Raise Forbidden for a baseline post, unless `include_baseline` is set."""
    post = resolve_post(db, source, external_id)
    if post and post.baseline and not include_baseline:
        raise Forbidden(f"Post {source}/{external_id} is in the baseline, which only the role admin can change.")
    return post


def edit_post(source: str, external_id: str, post_json: object, include_baseline: bool = True) -> bool:
    """Update the post `source`/`external_id` from `post_json`, and return whether it exists.

    An omitted author, date or URL is unchanged.
    """
    post = validate_post(replace(parse_post(post_json), source=source, id=external_id))
    details = {name: value for name in ("author", "url", "created_at") if (value := getattr(post, name))}
    details |= {"dated": True} if post.created_at else {}
    with counts_transaction() as db:
        stored_post = _resolve_writable_post(db, source, external_id, include_baseline)
        if stored_post and stored_post.text != post.text:
            posts_db.replace_text(db, stored_post, post.text, **details)
        elif stored_post and details:
            posts_db.update_post_metadata(db, stored_post.id, **details)
    wake_workers()
    return stored_post is not None


def delete_post(source: str, external_id: str, include_baseline: bool = True) -> None:
    """Delete the post `source`/`external_id`, leaving a tombstone that also blocks it if it arrives later."""
    source, external_id = posts_db.get_post_key(validate_post(Post("-", external_id, source=source)))
    with transaction() as db:
        posts_db.lock_ingestion(db)
        stored_post = _resolve_writable_post(db, source, external_id, include_baseline)
        if stored_post:
            posts_db.insert_tombstones(db, [(source, stored_post.external_id)])
        # A repeated request for `ID~HASH` by its `ID` must not exclude the rows with that id in other files.
        elif not posts_db.find_hashed_ids(db, tables.tombstones, source, truncate_file_id(external_id), limit=1):
            posts_db.insert_tombstones(db, [(source, external_id)])
    # A separate transaction, because it waits for the counts lock, and must not block arriving posts while it does.
    if stored_post:
        with counts_transaction() as db:
            posts_db.delete_posts(db, [stored_post.id])
        wake_workers()


def delete_author_posts(
    author: str, source: str | None = None, until: datetime | None = None, include_baseline: bool = True
) -> int:
    """Delete the posts of `author`, optionally only those in `source` or up to `until`, and return their count.

    As in `delete_post`, the tombstones are committed first, so that arriving posts never wait for the counts lock.
    """
    author, source = sanitize_text(author), source and sanitize_text(source)
    filters: dict[str, object] = {"author": author}
    filters |= ({} if source is None else {"source": source}) | ({} if include_baseline else {"baseline": False})
    with transaction() as db:
        record_author_deletion(db, author, source, until, include_baseline)
    deleted_count = 0
    while True:
        with transaction() as db:
            if not (batch_ids := posts_db.list_post_ids(db, BATCH_SIZE_POSTS, until, **filters)):
                break
            posts_db.lock_ingestion(db)
            posts_db.insert_tombstones(db, posts_db.list_post_keys(db, batch_ids))
        with counts_transaction() as db:
            deleted_count += len(posts_db.delete_posts(db, batch_ids))
            expedite_recount(db)
    wake_workers()
    return deleted_count


def remove_import_posts(import_id: int) -> int:
    """Delete the posts that only `import_id` supplied, with no tombstones, and return their count.

    A shared post moves if all its remaining suppliers are in the other corpus: the stream or the baseline.
    """
    removed_count = 0
    while True:
        with counts_transaction() as db:  # one for each batch, so that labelling continues between them
            if not (post_ids := import_references.find_import_post_ids(db, import_id, BATCH_SIZE_POSTS)):
                break
            import_references.lock_posts(db, post_ids, shared=False)
            removed_count += len(
                posts_db.delete_posts(db, import_references.find_exclusive_posts(db, post_ids, import_id))
            )
            for baseline in (True, False):
                posts_db.move_posts(
                    db, import_references.find_movable_posts(db, post_ids, import_id, baseline), baseline
                )
            import_references.detach_posts(db, post_ids, import_id)
    wake_workers()
    return removed_count


def move_import_posts(import_id: int, baseline: bool) -> int:
    """Move the posts of `import_id` to the baseline, or to the stream if not `baseline`, and return their count.

    A post that another supplier keeps in its current corpus is not moved.
    """
    with transaction() as db:
        post_ids = import_references.find_import_post_ids(db, import_id, baseline=not baseline)
    moved_count = 0
    for start in range(0, len(post_ids), BATCH_SIZE_POSTS):
        with counts_transaction() as db:
            batch = import_references.find_movable_posts(
                db, post_ids[start : start + BATCH_SIZE_POSTS], import_id, baseline
            )
            posts_db.move_posts(db, batch, baseline)
        moved_count += len(batch)
    wake_workers()
    return moved_count


def retry_failed_posts(post_id: int | None = None) -> int:
    """Requeue the failed post `post_id`, or all failed posts if it is None, and return their count."""
    with transaction() as db:
        queued_count = requeue_failed_posts(db, post_id)
    wake_workers()
    return queued_count


def request_full_scoring(post_id: int) -> None:
    """Queue `post_id` for urgent scoring of every word, because a user is viewing it."""
    with transaction() as db:
        prioritize_post(db, post_id)
    wake_workers()
