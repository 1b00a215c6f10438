from datetime import UTC, datetime

import pytest

from kelma.db.locks import counts_transaction
from kelma.db.posts.pruning import prune_posts
from kelma.records import Post
from tests.support.exports import add_new_sense, cast_vote, export_bytes, export_entries
from tests.support.factories import add_labelled_posts


@pytest.fixture
def post_ids(database):
    """One post on each of 1 to 3 January 2024."""
    posts = [Post(f"زغبوط #مصر_حلوة {day}", created_at=datetime(2024, 1, day, tzinfo=UTC)) for day in (1, 2, 3)]
    return add_labelled_posts(posts, ranked=False)


def prune(post_ids):
    with counts_transaction() as db:
        prune_posts(db, post_ids)


def export_first_attestations():
    return [(entry["first_seen"]["date"], entry["first_seen"]["text"]) for entry in export_entries(accepted=True)]


def test_term_keeps_date_of_pruned_first_post(post_ids, reviewer):
    for word in ("زغبوط", "#مصر_حلوة"):
        cast_vote(reviewer, word, "novel")
    prune(post_ids[:1])
    assert export_first_attestations() == [("2024-01-01", None)] * 2
    assert b"first attestation: 2024-01-01" in export_bytes("tbx")


def test_sense_keeps_date_of_its_own_first_post(post_ids, reviewer):
    cast_vote(reviewer, "زغبوط", "new_meaning", add_new_sense("زغبوط", post_ids[1:]))
    prune(post_ids)
    assert export_first_attestations() == [("2024-01-02", None)]
    assert [entry["uses"] for entry in export_entries(accepted=True)] == [2]


def test_first_post_that_is_not_pruned_keeps_its_text(post_ids, reviewer):
    cast_vote(reviewer, "زغبوط", "novel")
    prune(post_ids[1:])
    assert export_first_attestations() == [("2024-01-01", "زغبوط #مصر_حلوة 1")]


def test_earlier_baseline_post_is_first_attestation(post_ids, reviewer):
    add_labelled_posts([Post("زغبوط قديم", created_at=datetime(2015, 1, 1, tzinfo=UTC))], baseline=True, ranked=False)
    cast_vote(reviewer, "زغبوط", "novel")
    assert export_first_attestations() == [("2015-01-01", "زغبوط قديم")]
