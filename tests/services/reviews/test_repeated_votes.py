import pytest

from kelma.services.reviews.decisions import (
    Target,
    Vote,
    cast_votes,
    list_current_votes,
    list_disagreements,
    undo_change,
)
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, get_term_id, make_posts
from tests.support.queries import get_stored_term

WORD = "زغبوطش"


@pytest.fixture(autouse=True)
def post_ids(database):
    return add_labelled_posts(make_posts(WORD, 3), evidence={WORD: NOVEL_EVIDENCE})


@pytest.fixture
def settlement_id(first_reviewer, second_reviewer, admin):
    """Settle the term as `name`, against two votes for `noise`."""
    cast_vote(first_reviewer, "noise")
    cast_vote(second_reviewer, "noise")
    return cast_vote(admin, "name", settle=True)


def cast_vote(account, verdict, correction=None, settle=False):
    return cast_votes(account, [Vote(Target(get_term_id(WORD)), verdict, correction)], settle)


def get_outcome():
    return get_stored_term(WORD).verdict, [disagreement.verdict for disagreement in list_disagreements()]


def test_settlement_survives_its_authors_vote_for_the_same_verdict(admin, settlement_id):
    cast_vote(admin, "name")
    assert get_outcome() == ("name", [])


def test_settlement_persists_as_disputed_after_authors_opposing_vote(admin, settlement_id):
    cast_vote(admin, "novel")
    assert get_outcome() == ("name", ["name"])


def test_undoing_the_later_vote_keeps_the_settlement(admin, settlement_id):
    cast_vote(admin, "novel")
    undo_change(admin)
    assert get_outcome() == ("name", [])


def test_undoing_the_settlement_counts_the_later_vote_as_a_plain_vote(admin, settlement_id):
    cast_vote(admin, "name")
    undo_change(admin, settlement_id)
    assert get_outcome() == ("noise", ["noise"])


def test_settlement_replaces_its_authors_earlier_vote(admin):
    cast_vote(admin, "noise")
    cast_vote(admin, "name", settle=True)
    assert [vote.verdict for vote in list_current_votes(get_term_id(WORD))] == ["name"]


def test_later_vote_supplies_the_correction_that_a_settlement_lacks(admin, first_reviewer):
    cast_vote(admin, "misspelled", settle=True)
    cast_vote(first_reviewer, "misspelled", "زغبوط")
    assert get_stored_term(WORD).correction == "زغبوط"


def test_repeating_a_vote_does_not_flip_a_tie(first_reviewer, second_reviewer):
    for account, verdict in ((first_reviewer, "novel"), (second_reviewer, "noise"), (first_reviewer, "novel")):
        cast_vote(account, verdict)
    assert get_outcome() == ("novel", ["novel"])


def test_repeating_a_correction_does_not_flip_a_tie(first_reviewer, second_reviewer):
    for account, correction in ((first_reviewer, "زغبوط"), (second_reviewer, "زعبوط"), (first_reviewer, "زغبوط")):
        cast_vote(account, "misspelled", correction)
    assert get_stored_term(WORD).correction == "زغبوط"
