"""Workers apply enabled taggers to posts, and keep the tag counts exact."""

import random
import threading
import uuid
from collections import Counter
from datetime import timedelta

import pytest
from sqlalchemy import func, select

from kelma.db.engine import transaction
from kelma.db.locks import lock_counts
from kelma.db.posts.imports import insert_import
from kelma.db.tables.posts import posts
from kelma.db.tables.taggers import tag_totals, tagger_parts, tagging_queue, taggings, tags, term_tags, word_tags
from kelma.db.tables.terms import terms, words
from kelma.db.taggers.tags import get_post_tags, get_stream_tag_shares, get_term_tag_shares
from kelma.db.terms.grouping import create_phrase_terms, move_words
from kelma.db.terms.queries import select_term_uses
from kelma.errors import ModelError
from kelma.records import Post
from kelma.services.posts.editing import delete_post, edit_post
from kelma.services.posts.ingest import ingest_posts
from kelma.services.system.status import get_import_progress, get_status
from kelma.services.taggers import registry
from tests.support.factories import add_labelled_posts, get_term_id
from tests.support.fake_detector import SimulatedKill
from tests.support.fake_tagger import BAD, GOOD, enable_fake_tagger, make_tagger_archive, run_tagging_until_idle
from tests.support.queries import find_stored_post, select_column


def get_labels(external_id):
    post_id = find_stored_post(external_id).id
    with transaction() as db:
        return {tag.tagger: tag.label for tag in get_post_tags(db, [post_id])[post_id]}


def assert_tags_match_recount(rules):
    """Assert that the tags and their counts equal a recount. `rules` maps each enabled tagger to its keyword."""

    def count_expected_tags(texts):
        return Counter((name, "bad" if word in text else "good") for text in texts for name, word in rules.items())

    def index_tag_counts(shares):
        return {(share.tagger, share.label): share.count for share in shares}

    with transaction() as db:
        stream = dict(db.execute(select(posts.c.id, posts.c.text).where(~posts.c.baseline)).all())
        tags_by_post = get_post_tags(db, select_column(posts.c.id))
        assert tags_by_post.keys() == (stream.keys() if rules else set())
        for post_id, text in stream.items():
            assert Counter((tag.tagger, tag.label) for tag in tags_by_post[post_id]) == count_expected_tags([text])
        assert index_tag_counts(get_stream_tag_shares(db)) == count_expected_tags(stream.values())
        for term_id in db.scalars(select(terms.c.id)).all():
            post_ids = db.scalars(select(select_term_uses(term_id).c.post_id))
            expected = count_expected_tags(stream[post_id] for post_id in post_ids if post_id in stream)
            assert index_tag_counts(get_term_tag_shares(db, term_id)) == expected
    status = get_status()
    assert (status.idle, status.untagged, status.tagger_problem) == (True, 0, None)


def test_tagger_tags_stream_but_not_baseline(tagging_worker, monkeypatch):
    monkeypatch.setattr("kelma.db.taggers.tagging_queue.BACKFILL_BATCH_POSTS", 2)
    add_labelled_posts([f"الفيلم {BAD}"], baseline=True)
    add_labelled_posts(
        [Post(f"الفيلم {word}", f"old{index}") for index, word in enumerate([GOOD, BAD, BAD, GOOD, BAD])]
    )
    run_tagging_until_idle(tagging_worker)
    enable_fake_tagger()
    assert (get_status().idle, get_status().untagged) == (False, 5)
    ingest_posts([Post(f"الاكل {BAD} #مطعم", "new")])
    run_tagging_until_idle(tagging_worker)
    assert get_labels("old0") == {"mood": "good"} and get_labels("new") == {"mood": "bad"}
    assert_tags_match_recount({"mood": BAD})


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_tag_counts_match_recount_after_random_changes(tagging_worker, monkeypatch, seed):
    monkeypatch.setattr("kelma.db.taggers.tagging_queue.BACKFILL_BATCH_POSTS", 5)
    monkeypatch.setattr("kelma.db.taggers.tagging_queue.DELETE_BATCH_ROWS", 20)
    monkeypatch.setattr("kelma.workers.tasks.tag_posts.MAX_BATCH_POSTS", 4)
    rng, vocabulary, rules = random.Random(seed), [GOOD, BAD, "فيلم", "الفيلم", "كتاب", "جديد", "#وسم"], {}

    def generate_text():
        return " ".join(rng.choices(vocabulary, k=4))

    def enable_new_version():
        rules[name := rng.choice(["mood", "other"])] = rng.choice(vocabulary)
        enable_fake_tagger(name, rules[name])

    def regroup_words():
        with transaction() as db:
            lock_counts(db)
            create_phrase_terms(db, [" ".join(rng.sample(vocabulary[:-1], 2))])
            moved_word, target_word = rng.sample(db.execute(select(words).order_by(words.c.id)).all(), 2)
            move_words(db, [moved_word.id], target_word.term_id)

    add_labelled_posts([Post(generate_text(), str(index)) for index in range(12)])
    enable_new_version()
    changes = [
        lambda: ingest_posts([Post(generate_text(), str(rng.randrange(30)))]),
        lambda: edit_post("api", str(rng.randrange(12)), {"text": generate_text()}),
        lambda: edit_post("api", str(rng.randrange(12)), {"text": generate_text(), "author": "x"}),
        lambda: delete_post("api", str(rng.randrange(12))),
        regroup_words,
    ]
    for round_index in range(3):
        for change in rng.sample(changes, len(changes)):
            change()
            tagging_worker.run_next_step()
        run_tagging_until_idle(tagging_worker)
        assert_tags_match_recount(rules)
        if round_index < 2:
            enable_new_version()
            tagging_worker.run_next_step()


def test_post_edited_during_tagging_is_retagged(tagging_worker, method):
    add_labelled_posts([Post(f"فيلم {GOOD}", "edited"), Post(f"كتاب {GOOD}", "deleted")])

    def modify_posts(texts):
        if f"فيلم {GOOD}" in texts:
            edit_post("api", "edited", {"text": f"فيلم {BAD}"})
            delete_post("api", "deleted")
            add_labelled_posts([])

    method.before_tagging = modify_posts
    enable_fake_tagger()
    run_tagging_until_idle(tagging_worker)
    assert_tags_match_recount({"mood": BAD})


@pytest.fixture
def disabled_tagger(tagging_worker):
    """A tagger that tagged the post `tagged`, and was disabled after the worker's last step."""
    add_labelled_posts([Post(f"فيلم {BAD}", "tagged")])
    enable_fake_tagger()
    run_tagging_until_idle(tagging_worker)
    registry.disable_tagger("mood")


def test_disabling_hides_tags_immediately(disabled_tagger):
    assert get_labels("tagged") == {}


def test_worker_deletes_tags_of_disabled_tagger(tagging_worker, disabled_tagger):
    assert not get_status().idle
    run_tagging_until_idle(tagging_worker)
    assert_tags_match_recount({})
    for table in (tags, tagging_queue, tag_totals, word_tags, term_tags):
        assert not select_column(table.c.tagging_id)
    assert not tagging_worker.taggers.runners


def test_repeated_upload_token_stores_one_version(database):
    archive, upload_token = make_tagger_archive(), uuid.uuid4()
    versions = [registry.store_tagger("mood", archive, token) for token in (upload_token, upload_token, uuid.uuid4())]
    assert versions == [1, 1, 2]


def test_archive_is_stored_in_chunks(database, monkeypatch):
    monkeypatch.setattr(registry, "CHUNK_SIZE_BYTES", 100)
    registry.store_tagger("mood", archive := make_tagger_archive(), uuid.uuid4())
    with registry.open_tagger_archive(registry.get_tagger_versions("mood", 1)[0].id) as stored_file:
        assert stored_file.read() == archive.getvalue()
    assert max(select_column(tagger_parts.c.position)) > 1


def test_removing_enabled_tagger_deletes_all_versions(database):
    for _ in range(2):
        registry.store_tagger("mood", make_tagger_archive(), uuid.uuid4())
    registry.enable_tagger("mood", 1)
    registry.remove_tagger("mood")
    assert not select_column(tagger_parts.c.position) and not registry.list_versions()


def test_labelling_precedes_tagger_loading_and_tagging(tagging_worker, method):
    method.before_loading = (loaded := threading.Event()).wait
    add_labelled_posts([Post("فيلم", "old")])
    enable_fake_tagger()
    while tagging_worker.run_next_step():
        pass
    ingest_posts([Post("كتاب", "during")])
    assert tagging_worker.run_next_step() and find_stored_post("during").state == "done" and not get_status().idle
    loaded.set()
    next(iter(tagging_worker.taggers.runners.values())).loader.join()
    ingest_posts([Post("كتاب", "after")])
    while find_stored_post("after").state != "done":
        assert tagging_worker.run_next_step()
    assert not select_column(tags.c.post_id)


@pytest.mark.parametrize("hook_name", ["before_loading", "before_tagging"])
def test_failing_tagger_is_reported_and_can_be_reenabled(tagging_worker, method, hook_name):
    def raise_model_error(*_):
        raise ModelError("Can't reach the hub.")

    enable_fake_tagger()
    add_labelled_posts([Post("فيلم", "old")])
    if hook_name == "before_tagging":
        run_tagging_until_idle(tagging_worker)
    setattr(method, hook_name, raise_model_error)
    ingest_posts([Post("كتاب", "new")])
    run_tagging_until_idle(tagging_worker)
    status = get_status()
    assert (status.done, status.idle, status.problem) == (2, True, None)
    assert status.tagger_problem == "mood: Can't reach the hub." and status.untagged
    delattr(method, hook_name)
    registry.enable_tagger("mood")
    run_tagging_until_idle(tagging_worker)
    assert_tags_match_recount({"mood": BAD})


@pytest.mark.parametrize("failure", [ValueError, SimulatedKill])
def test_tagger_failure_affects_only_poison_post(tagging_worker, method, failure):
    def fail_on_poison_post(texts):
        if "سم" in texts:
            raise failure

    add_labelled_posts([Post("فيلم", "before"), Post("سم", "poison"), Post("كتاب", "after")])
    method.before_tagging = fail_on_poison_post
    enable_fake_tagger()
    for _ in range(4):
        try:
            run_tagging_until_idle(tagging_worker)
        except SimulatedKill:
            with transaction() as db:
                db.execute(tagging_queue.update().values(leased_until=func.now() - timedelta(1)))
    status = get_status()
    assert status.idle and "failed on 1 of the posts" in status.tagger_problem
    assert get_labels("before") and get_labels("after") and not get_labels("poison")
    del method.before_tagging
    registry.enable_tagger("mood")
    run_tagging_until_idle(tagging_worker)
    assert_tags_match_recount({"mood": BAD})


def test_tagger_is_suspended_after_crashes_during_load(tagging_worker, method):
    add_labelled_posts(["فيلم"])
    enable_fake_tagger()
    with transaction() as db:
        db.execute(taggings.update().values(loads=3, loading_since=func.now() - timedelta(hours=1)))
    method.before_loading = pytest.fail
    run_tagging_until_idle(tagging_worker)
    assert "crashed while loading the tagger" in get_status().tagger_problem


def test_import_finishes_only_after_tagging(tagging_worker, method):
    enable_fake_tagger()
    with transaction() as db:
        import_id = insert_import(db, "file", False).id
    method.before_loading = (loaded := threading.Event()).wait
    add_labelled_posts(["فيلم"], import_id=import_id)
    while tagging_worker.run_next_step():
        pass
    assert not get_import_progress(import_id).finished
    loaded.set()
    run_tagging_until_idle(tagging_worker)
    assert get_import_progress(import_id).finished and get_term_id("فيلم")
