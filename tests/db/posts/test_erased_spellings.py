"""No table keeps a word or a hashtag after the last post that had it is deleted, edited or removed."""

import importlib

import pytest
from sqlalchemy import func

from kelma.db.engine import transaction
from kelma.db.reviews.targets import Target
from kelma.db.reviews.votes import Vote
from kelma.db.tables.alerts import alerts
from kelma.db.tables.terms import terms, words
from kelma.db.terms.grouping import move_words_to_keys
from kelma.records import Post
from kelma.services.accounts.management import ensure_command_line_account
from kelma.services.posts.editing import delete_author_posts, delete_post, edit_post
from kelma.services.posts.imports import move_import, remove_import
from kelma.services.reviews.decisions import cast_votes, undo_change
from tests.support.backups import dump_all_tables
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, get_term_id, label_queued_posts, update_rankings
from tests.support.labelling_queue import create_empty_import
from tests.support.queries import get_stored_term
from tests.support.recount import assert_counts_match_recount

WORD = "بلطوشي"
HASHTAG = "#عنواني_السري"
VARIANT = "الزغبوطش"
REMOVALS = {
    "delete": lambda import_id: delete_post("api", "1"),
    "edit": lambda import_id: edit_post("api", "1", {"text": "كلام"}),
    "delete author": lambda import_id: delete_author_posts("mona"),
    "remove import": remove_import,
}


@pytest.fixture
def import_id(database):
    import_id = create_empty_import()
    add_labelled_posts(
        [Post(f"{WORD} {VARIANT} {VARIANT} {HASHTAG}", "1", "mona")], False, {WORD: NOVEL_EVIDENCE}, import_id
    )
    add_labelled_posts([Post("زغبوطش كلام", "2", "ali")])
    return import_id


def find_remaining_spellings():
    dump = str(dump_all_tables())
    return [spelling for spelling in (WORD, "عنوان", VARIANT) if spelling in dump]


def insert_alerts():
    rows = [{"term_id": get_term_id(spelling), "term": spelling} for spelling in (WORD, HASHTAG, VARIANT)]
    with transaction() as db:
        db.execute(alerts.insert().values(kind="new_word", reason="", post_count=5, triggered_at=func.now()), rows)


def regroup_word(spelling, key):
    with transaction() as db:
        move_words_to_keys(db, [(db.execute(words.select().filter_by(word=spelling)).one(), key)])


@pytest.mark.parametrize("removal", REMOVALS)
def test_removal_erases_unique_spellings(import_id, removal):
    insert_alerts()
    REMOVALS[removal](import_id)
    assert find_remaining_spellings() == []
    label_queued_posts()
    update_rankings()
    assert find_remaining_spellings() == []
    assert_counts_match_recount()


@pytest.mark.parametrize("removal", REMOVALS)
def test_removal_of_requeued_post_erases_unique_spellings(import_id, removal):
    move_import(import_id, baseline=True)
    REMOVALS[removal](import_id)
    assert find_remaining_spellings() == []


def test_edit_keeps_the_term_ids_of_the_spellings_that_remain(import_id):
    expected_ids = [get_term_id(WORD), get_term_id(HASHTAG)]
    edit_post("api", "1", {"text": f"{HASHTAG} {WORD}"})
    label_queued_posts()
    assert [get_term_id(WORD), get_term_id(HASHTAG)] == expected_ids


def test_vote_on_a_deleted_use_does_not_keep_its_spelling(import_id):
    (post_id,) = add_labelled_posts([Post(WORD, "3", "mona")])
    cast_votes(ensure_command_line_account(), [Vote(Target(get_term_id(WORD), None, post_id, 0), "name")])
    delete_author_posts("mona")
    assert find_remaining_spellings() == []


def test_decided_term_keeps_its_spelling(import_id):
    cast_votes(ensure_command_line_account(), [Vote(Target(get_term_id(WORD)), "novel")])
    delete_post("api", "1")
    assert (find_remaining_spellings(), get_stored_term(WORD).verdict) == ([WORD], "novel")


def test_term_that_was_emptied_by_regrouping_loses_its_spelling(import_id):
    regroup_word(WORD, "كلام")
    delete_post("api", "1")
    assert find_remaining_spellings() == []


@pytest.mark.parametrize("is_decided", [False, True])
def test_migration_erases_the_unused_spellings_of_unreviewed_terms(import_id, monkeypatch, is_decided):
    insert_alerts()
    if is_decided:
        cast_votes(ensure_command_line_account(), [Vote(Target(get_term_id(WORD)), "novel")])
    else:
        regroup_word(WORD, "كلام")
    monkeypatch.setattr("kelma.db.posts.purge.find_used_spellings", lambda db, post_ids: (set(), set()))
    delete_post("api", "1")
    assert len(find_remaining_spellings()) == 3
    with transaction() as db:
        for statement in importlib.import_module("kelma.migrations.versions.0003_post_claims").ERASE_UNUSED_SPELLINGS:
            db.exec_driver_sql(statement)
        assert db.scalar(terms.select().with_only_columns(terms.c.term).filter_by(key="زغبوطش")) == "زغبوطش"
    assert find_remaining_spellings() == ([WORD] if is_decided else [])


def test_undone_vote_does_not_keep_a_spelling(import_id):
    cast_votes(ensure_command_line_account(), [Vote(Target(get_term_id(WORD)), "novel")])
    undo_change(ensure_command_line_account())
    delete_post("api", "1")
    assert find_remaining_spellings() == []
