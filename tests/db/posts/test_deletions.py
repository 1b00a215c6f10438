"""Recorded deletions apply to posts that a restore brings back."""

from datetime import UTC, datetime, timedelta

import pytest

from kelma.db.engine import transaction
from kelma.db.posts.deletions import reapply_deletions
from kelma.db.posts.storage import insert_tombstones
from kelma.db.tables.posts import posts
from kelma.records import Post
from kelma.services.posts.editing import delete_author_posts
from kelma.services.posts.ingest import ingest_posts
from tests.support.factories import add_labelled_posts, get_term_id, update_rankings
from tests.support.queries import select_column
from tests.support.recount import assert_counts_match_recount

POSTS = [
    Post("بلطوشي", "early", "mona", datetime(2020, 1, 1, tzinfo=UTC)),
    Post("كلام", "late", "mona", datetime(2024, 1, 1, tzinfo=UTC)),
    Post("كلام", "forum", "mona", source="forum"),
    Post("كلام", "other", "ali"),
]


@pytest.mark.parametrize(
    ("scope", "expected_ids"),
    [
        ({}, {"other"}),
        ({"source": "api"}, {"other", "forum"}),
        ({"until": datetime(2022, 1, 1, tzinfo=UTC)}, {"other", "forum", "late", "baseline"}),
        ({"include_baseline": False}, {"other", "baseline"}),
    ],
)
def test_author_deletion_applies_to_earlier_posts_within_its_scope(database, scope, expected_ids):
    assert delete_author_posts("mona", **scope) == 0
    add_labelled_posts(POSTS)
    add_labelled_posts([Post("قديم", "baseline", "mona")], baseline=True)
    with transaction() as db:
        db.execute(posts.update().values(received_at=posts.c.received_at - timedelta(days=1)))
        reapply_deletions(db)
    update_rankings()
    assert (set(select_column(posts.c.external_id)), get_term_id("بلطوشي"), ingest_posts(POSTS).accepted) == (
        expected_ids,
        None,
        0,
    )
    assert_counts_match_recount()


def test_author_deletion_does_not_apply_to_later_posts(database):
    delete_author_posts("mona")
    add_labelled_posts(POSTS)
    with transaction() as db:
        assert reapply_deletions(db) == 0


def test_tombstone_removes_its_post(database):
    add_labelled_posts(POSTS)
    with transaction() as db:
        insert_tombstones(db, [("api", "early"), ("api", "forum")])
        assert reapply_deletions(db) == 1
    assert (set(select_column(posts.c.external_id)), get_term_id("بلطوشي")) == ({"late", "forum", "other"}, None)
