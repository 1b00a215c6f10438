"""Corrections of words with clitics, and merges of a misspelling with the correct word."""

import pytest
from sqlalchemy import select

from kelma.db.locks import counts_transaction
from kelma.db.tables.terms import words
from kelma.db.terms.grouping import move_words_to_keys
from kelma.formats.lexicon import read_word_list
from kelma.records import Evidence
from kelma.services.accounts.management import ensure_command_line_account
from kelma.services.model.analysis import ExaminedText, label_examined_texts
from kelma.services.reviews.decisions import Target, Vote, cast_votes, list_disagreements, undo_change
from kelma.services.reviews.entries import Entry, get_term_entries, update_entry
from kelma.services.reviews.variants import merge_terms, split_term
from kelma.services.reviews.word_lists import import_terms
from kelma.text.tokenization import tokenize
from tests.support.factories import (
    add_labelled_posts,
    get_fake_headword,
    get_term_id,
    make_posts,
    make_slip_evidence,
    update_rankings,
)
from tests.support.post_files import make_memory_file
from tests.support.queries import get_stored_term, read_post_tokens

MISSPELLING = "طبيق"
CORRECT_WORD = "تطبيق"
SECOND_MISSPELLING = "تطبيقق"
CORRECTED = ("misspelled", CORRECT_WORD)
UNCORRECTED = ("normal", None)


def cast_vote(account, word, verdict, correction=None):
    return cast_votes(account, [Vote(Target(get_term_id(word)), verdict, correction)])


def label_stored_word(word):
    (post_id,) = add_labelled_posts([word])
    (token,) = read_post_tokens(post_id)
    return token.label, token.correction


def label_analyzed_word(word, key=None):
    ((token,),) = label_examined_texts(
        [ExaminedText(word, [(tokenize(word)[0], Evidence(), key or get_fake_headword(word))])]
    )
    return token.label, token.correction


def import_rows(*rows):
    content = "\n".join(["term,verdict,correction,variants", *rows])
    return import_terms(ensure_command_line_account(), read_word_list(make_memory_file("list.csv", content)))


@pytest.fixture
def misspelling(first_reviewer):
    add_labelled_posts(
        make_posts(MISSPELLING, 3) + make_posts(CORRECT_WORD, 2),
        evidence={MISSPELLING: make_slip_evidence(CORRECT_WORD)},
    )
    cast_vote(first_reviewer, MISSPELLING, "misspelled", CORRECT_WORD)
    return get_term_id(MISSPELLING)


def test_stored_correction_keeps_the_clitics(misspelling):
    assert label_stored_word("والطبيق") == ("misspelled", "والتطبيق")


@pytest.mark.parametrize(("word", "expected"), [("للطبيق", "للتطبيق"), ("وطبيقها", "وتطبيقها")])
def test_analysed_correction_keeps_the_clitics(misspelling, word, expected):
    assert label_analyzed_word(word, MISSPELLING) == ("misspelled", expected)


def test_use_correction_is_applied_verbatim(first_reviewer):
    (post_id,) = add_labelled_posts(["الطبيق", "طبيق"])[:1]
    cast_votes(first_reviewer, [Vote(Target(get_term_id(MISSPELLING), None, post_id, 0), "misspelled", CORRECT_WORD)])
    assert read_post_tokens(post_id)[0].correction == CORRECT_WORD


def test_spelling_that_equals_the_correction_is_not_misspelled(first_reviewer):
    add_labelled_posts(["مدرسه"])
    cast_vote(first_reviewer, "مدرسه", "misspelled", "مدرسة")
    assert [label_stored_word("المدرسه"), label_stored_word("المدرسة")] == [("misspelled", "المدرسة"), UNCORRECTED]


@pytest.mark.parametrize(("source", "destination"), [(MISSPELLING, CORRECT_WORD), (CORRECT_WORD, MISSPELLING)])
def test_merge_does_not_mark_correct_word_misspelled(first_reviewer, misspelling, source, destination):
    merge_terms(first_reviewer, get_term_id(source), get_term_id(destination))
    merged = get_stored_term(MISSPELLING)
    assert (merged.id, merged.term, merged.uses, merged.verdict) == (get_term_id(CORRECT_WORD), CORRECT_WORD, 5, None)
    assert [label_stored_word(CORRECT_WORD), label_stored_word(MISSPELLING)] == [UNCORRECTED, CORRECTED]
    assert [label_analyzed_word(CORRECT_WORD), label_analyzed_word(MISSPELLING)] == [UNCORRECTED, CORRECTED]


def test_new_spelling_of_a_merged_misspelling_is_corrected(first_reviewer, misspelling):
    merge_terms(first_reviewer, misspelling, get_term_id(CORRECT_WORD))
    assert [label_analyzed_word("الطبيق"), label_stored_word("الطبيق")] == [("misspelled", "التطبيق")] * 2
    assert label_stored_word("التطبيق") == UNCORRECTED


def test_misspelling_merges_into_a_decided_word(first_reviewer, misspelling):
    cast_vote(first_reviewer, CORRECT_WORD, "novel")
    merge_terms(first_reviewer, misspelling, get_term_id(CORRECT_WORD))
    assert [label_stored_word(CORRECT_WORD), label_stored_word(MISSPELLING)] == [("novel", None), CORRECTED]


def test_undo_retracts_vote_on_merged_misspelling(first_reviewer, misspelling):
    merge_terms(first_reviewer, misspelling, get_term_id(CORRECT_WORD))
    assert (undo_change(first_reviewer), label_stored_word(MISSPELLING)) == ([get_term_id(CORRECT_WORD)], UNCORRECTED)


def test_dispute_on_merged_misspelling_is_not_listed_under_correct_word(first_reviewer, second_reviewer, misspelling):
    cast_vote(second_reviewer, MISSPELLING, "noise")
    merge_terms(first_reviewer, misspelling, get_term_id(CORRECT_WORD))
    assert list_disagreements() == []


def test_split_returns_a_merged_misspelling_to_its_term(first_reviewer, misspelling):
    merge_terms(first_reviewer, misspelling, get_term_id(CORRECT_WORD))
    assert split_term(first_reviewer, get_term_id(CORRECT_WORD), [MISSPELLING]) == misspelling
    assert label_stored_word(MISSPELLING) == CORRECTED
    cast_vote(first_reviewer, MISSPELLING, "novel")
    assert label_stored_word(MISSPELLING) == ("novel", None)


def test_second_misspelling_inherits_verdict(first_reviewer, misspelling):
    add_labelled_posts([SECOND_MISSPELLING], evidence={SECOND_MISSPELLING: make_slip_evidence(CORRECT_WORD)})
    merge_terms(first_reviewer, get_term_id(SECOND_MISSPELLING), misspelling)
    assert (get_term_id(SECOND_MISSPELLING), label_stored_word(f"ال{SECOND_MISSPELLING}")) == (
        misspelling,
        ("misspelled", "التطبيق"),
    )


def test_merged_misspellings_keep_their_different_corrections(first_reviewer, misspelling):
    add_labelled_posts(["طبقق"])
    cast_vote(first_reviewer, "طبقق", "misspelled", "طبق")
    merge_terms(first_reviewer, get_term_id("طبقق"), misspelling)
    assert [label_stored_word("طبقق"), label_stored_word(MISSPELLING)] == [("misspelled", "طبق"), CORRECTED]


@pytest.mark.parametrize(
    "rows",
    [
        [f"{CORRECT_WORD},normal,,{MISSPELLING}", f"{MISSPELLING},misspelled,{CORRECT_WORD},"],
        [f"{MISSPELLING},misspelled,{CORRECT_WORD},", f"{CORRECT_WORD},normal,,{MISSPELLING}"],
        [f"{MISSPELLING},misspelled,{CORRECT_WORD},{CORRECT_WORD}"],
    ],
)
def test_word_list_does_not_mark_correct_word_misspelled(database, rows):
    assert [import_rows(*rows).problems for _ in range(2)] == [[], []]
    assert [label_stored_word(CORRECT_WORD), label_stored_word(MISSPELLING)] == [UNCORRECTED, CORRECTED]
    assert get_stored_term(CORRECT_WORD).verdict != "misspelled"


def test_word_list_adds_a_variant_to_a_misspelling(misspelling):
    assert import_rows(f"{MISSPELLING},misspelled,,{SECOND_MISSPELLING}").problems == []
    assert (get_term_id(SECOND_MISSPELLING), label_stored_word(SECOND_MISSPELLING)) == (misspelling, CORRECTED)


def test_word_list_cannot_decide_correct_word_through_misspelling(first_reviewer, misspelling):
    merge_terms(first_reviewer, misspelling, get_term_id(CORRECT_WORD))
    (problem,) = import_rows(f"{MISSPELLING},noise,,").problems
    assert "Split" in problem.message and get_stored_term(CORRECT_WORD).verdict is None


def test_split_removes_the_entry_fields_that_the_merge_copied(first_reviewer):
    add_labelled_posts(["زغبوطش", "زغبوتش"])
    kept_id, merged_id = get_term_id("زغبوطش"), get_term_id("زغبوتش")
    update_entry(first_reviewer, kept_id, {"gloss": "shared"})
    update_entry(first_reviewer, merged_id, {"gloss": "shared", "definition": "تعريف", "headword": "زغبوتش"})
    merge_terms(first_reviewer, merged_id, kept_id)
    update_entry(first_reviewer, kept_id, {"headword": "زغبوطش"})
    split_term(first_reviewer, kept_id, ["زغبوتش"])
    assert get_term_entries(kept_id) == {None: Entry(headword="زغبوطش", gloss="shared")}
    assert get_term_entries(merged_id) == {None: Entry(headword="زغبوتش", definition="تعريف", gloss="shared")}


def test_correct_word_is_not_ranked_or_named_as_merged_misspelling(first_reviewer, misspelling):
    add_labelled_posts(make_posts(MISSPELLING, 12), evidence={MISSPELLING: make_slip_evidence(CORRECT_WORD)})
    merge_terms(first_reviewer, misspelling, get_term_id(CORRECT_WORD))
    update_rankings()
    merged = get_stored_term(CORRECT_WORD)
    assert (merged.term, merged.verdict, merged.suggestion) == (CORRECT_WORD, None, None)


def test_word_regrouped_under_a_merged_misspelling_is_corrected(first_reviewer, misspelling):
    (post_id,) = add_labelled_posts([word := f"و{MISSPELLING}"])
    merge_terms(first_reviewer, misspelling, get_term_id(CORRECT_WORD))
    with counts_transaction() as db:
        move_words_to_keys(db, [(db.execute(select(words).filter_by(word=word)).one(), MISSPELLING)])
    assert read_post_tokens(post_id)[0].correction == f"و{CORRECT_WORD}"
