"""The labelling queue: claim a batch of posts, renew its lease, and release or fail it."""

import uuid
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import IntEnum
from itertools import accumulate, takewhile

from sqlalchemy import ColumnElement, Connection, Row, Select, case, func, select

from kelma.db.bulk import build_any_condition
from kelma.db.leases import LeasedQueue
from kelma.db.tables.posts import posts

MAX_ATTEMPTS = 3
MAX_UNCOUNTED_EXPIRIES = 2
# An attempt is counted when it fails, so that a power failure counts against no post.
POST_QUEUE = LeasedQueue(posts, timedelta(seconds=20), MAX_ATTEMPTS, counts_attempt_on_claim=False)
LEASE_EXPIRED_ERROR = "The lease on this post expired at every attempt. It may exceed the workers' memory limit."
# The maximum batch size at each attempt. The baseline needs no model, and in a larger batch more uses share each update
# of a word's counts.
MAX_BATCH_POSTS = (2000, 1, 1)
MAX_BASELINE_BATCH_POSTS = (15_000, 100, 1)
MAX_SHARED_POST_BYTES = 8000  # A longer urgent post is a batch of its own, so that no other post waits for it.
SHORT_POST_BYTES = 50  # the post size that is assumed when a byte budget is converted to a row limit
IS_LEASE_EXPIRED = POST_QUEUE.is_expired


class Priority(IntEnum):
    """The order in which queued posts are labelled. The lowest value is first."""

    PAGE = 0  # a user has opened the post, and waits for every word to be scored
    LIVE = 1
    BASELINE = 2
    IMPORT = 3
    RESCORE = 4  # never stored: any post that was labelled before the model or the baseline changed


@dataclass(frozen=True, slots=True)
class Claim:
    """A set of leased posts, with the token that identifies the lease."""

    token: uuid.UUID
    posts: Sequence[Row]  # id and text


@dataclass(frozen=True, slots=True)
class Batch:
    """Posts of one priority that are locked, and ready to be claimed."""

    priority: Priority
    post_ids: list[int]
    is_last_attempt: bool  # it has one post, which is marked as failed if this attempt fails


def lock_next_batch(
    db: Connection,
    priorities: Sequence[Priority],
    version: int,
    byte_budgets: dict[Priority, int],
    max_post_bytes: int | None = None,
) -> Batch | None:
    """Lock and return the next unclaimed posts of the first of `priorities` that has any, or return None.

    The batch is limited to its priority's entry in `byte_budgets`. Posts over `max_post_bytes` are skipped. Posts that
    were labelled before `version` have the priority RESCORE.
    """
    for priority in priorities:
        claimable = _select_waiting_posts(priority, version).where(POST_QUEUE.is_claimable)
        if max_post_bytes is not None:
            claimable = claimable.where(func.octet_length(posts.c.text) <= max_post_bytes)
        max_posts = MAX_BASELINE_BATCH_POSTS if priority == Priority.BASELINE else MAX_BATCH_POSTS
        byte_budget = byte_budgets[priority]
        candidates = claimable.limit(min(max_posts[0], byte_budget // SHORT_POST_BYTES + 1))
        if rows := db.execute(candidates.with_for_update(skip_locked=True, key_share=True)).all():
            if priority <= Priority.LIVE:
                rows = list(takewhile(lambda row: row.size <= MAX_SHARED_POST_BYTES, rows)) or rows[:1]
            return Batch(priority, _take_batch_ids(rows, max_posts, byte_budget), rows[0].attempts + 1 >= MAX_ATTEMPTS)
    return None


def _take_batch_ids(rows: Sequence[Row], max_posts: Sequence[int], byte_budget: int) -> list[int]:
    """Return the ids of the leading `rows` that have equal attempt counts, and fit `max_posts` and `byte_budget`.

    The first row is always included.
    """
    attempts = rows[0].attempts
    candidates = list(takewhile(lambda row: row.attempts == attempts, rows[: max_posts[attempts]]))
    cumulative_bytes = list(accumulate(row.size for row in candidates))
    post_count = max(bisect_right(cumulative_bytes, byte_budget), 1)
    return [row.id for row in candidates[:post_count]]


def _select_waiting_posts(priority: Priority, version: int) -> Select:
    """Select the id, attempt count and size of the posts that wait at `priority`, in queue order."""
    query = select(posts.c.id, posts.c.attempts, func.octet_length(posts.c.text).label("size"))
    if priority == Priority.RESCORE:
        return query.where(posts.c.version < version).order_by(posts.c.version)
    return apply_queue_order(query, priority)


def apply_queue_order(query: Select, priority: Priority) -> Select:
    """Restrict `query` to the posts that wait at `priority`, in queue order.

    With an equality and ORDER BY id, Postgres may scan the primary key. A range makes it use the queue's index.
    """
    return query.where(posts.c.priority.between(int(priority), int(priority))).order_by(posts.c.priority, posts.c.id)


def claim_posts(db: Connection, post_ids: Sequence[int]) -> Claim:
    """Lease `post_ids`, which the caller has locked, and return their claim."""
    condition = build_any_condition(posts.c.id, post_ids)
    token = POST_QUEUE.claim_rows(db, condition)
    return Claim(token, sorted(db.execute(select(posts.c.id, posts.c.text).where(condition))))


def _build_skip_locked_condition(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Build a condition that locks the posts that match `conditions`, skipping those that are locked already.

    A row that is being written is about to lose its claim anyway, and waiting for it could deadlock.
    """
    return posts.c.id.in_(select(posts.c.id).where(*conditions).with_for_update(skip_locked=True, key_share=True))


def renew_lease(db: Connection, token: uuid.UUID) -> None:
    """Extend the lease of the posts that are claimed with `token`."""
    POST_QUEUE.renew_leases(db, _build_skip_locked_condition(posts.c.claim == token))


def release_claim(db: Connection, token: uuid.UUID) -> None:
    """Return the posts that are claimed with `token` to the queue, without counting an attempt."""
    POST_QUEUE.release_rows(db, _build_skip_locked_condition(posts.c.claim == token))


def expire_leases(db: Connection, version: int) -> None:
    """Release the posts whose leases expired, or fail those that already expired `MAX_UNCOUNTED_EXPIRIES` times.

    A lease expires when a worker is stopped or its host fails, which implicates a post only if it recurs. `version` is
    as in `fail_claim`.
    """
    is_under_limit = posts.c.lease_expiry_count < MAX_UNCOUNTED_EXPIRIES
    POST_QUEUE.release_rows(
        db,
        _build_skip_locked_condition(IS_LEASE_EXPIRED, is_under_limit),
        lease_expiry_count=posts.c.lease_expiry_count + 1,
    )
    _fail_posts(db, IS_LEASE_EXPIRED & ~is_under_limit, LEASE_EXPIRED_ERROR, version)


def fail_claim(db: Connection, token: uuid.UUID, error: str, version: int) -> None:
    """Count a failed attempt for the posts that are claimed with `token`.

    After its last attempt a post stores `error`, and one that was being rescored is marked as current for `version`.
    """
    _fail_posts(db, posts.c.claim == token, error, version)


def _fail_posts(db: Connection, condition: ColumnElement[bool], error: str, version: int) -> None:
    """Count a failed attempt for the posts that match `condition`.

    After its last attempt, a queued post is marked as failed. One that was being rescored keeps its labels.
    """
    is_last_attempt, is_done = POST_QUEUE.is_last_attempt, posts.c.state == "done"
    values = {
        "attempts": case((is_last_attempt, 0), else_=posts.c.attempts + 1),
        "error": case((is_last_attempt, error)),
        "state": case((is_last_attempt & ~is_done, "failed"), else_=posts.c.state),
        "priority": case((~is_last_attempt, posts.c.priority)),
        "version": case((is_last_attempt & is_done, version), else_=posts.c.version),
    }
    POST_QUEUE.fail_rows(db, _build_skip_locked_condition(condition), **values)


def requeue_failed_posts(db: Connection, post_id: int | None) -> int:
    """Requeue the failed post `post_id`, or all failed posts if it is None, and return their count."""
    statement = posts.update().filter_by(state="failed", **({} if post_id is None else {"id": post_id}))
    priority = case((posts.c.baseline, int(Priority.BASELINE)), else_=int(Priority.IMPORT))
    return db.execute(statement.values(state="queued", priority=priority, attempts=1, error=None)).rowcount


def prioritize_post(db: Connection, post_id: int) -> None:
    """Queue `post_id` ahead of all other posts, to have every word of it scored."""
    needs_full_depth = ~posts.c.baseline & (posts.c.state != "failed") & posts.c.depth.is_distinct_from("full")
    db.execute(posts.update().where(posts.c.id == post_id, needs_full_depth).values(priority=int(Priority.PAGE)))
