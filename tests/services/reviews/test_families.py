"""Word families in stored posts, with the real headword function."""

import pytest

from kelma.db.locks import counts_transaction
from kelma.db.system import model_state
from kelma.db.tables.terms import words
from kelma.formats.lexicon import read_word_list
from kelma.records import Evidence, Post
from kelma.services.accounts.management import ensure_command_line_account
from kelma.services.model.analysis import ExaminedText, label_examined_texts
from kelma.services.model.model_sync import regroup_batch
from kelma.services.posts.editing import delete_post
from kelma.services.reviews.decisions import Target, Vote, cast_votes, undo_change
from kelma.services.reviews.variants import split_term
from kelma.services.reviews.word_lists import import_terms
from kelma.services.terms.lookup import find_term_id_by_spelling
from kelma.text.tokenization import tokenize
from kelma.words.clitics import find_headword
from tests.support import factories
from tests.support.factories import add_labelled_posts, get_term_id
from tests.support.post_files import make_memory_file
from tests.support.queries import get_stored_term, read_post_tokens, select_column


@pytest.fixture
def families(database, monkeypatch):
    monkeypatch.setattr(factories, "get_fake_headword", find_headword)


def cast_vote(account, word, verdict, correction=None):
    return cast_votes(account, [Vote(Target(get_term_id(word)), verdict, correction)])


def list_labels(post_id):
    return [token.label for token in read_post_tokens(post_id)]


def regroup_words():
    with counts_transaction() as db:
        model_state.start_version(db)
        version = model_state.get_model_state(db).version
    for _ in range(2):
        regroup_batch(find_headword, version)


def import_rows(*rows):
    content = "\n".join(["term,verdict,variants", *rows])
    return import_terms(ensure_command_line_account(), read_word_list(make_memory_file("list.csv", content)))


def test_family_is_shown_under_its_plainest_common_spelling(families):
    add_labelled_posts(["الابليكشن الابليكشن والابلكيشن ابليكيشن ابلكيشنات"])
    term = get_stored_term("ابلكيشنات")
    assert (term.term, term.uses) == ("ابليكيشن", 5)


def test_unstored_form_finds_its_family(families):
    add_labelled_posts(["الابليكشن"])
    assert find_term_id_by_spelling("ابلكيشن") == get_term_id("الابليكشن")


def test_decision_reaches_the_family_until_it_is_undone(families, first_reviewer):
    (post_id,) = add_labelled_posts(["يهنج مهنج تهنيج منهج"])
    change_id = cast_vote(first_reviewer, "يهنج", "novel")
    assert list_labels(post_id) == ["novel", "novel", "novel", "normal"]
    undo_change(first_reviewer, change_id)
    assert list_labels(post_id) == ["normal"] * 4


def test_imported_word_covers_later_forms(families):
    import_rows("يهنج,novel,")
    assert list_labels(*add_labelled_posts(["بيهنج"])) == ["novel"]


def test_regrouping_gives_the_family_to_its_decided_term(first_reviewer):
    (post_id,) = add_labelled_posts(["هنج مهنج يهنج"])
    decided_id = get_term_id("يهنج")
    cast_vote(first_reviewer, "يهنج", "novel")
    regroup_words()
    assert (get_term_id("مهنج"), list_labels(post_id)) == (decided_id, ["novel"] * 3)


def test_regrouping_keeps_a_split(families, first_reviewer):
    add_labelled_posts(["تريند ترند"])
    split_term(first_reviewer, get_term_id("ترند"), ["تريند"])
    regroup_words()
    assert get_term_id("تريند") != get_term_id("ترند")


@pytest.mark.parametrize("texts", [("انستاباي", "حلو انستا باي جدا"), ("حلو انستا باي جدا", "انستاباي")])
def test_spaced_form_counts_once_in_either_order_of_arrival(families, texts):
    add_labelled_posts(["الانستا باي"], baseline=True)
    for text in (*texts, "باي"):
        add_labelled_posts([text])
    term = get_stored_term("انستا باي")
    assert (term.term, term.uses, term.baseline_uses) == ("انستاباي", 2, 1)
    assert [get_stored_term(word).uses for word in ("انستا", "باي", "جدا")] == [0, 1, 1]


def test_two_loans_without_a_solid_form_stay_apart(families):
    add_labelled_posts(["انستا باي"])
    assert [get_stored_term(word).uses for word in ("انستا", "باي")] == [1, 1]


def test_decided_word_keeps_its_uses(families, first_reviewer):
    add_labelled_posts(["انستا باي"])
    cast_vote(first_reviewer, "انستا", "name")
    add_labelled_posts(["انستاباي"])
    assert get_stored_term("انستا").uses == 1


def test_decision_reaches_both_tokens_of_a_spaced_form(families, first_reviewer):
    text = "سوفت  وييير سوفت وير حلو"
    (post_id,) = add_labelled_posts([text])
    cast_vote(first_reviewer, "سوفت وير", "misspelled", "سوفتوير")
    (analyzed,) = label_examined_texts([ExaminedText(text, [(span, Evidence(), span.word) for span in tokenize(text)])])
    assert read_post_tokens(post_id) == analyzed
    assert [token.correction for token in analyzed] == ["سوفتوير", "", "سوفتوير", "", None]


def test_imported_spaced_variant_joins_its_term(families):
    add_labelled_posts(["انستا باي"])
    assert import_rows("انستاباي,name,انستا باي").problems == []
    assert get_stored_term("انستاباي").uses == 1


def test_deleting_a_post_erases_the_words_of_its_spaced_form(families):
    add_labelled_posts([Post("سوفت وير", "only")])
    delete_post("api", "only")
    assert select_column(words.c.word) == []
