"""Ranking computes without the counts lock, so other writers run between its read and its write."""

import pytest

from kelma.db.engine import transaction
from kelma.db.locks import try_acquire_lock
from kelma.db.system.backlog import is_ranking_due
from kelma.db.tables.terms import terms
from kelma.services.posts.editing import delete_post
from kelma.services.posts.ingest import ingest_posts
from kelma.workers.tasks import rank_terms
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, label_queued_posts, make_posts
from tests.support.queries import list_term_names, select_column

WORD = "زغبوطش"


@pytest.fixture
def stale_post_ids(database):
    """The ids of labelled posts with a new word, whose terms are not ranked yet."""
    post_ids = ingest_posts(make_posts(WORD, 4)).ids
    label_queued_posts({WORD: NOVEL_EVIDENCE})
    return post_ids


def rank_with_concurrent_action(monkeypatch, action):
    """Rank one slice, running `action` after the slice is computed and before it is stored."""
    rank_features = rank_terms._rank_features

    def run_action(*arguments):
        monkeypatch.setattr(rank_terms, "_rank_features", rank_features)
        rankings = rank_features(*arguments)
        action()
        return rankings

    monkeypatch.setattr(rank_terms, "_rank_features", run_action)
    rank_terms.rank_stale_terms()


def test_ranking_computes_without_the_counts_lock(stale_post_ids, monkeypatch):
    lock_results = []

    def try_counts_lock():
        with transaction() as db:
            lock_results.append(try_acquire_lock(db, "counts"))

    rank_with_concurrent_action(monkeypatch, try_counts_lock)
    assert (lock_results, list_term_names("novel")) == ([True], [WORD])


def test_term_deleted_during_ranking_is_not_restored(stale_post_ids, monkeypatch):
    rank_with_concurrent_action(monkeypatch, lambda: [delete_post("api", post_id) for post_id in stale_post_ids])
    assert WORD not in select_column(terms.c.term)


def test_second_worker_does_not_repeat_a_ranking_in_progress(stale_post_ids):
    with transaction() as db:
        assert try_acquire_lock(db, "ranking")
        assert rank_terms.rank_stale_terms() is False
        assert is_ranking_due(db)


def test_live_post_is_labelled_during_search_for_expressions(database):
    add_labelled_posts(make_posts(WORD, 10), ranked=False)
    labelled_ids = []

    def label_live_post():
        ingest_posts(make_posts("كلام", 1))
        labelled_ids.extend(label_queued_posts())

    rank_terms.rank_stale_terms(label_live_post)
    assert labelled_ids
