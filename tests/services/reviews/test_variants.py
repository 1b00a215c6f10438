import pytest

from kelma.db.engine import transaction
from kelma.db.terms.examples import list_picked_examples
from kelma.db.terms.pagination import list_terms
from kelma.db.terms.queries import TermFilter
from kelma.errors import Conflict, KelmaError
from kelma.services.reviews.decisions import Target, Vote, cast_votes, list_current_votes, undo_change
from kelma.services.reviews.entries import Entry, get_term_entries, pick_example, update_entry
from kelma.services.reviews.history import list_term_history
from kelma.services.reviews.variants import merge_terms, split_term
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, get_term_id, make_posts, update_rankings
from tests.support.queries import get_stored_term
from tests.support.senses import add_sense

WORD = "زغبوطش"
WITH_ARTICLE = "الزغبوطش"
SECOND_WORD = "زغبوتش"
THIRD_WORD = "زقبوطش"


@pytest.fixture
def post_ids_by_word(database):
    evidence = dict.fromkeys([WORD, SECOND_WORD, THIRD_WORD], NOVEL_EVIDENCE)
    return {
        spelling: add_labelled_posts(make_posts(spelling, 3), evidence=evidence)
        for spelling in (WORD, WITH_ARTICLE, SECOND_WORD, THIRD_WORD)
    }


def get_novel_queue():
    with transaction() as db:
        return {term.term for term in list_terms(db, TermFilter("novel", undecided=True))}


def test_merge_sums_counts_and_dequeues_merged_term(first_reviewer, post_ids_by_word):
    merge_terms(first_reviewer, get_term_id(SECOND_WORD), get_term_id(WORD))
    assert get_stored_term(WORD).uses == 9
    assert SECOND_WORD not in get_novel_queue()


def test_new_spelling_of_merged_term_joins_destination(first_reviewer, post_ids_by_word):
    merge_terms(first_reviewer, get_term_id(SECOND_WORD), get_term_id(WORD))
    add_labelled_posts(make_posts(f"ال{SECOND_WORD}", 1))
    term = get_stored_term(WORD)
    assert (term.uses, term.authors) == (10, 10)
    assert f"ال{SECOND_WORD}" in term.variants


def test_merge_rejects_conflicting_verdicts(first_reviewer, post_ids_by_word):
    cast_votes(
        first_reviewer, [Vote(Target(get_term_id(WORD)), "novel"), Vote(Target(get_term_id(SECOND_WORD)), "noise")]
    )
    with pytest.raises(Conflict, match="noise and the other novel"):
        merge_terms(first_reviewer, get_term_id(SECOND_WORD), get_term_id(WORD))


def test_merge_keeps_reviews_of_both_terms(first_reviewer, post_ids_by_word, labels):
    first_id, second_id = get_term_id(WORD), get_term_id(SECOND_WORD)
    sense_id = add_sense(second_id, post_ids_by_word[SECOND_WORD][:1])
    cast_votes(first_reviewer, [Vote(Target(second_id, sense_id), "new_meaning"), Vote(Target(second_id), "name")])
    update_entry(first_reviewer, first_id, {"gloss": "ours"})
    update_entry(first_reviewer, second_id, {"gloss": "theirs", "definition": "تعريف"})
    update_entry(first_reviewer, second_id, {"gloss": "of the sense"}, sense_id)
    pick_example(first_reviewer, second_id, post_ids_by_word[SECOND_WORD][1], 2)
    merge_terms(first_reviewer, second_id, first_id)
    assert labels(post_ids_by_word[SECOND_WORD] + post_ids_by_word[WORD]) == ["new_meaning"] + ["normal"] * 5
    assert get_term_entries(second_id) == {
        None: Entry(definition="تعريف", gloss="ours"),
        sense_id: Entry(gloss="of the sense"),
    }
    with transaction() as db:
        assert [use.post_id for use in list_picked_examples(db, first_id)] == [post_ids_by_word[SECOND_WORD][1]]
    assert len(list_term_history(first_id)) == 7
    assert (undo_change(first_reviewer), labels(post_ids_by_word[WORD])) == ([first_id], ["novel"] * 3)


def test_split_moves_only_votes_on_moved_uses(first_reviewer, post_ids_by_word, labels):
    first_id = get_term_id(WORD)
    cast_votes(
        first_reviewer,
        [
            Vote(Target(first_id), "name"),
            Vote(Target(first_id, None, post_ids_by_word[WITH_ARTICLE][0], 2), "misspelled"),
        ],
    )
    new_term_id = split_term(first_reviewer, first_id, [WITH_ARTICLE])
    update_rankings()
    assert get_term_id(WITH_ARTICLE) == new_term_id
    assert (get_stored_term(WITH_ARTICLE).uses, get_stored_term(WORD).uses) == (3, 3)
    assert (
        labels(post_ids_by_word[WITH_ARTICLE] + post_ids_by_word[WORD])
        == ["misspelled", "novel", "novel"] + ["normal"] * 3
    )
    assert [vote.verdict for vote in list_current_votes(new_term_id)] == ["misspelled"]
    assert WITH_ARTICLE in get_novel_queue()


def test_new_spelling_joins_split_off_headword(first_reviewer, post_ids_by_word):
    first_id = get_term_id(WORD)
    new_term_id = split_term(first_reviewer, first_id, [WORD])
    add_labelled_posts(make_posts(f"وال{WORD}", 1))
    assert get_term_id(f"وال{WORD}") == new_term_id
    assert (get_stored_term(WITH_ARTICLE).id, get_stored_term(WITH_ARTICLE).term) == (first_id, WITH_ARTICLE)


def test_split_after_merge_restores_id_and_votes(first_reviewer, post_ids_by_word, labels):
    first_id, second_id, third_id = map(get_term_id, (WORD, SECOND_WORD, THIRD_WORD))
    sense_id = add_sense(second_id, post_ids_by_word[SECOND_WORD][:1])
    cast_votes(first_reviewer, [Vote(Target(second_id, sense_id), "new_meaning"), Vote(Target(third_id), "name")])
    merge_terms(first_reviewer, third_id, second_id)
    merge_terms(first_reviewer, second_id, first_id)
    assert (get_stored_term(WORD).verdict, list_current_votes(third_id)) == ("name", list_current_votes(first_id))
    assert split_term(first_reviewer, first_id, [THIRD_WORD, SECOND_WORD]) == second_id
    assert (get_stored_term(WORD).verdict, get_stored_term(THIRD_WORD).verdict) == (None, "name")
    assert labels(post_ids_by_word[SECOND_WORD]) == ["new_meaning", "normal", "normal"]


@pytest.mark.parametrize("variants", [[], [WORD, WITH_ARTICLE], [SECOND_WORD]])
def test_split_requires_proper_subset_of_variants(first_reviewer, post_ids_by_word, variants):
    with pytest.raises(KelmaError, match="variant"):
        split_term(first_reviewer, get_term_id(WORD), variants)


def test_merge_rejects_hashtag(first_reviewer, post_ids_by_word):
    add_labelled_posts(["#صباح_الفل"])
    with pytest.raises(KelmaError, match="not hashtags"):
        merge_terms(first_reviewer, get_term_id("#صباح_الفل"), get_term_id(WORD))
