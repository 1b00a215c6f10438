"""Posts that were stored by another tokenizer get the current one's uses when they are labelled again."""

import pytest
from sqlalchemy import select

from kelma.db.engine import transaction
from kelma.db.locks import lock_counts
from kelma.db.posts.labelling_queue import claim_posts
from kelma.db.posts.tokens import read_tokens
from kelma.db.tables.reviews import use_decisions
from kelma.db.tables.terms import terms, words
from kelma.text.tokenization import tokenize_arabic_script
from tests.support import factories
from tests.support.factories import add_labelled_posts, label_claim
from tests.support.queries import select_column

TEXT = "bgd msh 2ader زغبوطش instapay"


def relabel_post(post_id, baseline=False):
    with transaction() as db:
        label_claim(lock_counts(db), claim_posts(db, [post_id]), baseline=baseline)
        return [stored.token for stored in read_tokens(db, [post_id])[post_id]]


@pytest.fixture
def add_outdated_post(database, monkeypatch):
    def add(tokenize=tokenize_arabic_script, baseline=False):
        with monkeypatch.context() as patch:
            patch.setattr(factories, "tokenize", tokenize)
            return add_labelled_posts([TEXT], baseline=baseline, ranked=False)[0]

    return add


@pytest.mark.parametrize("baseline", [False, True])
def test_counts_follow_the_new_tokens(add_outdated_post, baseline):
    relabel_post(add_outdated_post(baseline=baseline), baseline)
    with transaction() as db:
        counter = terms.c.baseline_uses if baseline else terms.c.uses
        counts = dict(db.execute(select(terms.c.term, counter).where(counter != 0)).all())
    assert counts == dict.fromkeys(["بجد", "مش", "قادر", "زغبوطش", "instapay"], 1)


def test_decision_on_a_use_follows_its_word(add_outdated_post):
    post_id = add_outdated_post()
    with transaction() as db:
        db.execute(use_decisions.insert().values(post_id=post_id, position=0, verdict="novel"))
    assert [token.word for token in relabel_post(post_id) if token.reviewed] == ["زغبوطش"]


def test_spelling_that_only_the_old_tokens_had_is_erased(add_outdated_post):
    relabel_post(add_outdated_post(lambda text: [span._replace(word="قديم") for span in tokenize_arabic_script(text)]))
    assert "قديم" not in select_column(words.c.word)
