"""Arabizi and other Latin words, from stored posts to searches, queues, the watchlist and exports."""

import json

import pytest

from kelma.db.engine import transaction
from kelma.db.terms.concordance import list_arabizi_spellings
from kelma.db.terms.examples import list_picked_examples
from kelma.records import Post
from tests.support.factories import add_labelled_posts, get_term_id, make_posts
from tests.support.queries import get_stored_term


@pytest.fixture
def post_ids(database):
    return add_labelled_posts([Post("el gaw 7elw awy", "p1"), Post("الجو حلو", "p2"), Post("حولت InstaPay", "p3")])


def search_terms(call_api, query):
    return [(term["term"], term["kind"], term["uses"]) for term in call_api("GET", f"/terms?{query}").json["terms"]]


def test_stored_tokens_have_their_script(call_api, post_ids):
    tokens = call_api("GET", "/posts/api/p1").json["tokens"]
    assert [(token["text"], token["word"], token["script"]) for token in tokens][:2] == [
        ("el gaw", "الجو", "latin"),
        ("7elw", "حلو", "latin"),
    ]


def test_both_scripts_count_under_one_term(call_api, post_ids):
    assert search_terms(call_api, "q=7elw") == search_terms(call_api, "q=حلو") == [("حلو", "word", 2)]
    with transaction() as db:
        assert list_arabizi_spellings(db, get_stored_term("حلو")) == ["7elw"]


def test_latin_term_is_found_by_its_prefix(call_api, post_ids):
    assert search_terms(call_api, "q=Insta") == [("instapay", "latin", 1)]


def test_latin_term_can_be_watched(call_api, post_ids):
    call_api("POST", "/watchlist", {"terms": ["Instapay"]})
    (entry,) = call_api("GET", "/watchlist").json["watchlist"]
    assert (entry["kind"], entry["uses"]) == ("latin", 1)


def test_picked_example_of_a_latin_term_has_its_offsets(call_api, post_ids):
    call_api("PUT", f"/terms/{get_term_id('instapay')}/examples/{post_ids[2]}/0")
    with transaction() as db:
        (example,) = list_picked_examples(db, get_term_id("instapay"))
    assert example.text[example.start : example.end] == "InstaPay"


def test_deleting_its_only_post_erases_a_latin_term(call_api, post_ids):
    call_api("DELETE", "/posts/api/p3")
    assert get_term_id("instapay") is None


def test_latin_term_rises_and_is_exported(call_api):
    add_labelled_posts(make_posts("مطر", 300), baseline=True, ranked=False)
    add_labelled_posts(make_posts("instapay", 25))
    assert ("instapay", "latin", 25) in search_terms(call_api, "queue=rising")
    lines = call_api("GET", "/exports/terms?format=jsonl&queue=rising").text.splitlines()
    assert "instapay" in [json.loads(line)["term"] for line in lines]
