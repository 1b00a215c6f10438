"""The tagging queue: enqueue posts for each tagger, claim a batch, and store its tags."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, Row, Table, func, literal, select, true, tuple_
from sqlalchemy.dialects.postgresql import insert

from kelma.db.bulk import build_any_condition, build_bulk_insert
from kelma.db.leases import LeasedQueue
from kelma.db.locks import CountsConnection
from kelma.db.posts.import_references import select_import_posts
from kelma.db.posts.labelling_queue import MAX_ATTEMPTS, Claim
from kelma.db.tables.posts import posts
from kelma.db.tables.taggers import tag_totals, tagging_queue, taggings, tags, term_tags, word_tags
from kelma.db.tables.terms import terms
from kelma.db.taggers.tag_counts import list_active_tagging_ids, update_tag_counts
from kelma.db.taggers.tags import select_post_label

# A lease is never renewed: a batch takes about a second, and one that outlasts its lease is merely tagged twice.
TAGGING_QUEUE = LeasedQueue(tagging_queue, timedelta(minutes=1), MAX_ATTEMPTS, counts_attempt_on_claim=True)
BACKFILL_BATCH_POSTS = 2000
DELETE_BATCH_ROWS = 5000  # per acquisition of the counts lock
IS_TAGGABLE = (posts.c.state == "done") & ~posts.c.baseline
IS_FAILED = TAGGING_QUEUE.is_last_attempt & TAGGING_QUEUE.is_claimable
NEEDS_CLEANUP = taggings.c.tagger_id.is_(None) & ~taggings.c.swept


def enqueue_for_tagging(db: Connection, post_ids: Sequence[int]) -> None:
    """Queue the newly labelled `post_ids` for every enabled tagger."""
    for tagging_id in list_active_tagging_ids(db):
        _enqueue_matching_posts(db, tagging_id, build_any_condition(posts.c.id, post_ids))


def enqueue_backfill_batch(db: CountsConnection, tagging_id: int) -> bool:
    """Queue the next batch of older posts for `tagging_id`, newest first. Return False if the backfill was complete.

    A post that is not labelled yet is queued when it is.
    """
    cursor_query = select(taggings.c.queued_from).filter_by(id=tagging_id, ended_at=None)
    if (queued_from := db.scalar(cursor_query)) is None:
        return False
    older_posts = select(posts.c.id).where(posts.c.id < queued_from).order_by(posts.c.id.desc())
    post_ids = db.scalars(older_posts.limit(BACKFILL_BATCH_POSTS)).all()
    _enqueue_matching_posts(db, tagging_id, build_any_condition(posts.c.id, post_ids))
    next_cursor = post_ids[-1] if len(post_ids) == BACKFILL_BATCH_POSTS else None
    db.execute(taggings.update().filter_by(id=tagging_id).values(queued_from=next_cursor))
    return True


def _enqueue_matching_posts(db: Connection, tagging_id: int, condition: ColumnElement[bool]) -> None:
    """Queue for `tagging_id` the labelled stream posts that match `condition` and have no tag."""
    has_no_tag = select_post_label(tagging_id, posts.c.id).is_(None)
    new_rows = select(literal(tagging_id), posts.c.id).where(condition, IS_TAGGABLE, has_no_tag)
    db.execute(insert(tagging_queue).from_select(["tagging_id", "post_id"], new_rows).on_conflict_do_nothing())


def _has_queued_posts(db: Connection, tagging_id: int, *conditions: ColumnElement[bool]) -> bool:
    """Return whether a post that matches `conditions` is queued for `tagging_id` and has not failed."""
    max_post_id = select(func.max(tagging_queue.c.post_id)).where(
        tagging_queue.c.tagging_id == tagging_id, ~IS_FAILED, *conditions
    )
    return db.scalar(max_post_id) is not None


def has_pending_posts(db: Connection, tagging: Row) -> bool:
    """Return whether `tagging` has queued posts or an incomplete backfill."""
    return tagging.queued_from is not None or _has_queued_posts(db, tagging.id)


def has_pending_import_posts(db: Connection, tagging: Row, import_id: int) -> bool:
    """Return whether any post of `import_id` is queued for `tagging`."""
    import_posts = select_import_posts(import_id)
    is_imported = select(import_posts.c.id).where(import_posts.c.id == tagging_queue.c.post_id).exists()
    return _has_queued_posts(db, tagging.id, is_imported)


def claim_tagging_batch(db: Connection, tagging_id: int, max_posts: int, max_bytes: int) -> Claim:
    """Claim the newest unclaimed posts of `tagging_id`, up to `max_posts` and `max_bytes`.

    The attempt is counted now, in case it crashes the worker. A post that is being retried is claimed alone.
    """
    in_tagging = tagging_queue.c.tagging_id == tagging_id
    size = select(func.octet_length(posts.c.text)).where(posts.c.id == tagging_queue.c.post_id).scalar_subquery()
    claimable = select(tagging_queue.c.post_id, tagging_queue.c.attempts, size).where(
        in_tagging, TAGGING_QUEUE.is_claimable, ~IS_FAILED
    )
    candidates = claimable.order_by(tagging_queue.c.post_id.desc()).limit(max_posts).with_for_update(skip_locked=True)
    post_ids: list[int] = []
    for post_id, attempts, text_bytes in db.execute(candidates):
        max_bytes -= text_bytes or 0
        if post_ids and (attempts or max_bytes < 0):
            break
        post_ids.append(post_id)
        if attempts:
            break
    token = TAGGING_QUEUE.claim_rows(db, in_tagging & build_any_condition(tagging_queue.c.post_id, post_ids))
    texts = select(posts.c.id, posts.c.text).where(build_any_condition(posts.c.id, post_ids))
    return Claim(token, db.execute(texts).all())


def _build_claim_condition(tagging_id: int, claim: Claim) -> ColumnElement[bool]:
    """Build the condition for the queue rows of `tagging_id` that `claim` still holds."""
    post_ids = [post.id for post in claim.posts]
    return (
        (tagging_queue.c.tagging_id == tagging_id)
        & build_any_condition(tagging_queue.c.post_id, post_ids)
        & (tagging_queue.c.claim == claim.token)
    )


def release_tagging_claim(db: CountsConnection, tagging_id: int, claim: Claim, counts_as_failure: bool) -> None:
    """Return the posts of `claim` to the queue. The attempt stays counted only if `counts_as_failure` is set."""
    end_claim = TAGGING_QUEUE.fail_rows if counts_as_failure else TAGGING_QUEUE.release_rows
    end_claim(db, _build_claim_condition(tagging_id, claim))


def store_tags(
    db: CountsConnection, tagging_id: int, claim: Claim, predictions: Mapping[int, tuple[str, float]]
) -> None:
    """Store the `predictions` for the posts that `claim` still holds, unless the tagger was disabled.

    `predictions` maps a post id to its label and confidence.
    """
    post_ids = db.scalars(
        tagging_queue.delete().where(_build_claim_condition(tagging_id, claim)).returning(tagging_queue.c.post_id)
    ).all()
    if post_ids and tagging_id in list_active_tagging_ids(db):
        rows = [
            {
                "tagging_id": tagging_id,
                "post_id": post_id,
                "label": predictions[post_id][0],
                "confidence": predictions[post_id][1],
            }
            for post_id in post_ids
        ]
        db.execute(build_bulk_insert(tags, rows))
        update_tag_counts(db, tagging_id, post_ids, 1)


def count_failed_posts(db: Connection, tagging: Row) -> int:
    """Count the posts that `tagging` has no retry left for. Return 0 while it still has other pending posts."""
    if has_pending_posts(db, tagging):
        return 0
    return db.execute(select(func.count()).where(tagging_queue.c.tagging_id == tagging.id)).scalar_one()


def find_tagging_to_clean_up(db: Connection) -> int | None:
    """Return the id of the oldest ended tagging whose rows have yet to be deleted, or None."""
    return db.scalar(select(func.min(taggings.c.id)).where(NEEDS_CLEANUP))


def clean_up_tagging_batch(db: CountsConnection, tagging_id: int) -> None:
    """Delete one batch of the rows of the ended `tagging_id`, or mark it as swept if none are left.

    Terms that lose their tags are marked as changed, for incremental exports.
    """
    if term_ids := [row.term_id for row in _delete_row_batch(db, term_tags, tagging_id)]:
        db.execute(terms.update().where(build_any_condition(terms.c.id, term_ids)).values(changed_at=func.now()))
    elif not any(_delete_row_batch(db, table, tagging_id) for table in (word_tags, tag_totals, tagging_queue, tags)):
        db.execute(taggings.update().filter_by(id=tagging_id).values(swept=true()))


def _delete_row_batch(db: Connection, table: Table, tagging_id: int) -> Sequence[Row]:
    """Delete up to `DELETE_BATCH_ROWS` rows of `tagging_id` from `table`, and return their primary keys."""
    batch_keys = (
        select(*table.primary_key)
        .filter_by(tagging_id=tagging_id)
        .order_by(*table.primary_key)
        .limit(DELETE_BATCH_ROWS)
    )
    statement = table.delete().where(tuple_(*table.primary_key).in_(batch_keys.correlate(None)))
    return db.execute(statement.returning(*table.primary_key)).all()
