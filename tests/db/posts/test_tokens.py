"""Stored posts are read as tokens, with the current decisions and thresholds."""

from datetime import timedelta

import pytest
from sqlalchemy import func

from kelma.db.engine import transaction
from kelma.db.locks import counts_transaction
from kelma.db.ranking.scores import store_rankings
from kelma.db.system.stored_settings import write_thresholds
from kelma.db.tables.reviews import use_decisions
from kelma.db.tables.senses import samples, senses
from kelma.db.tables.terms import terms, uses
from kelma.records import Evidence, Post, Span, Thresholds
from kelma.services.model.analysis import ExaminedText, label_examined_texts
from kelma.services.posts.editing import edit_post
from kelma.terms.ranking.reasons import Ranking
from tests.support.factories import (
    NEW_MEANING_EVIDENCE,
    NOVEL_EVIDENCE,
    add_labelled_posts,
    get_term_id,
    make_posts,
    make_slip_evidence,
    update_rankings,
)
from tests.support.queries import list_term_names, read_post_tokens, select_column
from tests.support.stored_decisions import insert_sense, set_verdict


def get_labels(post_ids):
    return [(token.label, token.reviewed) for post_id in post_ids for token in read_post_tokens(post_id)]


def test_decision_and_undo_apply_to_stored_posts(database):
    post_ids = add_labelled_posts(["الزغبوطش"], evidence={"زغبوطش": NOVEL_EVIDENCE})
    set_verdict(terms, get_term_id("الزغبوطش"), "misspelled", "الزغبوط")
    assert [(token.label, token.correction) for token in read_post_tokens(post_ids[0])] == [("misspelled", "الزغبوط")]
    set_verdict(terms, get_term_id("الزغبوطش"), None)
    assert get_labels(post_ids) == [("novel", False)]


def test_decision_precedence_is_use_then_sense_then_term(database):
    post_ids = add_labelled_posts(["جامد"] * 3)
    set_verdict(terms, get_term_id("جامد"), "novel")
    set_verdict(senses, sense_id := insert_sense("جامد", post_ids[0], False), "new_meaning")
    with transaction() as db:
        db.execute(uses.update().filter_by(post_id=post_ids[1]).values(sense_id=sense_id))
        db.execute(use_decisions.insert().values(post_id=post_ids[0], position=0, verdict="noise"))
    assert get_labels(post_ids) == [("normal", True), ("new_meaning", True), ("novel", True)]


def test_accepted_new_meaning_leaves_other_uses_normal(database):
    post_ids = add_labelled_posts(["جامد"], evidence={"جامد": NEW_MEANING_EVIDENCE}) + add_labelled_posts(["جامد"] * 2)
    set_verdict(terms, get_term_id("جامد"), "new_meaning")
    assert get_labels(post_ids) == [("new_meaning", True), ("normal", False), ("normal", False)]
    insert_sense("جامد", post_ids[1], True, created_at=func.now() - timedelta(1))
    assert get_labels(post_ids[1:]) == [("new_meaning", True), ("normal", False)]


def test_sense_detected_after_decision_reopens_term(database):
    post_ids = add_labelled_posts(["جامد"])
    with transaction() as db:
        store_rankings(db, "new_meaning", {get_term_id("جامد"): Ranking(1, "", {})})
    set_verdict(terms, get_term_id("جامد"), "normal")
    assert list_term_names("new_meaning", undecided=True) == []
    sense_id = insert_sense("جامد", post_ids[0], True)
    assert list_term_names("new_meaning", undecided=True) == ["جامد"]
    assert get_labels(post_ids) == [("new_meaning", False)]
    set_verdict(senses, sense_id, "new_meaning")
    assert list_term_names("new_meaning", undecided=True) == []


@pytest.fixture
def borderline_post_id(database):
    """The id of a post whose third word is misspelled at the default threshold, and novel at a threshold of 0.9."""
    evidence = Evidence("unknown", 0.9, 0.85, "قرمشل", class_probabilities=[0.3, 0.01, 0.01, 0.66, 0.01, 0.01])
    return add_labelled_posts(make_posts("قرمشعل", 3), evidence={"قرمشعل": evidence})[0]


def set_novel_threshold(threshold):
    with counts_transaction() as db:
        write_thresholds(db, Thresholds(novel=threshold))


def test_threshold_change_relabels_stored_posts(borderline_post_id):
    assert read_post_tokens(borderline_post_id)[2].label == "misspelled"
    set_novel_threshold(0.9)
    update_rankings()
    assert read_post_tokens(borderline_post_id)[2].label == "novel"


def test_threshold_change_moves_term_between_queues(borderline_post_id):
    assert (list_term_names("misspelled"), list_term_names("novel")) == (["قرمشعل"], [])
    set_novel_threshold(0.9)
    update_rankings()
    assert (list_term_names("misspelled"), list_term_names("novel")) == ([], ["قرمشعل"])


@pytest.mark.parametrize(("text", "expected_count"), [("جامد", 1), ("جامد قوي", 0)])
def test_edit_deletes_vectors_only_if_text_changes(database, text, expected_count):
    (post_id,) = add_labelled_posts([Post("جامد", "p")])
    with transaction() as db:
        db.execute(samples.insert().values(post_id=post_id, position=0, word_id=1, vector=b"v"))
    edit_post("api", "p", {"text": text, "author": "someone"})
    assert len(select_column(samples.c.vector)) == expected_count


def test_decision_applies_to_unstored_variant_in_analyzed_text(database):
    add_labelled_posts(["زغبوطش"])
    set_verdict(terms, get_term_id("زغبوطش"), "name")
    words = [
        (Span(0, 9, "والزغبوطش"), NOVEL_EVIDENCE, "زغبوطش"),
        (Span(10, 15, "مشتروع"), make_slip_evidence("مشروع"), "مشتروع"),
    ]
    examined = ExaminedText.from_json(ExaminedText("والزغبوطش مشتروع", words).to_json())
    assert [token.label for token in label_examined_texts([examined])[0]] == ["normal", "misspelled"]
    assert [token.label for token in label_examined_texts([examined], Thresholds(novel=1))[0]] == ["normal", "novel"]


@pytest.mark.parametrize("correction", ["قرمشل", ""], ids=["a word", "the second part of a split word"])
def test_correction_is_stored_with_its_confidence(database, correction):
    evidence = Evidence("unknown", 0.9, 1.0, correction, confidence=0.75)
    [post_id] = add_labelled_posts(["قرمشعل"], evidence={"قرمشعل": evidence})
    [token] = read_post_tokens(post_id)
    assert (token.label, token.correction, token.confidence) == ("misspelled", correction, 0.75)
