import pytest

from kelma.db.engine import transaction
from kelma.db.posts.tokens import get_watched_headwords, read_tokens
from kelma.db.tables.senses import senses
from kelma.db.terms.concordance import UseFilter, list_concordance_lines
from kelma.db.terms.examples import get_best_examples, list_term_senses
from kelma.db.terms.trends import count_sense_uses_by_day
from kelma.records import Evidence, Span
from kelma.services.model.analysis import ExaminedText, label_examined_texts
from kelma.services.reviews.decisions import Target, Vote, cast_votes, undo_change
from tests.support.factories import NEW_MEANING_EVIDENCE, add_labelled_posts, get_term_id, make_posts
from tests.support.queries import get_stored_term
from tests.support.senses import TARGET_POSITION, add_sense

WORD = "جامد"


@pytest.fixture
def post_ids(database):
    add_labelled_posts(make_posts("قديم", 1), baseline=True)
    return add_labelled_posts(make_posts(WORD, 4))


@pytest.fixture
def sense_id(post_ids):
    sense_id = add_sense(get_term_id(WORD), post_ids[:2])
    with transaction() as db:
        db.execute(senses.update().values(window_share=0.5))
    return sense_id


def cast_vote(account, verdict, **target):
    cast_votes(account, [Vote(Target(get_term_id(WORD), **target), verdict)])


def label_low_and_high_relevance_uses():
    texts = [
        ExaminedText(WORD, [(Span(0, 4, WORD), evidence, WORD)])
        for evidence in (NEW_MEANING_EVIDENCE, Evidence(relevance=0.9))
    ]
    return [(token.label, token.reviewed) for (token,) in label_examined_texts(texts)]


def describe_sense(sense_id, post_ids):
    """Return the posts that each query lists under `sense_id`, with its use count and its window share."""
    term = get_stored_term(WORD)
    with transaction() as db:
        return (
            sorted(row.post_id for row in list_concordance_lines(db, term, UseFilter(sense_id=sense_id))),
            [post_id for post_id, tokens in read_tokens(db, post_ids).items() if tokens[TARGET_POSITION].sense_id],
            get_best_examples(db, [term.id])[term.id].post_id,
            count_sense_uses_by_day(db, [sense_id])[sense_id].total(),
            list_term_senses(db, term.id)[0].window_share,
        )


@pytest.mark.parametrize("verdict", ["new_meaning", "normal", "novel"])
def test_analysis_applies_sense_verdict_to_low_relevance_use(first_reviewer, sense_id, verdict):
    cast_vote(first_reviewer, verdict, sense_id=sense_id)
    assert label_low_and_high_relevance_uses() == [(verdict, True), ("normal", False)]


def test_analysis_prefers_the_senses_verdict_to_the_terms(first_reviewer, sense_id):
    cast_vote(first_reviewer, "new_meaning", sense_id=sense_id)
    cast_vote(first_reviewer, "normal")
    assert label_low_and_high_relevance_uses() == [("new_meaning", True), ("normal", True)]


def test_analysis_leaves_a_sense_found_after_the_terms_decision_undecided(first_reviewer, post_ids):
    cast_vote(first_reviewer, "normal")
    add_sense(get_term_id(WORD), post_ids[:2])
    assert label_low_and_high_relevance_uses() == [("new_meaning", False), ("normal", True)]


def test_term_with_a_decided_sense_is_scored_at_fast_depth(first_reviewer, sense_id):
    cast_vote(first_reviewer, "new_meaning", sense_id=sense_id)
    with transaction() as db:
        assert WORD in get_watched_headwords(db)


def test_use_voted_normal_leaves_the_new_sense(first_reviewer, sense_id, post_ids):
    cast_vote(first_reviewer, "normal", post_id=post_ids[0], position=TARGET_POSITION)
    assert describe_sense(sense_id, post_ids) == ([post_ids[1]], [post_ids[1]], post_ids[1], 1, 0.25)


def test_use_returns_to_the_new_sense_on_undo(first_reviewer, sense_id, post_ids):
    expected = describe_sense(sense_id, post_ids)
    cast_vote(first_reviewer, "normal", post_id=post_ids[0], position=TARGET_POSITION)
    undo_change(first_reviewer)
    assert describe_sense(sense_id, post_ids) == expected


def test_use_voted_new_meaning_stays_in_the_new_sense(first_reviewer, sense_id, post_ids):
    expected = describe_sense(sense_id, post_ids)
    cast_vote(first_reviewer, "new_meaning", post_id=post_ids[0], position=TARGET_POSITION)
    assert describe_sense(sense_id, post_ids) == expected
