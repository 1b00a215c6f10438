"""Incrementally maintained counts equal a full recount."""

import random
from datetime import UTC, date, datetime, timedelta

import pytest
from sqlalchemy import select

from kelma.db.locks import counts_transaction
from kelma.db.tables.terms import words
from kelma.db.terms.grouping import insert_keyless_term, move_words
from kelma.records import Post
from kelma.services.posts.editing import (
    delete_author_posts,
    delete_post,
    edit_post,
    move_import_posts,
    remove_import_posts,
)
from kelma.services.posts.ingest import ingest_posts
from kelma.services.system.settings import set_period_dates
from kelma.services.terms.phrases import track_phrase
from kelma.terms.ranking.periods import PeriodDates
from tests.support.factories import (
    add_labelled_posts,
    get_term_id,
    label_queued_posts,
    make_filler_word,
    make_posts,
    update_rankings,
)
from tests.support.labelling_queue import create_empty_import
from tests.support.queries import find_stored_post, get_stored_term
from tests.support.recount import assert_counts_match_recount

VOCABULARY = ["كتاب", "الكتاب", "والكتاب", "حياة", "حياه", "الحياة", "#يوم_حلو", "صباح الفل", "😀", "،"]
START = datetime(2024, 1, 1, tzinfo=UTC)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_counts_match_recount_after_random_changes(database, seed):
    rng, import_id = random.Random(seed), create_empty_import()
    add_labelled_posts(make_posts("قديم", 60), baseline=True)
    add_labelled_posts(make_posts("صباح الفل", 12))
    track_phrase("صباح الفل")

    def generate_text():
        return " ".join(rng.choices([*VOCABULARY, make_filler_word(rng.randrange(50))], k=rng.randint(1, 6)))

    def generate_timestamp():
        return START + timedelta(hours=rng.randrange(24 * 20))

    def generate_post_id():
        return str(rng.randrange(80))

    def generate_batch():
        return [
            Post(generate_text(), generate_post_id(), f"a{rng.randrange(9)}", rng.choice([generate_timestamp(), None]))
            for _ in range(8)
        ]

    def split_term():
        with counts_transaction() as db:
            move_words(
                db, db.scalars(select(words.c.id).filter_by(word="الكتاب")).all(), insert_keyless_term(db, "الكتاب")
            )

    sent_batches = [generate_batch()]
    operations = [
        *[lambda: sent_batches.append(generate_batch()) or ingest_posts(sent_batches[-1])] * 2,
        lambda: ingest_posts(generate_batch(), import_id=import_id),
        lambda: ingest_posts(rng.choice(sent_batches)),
        *[lambda: edit_post("api", generate_post_id(), {"text": generate_text()})] * 2,
        lambda: (
            (post := find_stored_post(generate_post_id()))
            and edit_post("api", post.external_id, {"text": post.text, "author": "b"})
        ),
        lambda: (
            (post := find_stored_post(generate_post_id()))
            and edit_post("api", post.external_id, {"text": post.text, "created_at": str(generate_timestamp())})
        ),
        *[lambda: delete_post("api", generate_post_id())] * 2,
        lambda: delete_author_posts(f"a{rng.randrange(20)}"),
        lambda: move_import_posts(import_id, rng.random() < 0.5),
        lambda: rng.random() < 0.4 and remove_import_posts(import_id),
        lambda: set_period_dates(
            rng.choice([PeriodDates(), PeriodDates(date(2024, 1, 12), None, None, date(2024, 1, 6))])
        ),
        split_term,
        *[label_queued_posts] * 4,
        update_rankings,
    ]
    for _ in range(3):
        for operation in rng.choices(operations, k=25):
            operation()
        label_queued_posts()
        update_rankings()
        assert_counts_match_recount()


def test_deleted_author_posts_are_uncounted_and_rejected(database):
    author_posts = [Post("كلام سري", str(index), "private") for index in range(3)]
    add_labelled_posts([*author_posts, Post("كلام", "other", "public")])
    assert delete_author_posts("private") == 3
    assert (get_stored_term("كلام").uses, get_term_id("سري"), ingest_posts(author_posts).accepted) == (1, None, 0)


def test_removed_import_can_be_reimported(database):
    imported_posts = make_posts("كلام", 3)
    add_labelled_posts(imported_posts, import_id=(import_id := create_empty_import()))
    assert remove_import_posts(import_id) == 3
    assert ingest_posts(imported_posts, import_id=import_id).accepted == 3


def test_undated_post_does_not_set_first_seen(database):
    add_labelled_posts([Post("كلام", "row")], import_id=create_empty_import())
    assert get_stored_term("كلام").first_seen is None
    add_labelled_posts([Post("كلام", "old", created_at=START)], baseline=True)
    assert get_stored_term("كلام").first_seen == START
