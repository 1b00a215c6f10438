"""Term classes and feedback, from stored evidence to the API."""

from dataclasses import replace

import pytest

from kelma.db.reviews.targets import Target
from kelma.db.reviews.votes import Vote
from kelma.records import Evidence
from kelma.services.model.analysis import ExaminedText, label_examined_texts
from kelma.services.reviews.decisions import cast_votes, undo_change
from kelma.text.tokenization import tokenize
from tests.support.factories import (
    NOVEL_EVIDENCE,
    add_labelled_posts,
    get_term_id,
    make_class_probabilities,
    make_posts,
    update_rankings,
)
from tests.support.queries import get_stored_term, list_term_names, read_post_tokens

NAME_EVIDENCE = Evidence("name", class_probabilities=make_class_probabilities("name"))
UNCERTAIN_EVIDENCE = Evidence("unknown", 0.3, class_probabilities=[0.3, 0.1, 0.5, 0.04, 0.03, 0.03])
UNCERTAIN_WORDS = ["زغبوطش", "قرمشعل", "شنكلوت"]


def add_uses(word, count, evidence):
    return add_labelled_posts(make_posts(word, count), evidence={word: evidence})


@pytest.fixture
def uncertain_queue(database):
    """The score of each of three terms that are as likely to be ordinary as novel."""
    posts = [post for word in UNCERTAIN_WORDS for post in make_posts(word, 4)]
    add_labelled_posts(posts, evidence=dict.fromkeys(UNCERTAIN_WORDS, UNCERTAIN_EVIDENCE))
    return get_scores()


def get_scores():
    return {word: get_stored_term(word).score for word in UNCERTAIN_WORDS}


def decide_term(reviewer, word, verdict):
    cast_votes(reviewer, [Vote(Target(get_term_id(word)), verdict)])
    update_rankings()


def test_term_has_class_and_reasons(call_api):
    add_uses("بريزنتيشن", 5, NOVEL_EVIDENCE)
    [term] = call_api("GET", "/terms?queue=novel").json["terms"]
    assert (term["class"], term["score"]) == ("novel", pytest.approx(term["class_probability"], abs=0.001))
    assert "Spelt like the English word presentation." in term["class_reasons"]


def test_class_filter_lists_names_outside_queue(call_api):
    add_uses("بريزنتيشن", 5, NOVEL_EVIDENCE)
    add_uses("شيكابالا", 5, NAME_EVIDENCE)
    assert [term["term"] for term in call_api("GET", "/terms?class=name").json["terms"]] == ["شيكابالا"]
    assert list_term_names("novel", word_class="novel") == ["بريزنتيشن"]


@pytest.mark.parametrize(
    ("usual_evidence", "odd_evidence", "expected_label"),
    [(NOVEL_EVIDENCE, UNCERTAIN_EVIDENCE, "novel"), (NAME_EVIDENCE, NOVEL_EVIDENCE, "normal")],
)
def test_stored_token_follows_term_class(database, usual_evidence, odd_evidence, expected_label):
    [post_id] = add_uses("زغبوطش", 1, odd_evidence)
    assert read_post_tokens(post_id)[2].label != expected_label
    add_uses("زغبوطش", 12, usual_evidence)
    assert read_post_tokens(post_id)[2].label == expected_label


def test_analyzed_token_follows_term_class(database):
    add_uses("زغبوطش", 5, NOVEL_EVIDENCE)
    [span] = tokenize("الزغبوطش")
    [[token]] = label_examined_texts([ExaminedText(span.word, [(span, UNCERTAIN_EVIDENCE, "زغبوطش")])])
    assert token.label == "novel"


def test_uncertain_transliterations_alone_give_no_class(database):
    add_uses("زغبوطش", 5, replace(NOVEL_EVIDENCE, basis="transliterated", class_probabilities=None))
    assert get_stored_term("زغبوطش").word_class is None


@pytest.mark.parametrize(("verdict", "direction"), [("novel", 1), ("normal", -1)])
def test_decision_moves_scores_of_similar_terms(uncertain_queue, first_reviewer, verdict, direction):
    decide_term(first_reviewer, "زغبوطش", verdict)
    assert direction * (get_scores()["قرمشعل"] - uncertain_queue["قرمشعل"]) > 0.01


def test_undo_restores_scores(uncertain_queue, first_reviewer):
    decide_term(first_reviewer, "زغبوطش", "novel")
    undo_change(first_reviewer)
    update_rankings()
    assert get_scores() == uncertain_queue
