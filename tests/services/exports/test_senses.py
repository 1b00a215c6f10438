"""An export shows what reviewers decided, wrote and picked for a term's senses."""

import csv
import io

import pytest

from kelma.db.reviews.targets import Target
from kelma.db.reviews.votes import Vote
from kelma.services.reviews.decisions import cast_votes
from kelma.services.reviews.entries import pick_example, update_entry
from tests.support.exports import add_new_sense, cast_vote, export_bytes, export_entries
from tests.support.factories import add_labelled_posts, get_term_id, make_posts
from tests.support.queries import list_term_names
from tests.support.senses import TARGET_POSITION

WORD = "سحلة"


@pytest.fixture
def texts(database):
    """The texts of six posts that use the word, by post id."""
    posts = make_posts(WORD, 6)
    return dict(zip(add_labelled_posts(posts), (post.text for post in posts), strict=True))


def get_example_texts(entry):
    return [example["text"] for example in entry["examples"]]


def test_written_sense_is_exported_when_whole_term_is_accepted(texts, reviewer):
    sense_id = add_new_sense(WORD, list(texts)[:3])
    update_entry(reviewer, get_term_id(WORD), {"definition": "شغل متعب"}, sense_id)
    cast_vote(reviewer, WORD, "new_meaning")
    entry = export_entries(accepted=True)[-1]
    assert (entry["definition"], entry["verdict"], entry["uses"]) == ("شغل متعب", "new_meaning", 3)


@pytest.mark.parametrize("is_sense_vote", [True, False])
def test_use_voted_normal_is_no_example_of_new_meaning(texts, reviewer, is_sense_vote):
    first_id, second_id, *_ = texts
    sense_id = add_new_sense(WORD, [first_id, second_id])
    cast_vote(reviewer, WORD, "new_meaning", sense_id if is_sense_vote else None)
    cast_votes(reviewer, [Vote(Target(get_term_id(WORD), None, first_id, TARGET_POSITION), "normal")])
    (entry,) = export_entries()
    assert [entry["first_seen"]["text"], *get_example_texts(entry)] == [texts[second_id]] * 2


def test_use_voted_normal_is_not_counted_under_sense(texts, reviewer):
    cast_vote(reviewer, WORD, "new_meaning", add_new_sense(WORD, list(texts)[:3]))
    cast_votes(reviewer, [Vote(Target(get_term_id(WORD), None, min(texts), TARGET_POSITION), "normal")])
    assert [(entry["uses"], entry["authors"]) for entry in export_entries()] == [(2, 2)]


def test_dismissed_sense_gives_no_examples(texts, reviewer):
    cast_vote(reviewer, WORD, "normal", add_new_sense(WORD, list(texts)[:5]))
    add_new_sense(WORD, [max(texts)])
    cast_vote(reviewer, WORD, "new_meaning")
    assert [get_example_texts(entry) for entry in export_entries()] == [[texts[max(texts)]]]


def test_every_picked_example_is_exported_by_default(texts, reviewer):
    cast_vote(reviewer, WORD, "novel")
    for post_id in texts:
        pick_example(reviewer, get_term_id(WORD), post_id, TARGET_POSITION)
    (row,) = csv.DictReader(io.StringIO(export_bytes("csv").decode("utf-8-sig")))
    assert get_example_texts(export_entries()[0]) == list(texts.values())
    assert [row[f"example_{number}_text"] for number in range(1, 7)] == list(texts.values())


def test_explicit_example_count_limits_picked_examples(texts, reviewer):
    cast_vote(reviewer, WORD, "novel")
    for post_id in texts:
        pick_example(reviewer, get_term_id(WORD), post_id, TARGET_POSITION)
    assert len(export_entries(examples=2)[0]["examples"]) == 2


def test_picked_use_outside_the_accepted_sense_is_exported(texts, reviewer):
    cast_vote(reviewer, WORD, "new_meaning", add_new_sense(WORD, list(texts)[:3]))
    pick_example(reviewer, get_term_id(WORD), max(texts), TARGET_POSITION)
    assert [get_example_texts(entry)[0] for entry in export_entries()] == [texts[max(texts)]]


def test_verdict_filter_lists_term_accepted_by_its_sense(texts, reviewer):
    cast_vote(reviewer, WORD, "new_meaning", add_new_sense(WORD, list(texts)[:3]))
    assert list_term_names(verdict="new_meaning") == [WORD]


def test_export_follows_the_sort(stream):
    assert [entry["term"] for entry in export_entries(sort="first_seen")] == ["مشتروع", "زغبوط"]


def test_included_term_is_exported_after_its_decision(stream, reviewer):
    cast_vote(reviewer, "زغبوط", "novel")
    where = {"queue": "novel", "undecided": True, "include_ids": (get_term_id("زغبوط"),)}
    assert [entry["verdict"] for entry in export_entries(where=where)] == ["novel"]
