"""Which posts the retention rules prune, and how the worker schedules that."""

import json
from datetime import timedelta

import pytest
from sqlalchemy import func

from kelma.db.engine import transaction
from kelma.db.retention.rules import enable_terms_limit
from kelma.db.tables.posts import posts
from kelma.db.tables.retention import pruning_state
from kelma.services.posts.ingest import ingest_posts
from kelma.services.posts.retention import preview_retention, set_retention
from kelma.services.reviews.decisions import Target, Vote, cast_votes
from kelma.services.reviews.entries import pick_example
from kelma.services.system.status import get_status
from kelma.workers.tasks import prune_posts
from tests.support.exports import cast_vote
from tests.support.factories import add_labelled_posts, get_term_id, label_queued_posts, make_posts
from tests.support.imports import import_content
from tests.support.queries import find_stored_post, select_column
from tests.support.retention import make_aged_posts, run_sweep
from tests.support.senses import TARGET_POSITION, add_sense

WORD = "زغبوطش"


@pytest.fixture
def ignore_ranking(monkeypatch):
    """Let a sweep run on unranked posts, which is faster."""
    monkeypatch.setattr(prune_posts, "has_unranked_changes", lambda *_: False)


def add_old_posts(count, age_days=50, source="api", **options):
    return add_labelled_posts(make_aged_posts(WORD, count, age_days, source), ranked=False, **options)


def import_post(post):
    fields = {"id": post.id, "text": post.text, "created_at": post.created_at.isoformat()}
    import_content("posts.jsonl", json.dumps(fields), source=post.source)
    label_queued_posts()


def list_stored_ids():
    return sorted(select_column(posts.c.id))


def backdate_arrivals(days):
    """Make every post `days` older by its arrival, and make a sweep due."""
    with transaction() as db:
        db.execute(
            posts.update().values({name: posts.c[name] - timedelta(days) for name in ("received_at", "labelled_at")})
        )
        db.execute(pruning_state.update().values(due_at=func.now()))


def test_age_prunes_only_old_live_stream_posts_of_its_source(database, ignore_ranking):
    add_old_posts(2)
    kept_ids = [*add_old_posts(1, 29), *add_old_posts(1, source="x"), *add_old_posts(1, baseline=True)]
    imported_post, shared_post = make_aged_posts(WORD, 2, 50)
    ingest_posts([shared_post])
    import_post(imported_post)
    import_post(shared_post)
    assert preview_retention("api", 30).posts == 2
    set_retention("api", 30, confirm=True)
    run_sweep()
    assert len(list_stored_ids()) == len(kept_ids) + 2
    set_retention("api", 30, include_imports=True, confirm=True)
    run_sweep()
    assert list_stored_ids() == kept_ids


def test_age_spares_posts_that_reviews_cite(first_reviewer, ignore_ranking):
    first_id, picked_id, voted_id, sense_post_id, _ = add_old_posts(5)
    term_id = get_term_id(WORD)
    cast_vote(first_reviewer, WORD, "novel")
    pick_example(first_reviewer, term_id, picked_id, TARGET_POSITION)
    cast_votes(first_reviewer, [Vote(Target(term_id, None, voted_id, TARGET_POSITION), "normal")])
    cast_vote(first_reviewer, WORD, "new_meaning", add_sense(term_id, [sense_post_id]))
    assert preview_retention("api", 30).posts == 1
    set_retention("api", 30, confirm=True)
    run_sweep()
    assert list_stored_ids() == [first_id, picked_id, voted_id, sense_post_id]


def test_old_post_that_arrives_after_the_rule_is_kept_for_the_whole_age(database, ignore_ranking):
    set_retention("api", 30, confirm=True)
    post_ids = add_old_posts(1, 400)
    set_retention("api", 31)
    run_sweep()
    assert list_stored_ids() == post_ids
    backdate_arrivals(32)
    run_sweep()
    assert list_stored_ids() == []


def test_sweep_is_split_into_batches_and_covers_every_source(database, ignore_ranking, monkeypatch):
    monkeypatch.setattr(prune_posts, "MAX_BATCH_WORDS", 10)  # two posts
    monkeypatch.setattr(prune_posts, "MAX_SCANNED_POSTS", 3)
    for source, post_count in (("bluesky", 5), ("x", 1)):
        add_old_posts(post_count, source=source)
        set_retention(source, 30, confirm=True)
    assert (run_sweep(), list_stored_ids()) == (4, [])


def test_terms_limit_prunes_fetched_posts_by_arrival(first_reviewer):
    (picked_id,) = add_old_posts(1, source="youtube")
    add_old_posts(1, source="youtube", baseline=True)
    pick_example(first_reviewer, get_term_id(WORD), picked_id, TARGET_POSITION)
    shared_post, queued_post = make_aged_posts(WORD, 2, 50, "youtube")
    ingest_posts([shared_post])
    import_post(shared_post)
    ingest_posts([queued_post])
    backdate_arrivals(29.1)
    run_sweep()
    assert len(list_stored_ids()) == 4  # No listener has run.
    with transaction() as db:
        enable_terms_limit(db, "youtube")
    ingest_posts([recent_post := make_aged_posts(WORD, 1, 900, "youtube")[0]])
    run_sweep()
    assert sorted(select_column(posts.c.external_id)) == sorted([shared_post.id, recent_post.id])


def test_age_beyond_terms_limit_keeps_fetched_posts(database, ignore_ranking):
    post_ids = add_old_posts(1, source="youtube")
    set_retention("youtube", 90, confirm=True)
    with transaction() as db:
        enable_terms_limit(db, "youtube")
    backdate_arrivals(40)
    run_sweep()
    assert list_stored_ids() == post_ids


def test_worker_ranks_before_pruning_and_labels_live_post_between_batches(worker, monkeypatch):
    monkeypatch.setattr(prune_posts, "MAX_BATCH_POSTS", 1)
    add_old_posts(3)
    set_retention("api", 30, confirm=True)
    assert not prune_posts.prune_next_batch()
    while len(list_stored_ids()) == 3:
        assert worker.run_next_step()
    assert "pruning" in [work.kind for work in get_status().pending]
    worker.pruning_budget.postpone()
    ingest_posts([live_post := make_posts(WORD, 1)[0]])
    while find_stored_post(live_post.id).state != "done":
        worker.run_next_step()
    assert len(list_stored_ids()) == 3
    while worker.run_next_step():
        pass
    assert (len(list_stored_ids()), get_status().idle) == (1, True)
