"""Helpers that create old posts and prune them."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from kelma.db.engine import transaction
from kelma.db.locks import counts_transaction
from kelma.db.posts.pruning import prune_posts
from kelma.db.system.backlog import get_pending_work
from kelma.workers.tasks.prune_posts import prune_next_batch
from tests.support.factories import make_posts, update_rankings


def make_aged_posts(word, count, age_days, source="api"):
    """Return `count` posts of `word`, a minute apart, of which the first is dated `age_days` ago.

    Their ids are long enough for a file's row to count as the same post.
    """
    first_time = datetime.now(UTC) - timedelta(age_days)
    return [
        replace(post, id=post.id.zfill(16), created_at=first_time + timedelta(minutes=index), source=source)
        for index, post in enumerate(make_posts(word, count))
    ]


def prune_and_rank(post_ids):
    with counts_transaction() as db:
        prune_posts(db, post_ids)
    update_rankings()


def run_sweep():
    """Run the sweep that is due, and return its step count."""
    step_count = 0
    while True:
        with transaction() as db:
            if not get_pending_work(db).is_pruning_due:
                return step_count
        if prune_next_batch():
            step_count += 1
        else:
            update_rankings()
