"""Apply the retention rules, one small batch at a time. Each sweep visits the sources in order of name."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from sqlalchemy import Row

from kelma.db.bulk import get_singleton_row
from kelma.db.engine import transaction
from kelma.db.locks import CountsConnection, lock_counts, try_acquire_lock
from kelma.db.posts.pruning import prune_posts
from kelma.db.posts.youtube_targets import erase_stale_titles
from kelma.db.retention import selection
from kelma.db.retention.rules import RetentionRule, finish_sweep, read_rules, store_sweep_position
from kelma.db.system.backlog import has_unranked_changes
from kelma.db.tables.retention import pruning_state
from kelma.terms.ranking.periods import StreamPosition

# A batch holds the counts lock, which the labelling of a live post waits for.
MAX_BATCH_POSTS = 100
MAX_BATCH_WORDS = 1250
MAX_SCANNED_POSTS = 1000


def prune_next_batch() -> bool:
    """Run one step of the sweep. Return False if another worker is pruning, or ranking has to go first."""
    with transaction() as connection:
        if not try_acquire_lock(connection, "pruning"):
            return False
        db = lock_counts(connection)
        rules = [rule for _, rule in sorted(read_rules(db).items())]
        return any(_prune_expired_posts(db, rule) for rule in rules if rule.terms_days) or _advance_sweep(db, rules)


def _prune_expired_posts(db: CountsConnection, rule: RetentionRule) -> bool:
    """Prune a batch of the posts that the terms of `rule.source` no longer allow. Return False if there are none."""
    post_ids = [post.id for post in _limit_batch(selection.lock_expired_posts(db, rule, MAX_BATCH_POSTS))]
    if post_ids:
        prune_posts(db, sorted({*post_ids} - {*selection.transfer_to_imports(db, post_ids)}))
    return bool(post_ids)


def _advance_sweep(db: CountsConnection, rules: Sequence[RetentionRule]) -> bool:
    """Prune the next batch that an admin's age covers, or finish the sweep."""
    state = get_singleton_row(db, pruning_state)
    remaining_rules = [rule for rule in rules if rule.days and rule.source >= state.source]
    if remaining_rules:
        rule = remaining_rules.pop(0)
        if has_unranked_changes(db, rule.confirmed_at):  # A trend can be verified only while its posts are stored.
            return False
        if position := _prune_old_posts(db, rule, state.after_id and (state.after_time, state.after_id)):
            store_sweep_position(db, rule.source, position)
            return True
    if remaining_rules:
        store_sweep_position(db, remaining_rules[0].source, None)
    else:
        erase_stale_titles(db)
        finish_sweep(db)
    return True


def _prune_old_posts(db: CountsConnection, rule: RetentionRule, after: StreamPosition | None) -> StreamPosition | None:
    """Prune a batch of the old posts `after` that position. Return where to continue, or None after the last one."""
    scanned = selection.scan_old_posts(db, rule, after, MAX_SCANNED_POSTS)
    covered = [post for post in scanned if post.is_covered]
    if batch := _limit_batch(covered):
        prune_posts(db, selection.lock_prunable_posts(db, rule, [post.id for post in batch]))
    if len(batch) < len(covered):
        return batch[-1].created_at, batch[-1].id
    return (scanned[-1].created_at, scanned[-1].id) if len(scanned) == MAX_SCANNED_POSTS else None


def _limit_batch(candidates: Sequence[Row]) -> Sequence[Row]:
    """Return the first of `candidates`, up to `MAX_BATCH_POSTS` and the post that reaches `MAX_BATCH_WORDS`."""
    word_totals = list(accumulate(post.word_count or 0 for post in candidates[:MAX_BATCH_POSTS]))
    return candidates[: min(bisect_left(word_totals, MAX_BATCH_WORDS) + 1, MAX_BATCH_POSTS)]
