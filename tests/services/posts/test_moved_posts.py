"""The effect of a move or an edit on a post's reviews, senses and `changed_at`."""

import pytest

from kelma.db.reviews.targets import Target
from kelma.db.reviews.votes import Vote
from kelma.db.tables.posts import posts
from kelma.db.tables.reviews import examples, use_decisions, votes
from kelma.db.tables.terms import uses
from kelma.records import Post
from kelma.services.accounts.management import ensure_command_line_account
from kelma.services.posts.editing import edit_post
from kelma.services.posts.imports import move_import
from kelma.services.reviews.decisions import cast_votes
from kelma.services.reviews.entries import pick_example
from tests.support.factories import add_labelled_posts, get_term_id, label_queued_posts
from tests.support.labelling_queue import create_empty_import
from tests.support.queries import read_post_tokens, select_column
from tests.support.senses import TARGET_POSITION, add_sense

TEXT = "ده كلام زغبوط خالص"
WORD = "زغبوط"


@pytest.fixture
def import_id(database):
    return create_empty_import()


@pytest.fixture
def post_id(import_id):
    (post_id,) = add_labelled_posts([Post(TEXT, "1")], import_id=import_id)
    cast_votes(
        ensure_command_line_account(), [Vote(Target(get_term_id(WORD), None, post_id, TARGET_POSITION), "novel")]
    )
    pick_example(ensure_command_line_account(), get_term_id(WORD), post_id, TARGET_POSITION)
    return post_id


def move_to_baseline_and_back(import_id, is_labelled_between=True):
    move_import(import_id, baseline=True)
    if is_labelled_between:
        label_queued_posts()
    move_import(import_id, baseline=False)
    label_queued_posts()


def test_move_keeps_the_votes_and_the_decision_on_a_use(import_id, post_id):
    move_to_baseline_and_back(import_id)
    assert (select_column(votes.c.post_id), read_post_tokens(post_id)[TARGET_POSITION].label) == ([post_id], "novel")


def test_move_keeps_a_picked_example(import_id, post_id):
    move_to_baseline_and_back(import_id)
    assert select_column(examples.c.post_id) == [post_id]


@pytest.mark.parametrize("is_labelled_between", [True, False])
def test_move_keeps_a_use_in_its_sense(import_id, post_id, is_labelled_between):
    sense_id = add_sense(get_term_id(WORD), [post_id])
    move_to_baseline_and_back(import_id, is_labelled_between)
    assert set(select_column(uses.c.sense_id)) == {None, sense_id}


def test_new_text_after_a_move_inherits_no_review_and_no_sense(import_id, post_id):
    add_sense(get_term_id(WORD), [post_id])
    move_import(import_id, baseline=True)
    edit_post("api", "1", {"text": f"{TEXT} تاني"})
    label_queued_posts()
    assert [select_column(table.c.post_id) for table in (votes, use_decisions, examples)] == [[], [], []]
    assert set(select_column(uses.c.sense_id)) == {None}


@pytest.mark.parametrize("changes", [{"text": "جديد"}, {"url": "https://example.org/1"}, {"created_at": "2024-01-01"}])
def test_edit_sets_changed_at(post_id, changes):
    assert select_column(posts.c.changed_at) == [None]
    edit_post("api", "1", {"text": TEXT} | changes)
    assert select_column(posts.c.changed_at) != [None]
