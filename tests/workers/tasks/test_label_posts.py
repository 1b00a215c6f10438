"""Workers claim and label posts, and isolate the posts that fail."""

import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from sqlalchemy.exc import InternalError, OperationalError

from kelma.db.engine import transaction
from kelma.db.posts import labelling_queue
from kelma.db.posts.labelling_queue import MAX_ATTEMPTS, MAX_UNCOUNTED_EXPIRIES, Priority
from kelma.db.tables.posts import posts
from kelma.errors import ModelError
from kelma.records import Post
from kelma.services.posts.editing import delete_post, edit_post, request_full_scoring, retry_failed_posts
from kelma.services.posts.ingest import ingest_posts
from kelma.services.system.status import get_import_progress, get_status
from kelma.workers.crash_recovery import MAX_CONSECUTIVE_CRASHES
from kelma.workers.dispatcher import Worker
from kelma.workers.tasks.label_posts import keep_lease_alive
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, label_claim, make_posts
from tests.support.fake_detector import SimulatedKill, run_until_idle
from tests.support.labelling_queue import POISON_POST, claim_live_posts, create_empty_import
from tests.support.queries import expire_leases, find_stored_post, get_stored_term, read_post_tokens, select_column


def test_concurrent_claims_are_disjoint(database):
    ingest_posts(make_posts("كلام", 300))
    with ThreadPoolExecutor(4) as pool:
        ids_by_worker = list(
            pool.map(lambda _: [post.id for claim in iter(claim_live_posts, None) for post in claim.posts], range(4))
        )
    assert sorted(post_id for post_ids in ids_by_worker for post_id in post_ids) == sorted(select_column(posts.c.id))


def test_concurrent_workers_count_each_use_once(worker):
    ingest_posts(make_posts("كلام", 150))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run_until_idle, [Worker(loaded=worker.loaded) for _ in range(3)]))
    status, term = get_status(), get_stored_term("كلام")
    assert (status.done, status.idle, term.uses, term.authors) == (150, True, 150, 150)


def test_expired_claim_writes_nothing(worker):
    ingest_posts(make_posts("كلام", 2))
    expired_claim = claim_live_posts()
    assert not worker.run_next_step()
    expire_leases()
    run_until_idle(worker)
    with transaction() as db:
        label_claim(db, expired_claim, {"كلام": NOVEL_EVIDENCE})
    assert (get_status().done, get_stored_term("كلام").uses) == (2, 2)
    assert {token.label for post in expired_claim.posts for token in read_post_tokens(post.id)} == {"normal"}


def test_edit_or_delete_invalidates_only_that_post(worker):
    ingest_posts([Post("قديم", "edited"), Post("قديم", "deleted"), Post("قديم", "kept")])
    claim = claim_live_posts()
    assert edit_post("api", "edited", {"text": "جديد"})
    delete_post("api", "deleted")
    with transaction() as db:
        label_claim(db, claim)
    assert (find_stored_post("edited").state, find_stored_post("kept").state) == ("queued", "done")
    run_until_idle(worker)
    assert (get_stored_term("قديم").uses, get_stored_term("جديد").uses) == (1, 1)


def test_lease_is_renewed_during_work(database, monkeypatch):
    ingest_posts([POISON_POST])
    claim = claim_live_posts()
    initial_expiry = find_stored_post("poison").leased_until
    monkeypatch.setattr("kelma.workers.tasks.label_posts.RENEWALS_PER_LEASE", 2000)
    with keep_lease_alive(claim.token):
        for _ in range(500):
            if find_stored_post("poison").leased_until > initial_expiry:
                break
            time.sleep(0.01)
    assert find_stored_post("poison").leased_until > initial_expiry


@pytest.fixture
def failed_post(worker, fake_detector):
    """The stored post on which the detector raised, in a batch with six valid posts."""
    ingest_posts([*make_posts("كلام", 3), POISON_POST, *make_posts("كلام", 3)])
    fake_detector.failures["سم"] = ValueError("invalid \0 input\nsecond line")
    run_until_idle(worker)
    return find_stored_post("poison")


def test_exception_fails_only_poison_post(failed_post):
    status = get_status()
    assert (status.done, status.failed, status.idle) == (6, 1, True)


def test_stored_error_is_one_escaped_line(failed_post):
    assert failed_post.error == r"ValueError: invalid \x00 input"


def test_failed_post_can_be_retried(worker, fake_detector, failed_post):
    fake_detector.failures.clear()
    assert retry_failed_posts() == 1
    run_until_idle(worker)
    assert (get_status().done, get_status().failed, find_stored_post("poison").error) == (7, 0, None)


def test_child_crash_fails_only_poison_post(worker, fake_detector):
    ingest_posts([*make_posts("كلام", 3), POISON_POST, *make_posts("كلام", 3)])
    fake_detector.failures["سم"] = SimulatedKill()
    for _ in range(MAX_ATTEMPTS):
        with pytest.raises(SimulatedKill):
            run_until_idle(Worker(loaded=worker.loaded, crash_record=worker.crash_record))
    run_until_idle(worker)
    assert (get_status().done, get_status().failed) == (6, 1)
    assert "died or hung" in find_stored_post("poison").error


def test_failed_baseline_batch_is_retried_in_smaller_batches(database):
    def claim_and_fail():
        with transaction() as db:
            batch = labelling_queue.lock_next_batch(db, [Priority.BASELINE], 0, {Priority.BASELINE: 10**6})
            labelling_queue.fail_claim(db, labelling_queue.claim_posts(db, batch.post_ids).token, "Died.", 0)
        return len(batch.post_ids)

    ingest_posts(make_posts("كلام", 150), baseline=True)
    assert [claim_and_fail() for _ in range(3)] == [150, 100, 1]
    assert select_column(posts.c.state).count("failed") == 1


def crash_workers(worker, crash_count):
    """Crash `crash_count` workers, each with a crash record that is lost with it, and expire their leases."""
    for _ in range(crash_count):
        with pytest.raises(SimulatedKill):
            run_until_idle(Worker(loaded=worker.loaded))
        expire_leases()


def test_repeated_lease_expiry_fails_only_poison_post(worker, fake_detector):
    ingest_posts([*make_posts("كلام", 3), POISON_POST, *make_posts("كلام", 3)])
    fake_detector.failures["سم"] = SimulatedKill()
    crash_workers(worker, MAX_UNCOUNTED_EXPIRIES + MAX_ATTEMPTS)
    run_until_idle(worker)
    assert (get_status().done, get_status().failed, get_stored_term("كلام").uses) == (6, 1, 6)
    assert "lease on this post expired" in find_stored_post("poison").error


def test_first_lease_expiries_count_no_attempt(worker, fake_detector):
    ingest_posts(make_posts("كلام", 3))
    fake_detector.failures[""] = SimulatedKill()
    crash_workers(worker, MAX_UNCOUNTED_EXPIRIES)
    fake_detector.failures.clear()
    run_until_idle(worker)
    assert (len(fake_detector.batches[-1]), select_column(posts.c.lease_expiry_count)) == (3, [0, 0, 0])


def test_worker_crashing_on_every_text_fails_no_post(worker, fake_detector):
    ingest_posts(make_posts("كلام", 3))
    fake_detector.failures[""] = SimulatedKill()
    crash_workers(worker, 4 * MAX_ATTEMPTS)
    fake_detector.failures.clear()
    run_until_idle(worker)
    assert (get_status().done, get_status().failed) == (3, 0)


def test_memory_error_fails_only_poison_post(worker, fake_detector):
    ingest_posts([POISON_POST, *make_posts("كلام", 3)])
    fake_detector.failures["سم"] = MemoryError()
    run_until_idle(worker)
    assert (get_status().done, find_stored_post("poison").state) == (3, "failed")


def test_ranking_crash_does_not_block_labelling(worker, monkeypatch):
    add_labelled_posts(["كلام قديم"], ranked=False)
    ingest_posts([Post("كلام جديد", "later")])
    monkeypatch.setattr("kelma.workers.dispatcher.rank_stale_terms", Mock(side_effect=SimulatedKill))
    for _ in range(2):
        with pytest.raises(SimulatedKill):
            run_until_idle(Worker(loaded=worker.loaded, crash_record=worker.crash_record))
    assert find_stored_post("later").state == "done"


def test_crash_loop_is_reported_until_model_loads(worker, monkeypatch):
    ingest_posts([POISON_POST])
    monkeypatch.setattr("kelma.workers.tasks.sync_model.load_detector", Mock(side_effect=SimulatedKill))
    for _ in range(MAX_CONSECUTIVE_CRASHES):
        assert get_status().problem is None
        with pytest.raises(SimulatedKill):
            Worker(crash_record=worker.crash_record).run_next_step()
    assert not Worker(crash_record=worker.crash_record).run_next_step()
    assert "too little memory" in get_status().problem
    run_until_idle(worker)
    assert (get_status().done, get_status().problem) == (1, None)


@pytest.mark.parametrize(
    "failure",
    [
        *(ModelError("No model."), MemoryError(), RuntimeError("GPU")),
        *(OperationalError("", None, Exception()), InternalError("", None, Exception("Disk quota exceeded"))),
    ],
)
def test_worker_raising_on_every_text_fails_no_post(worker, fake_detector, failure):
    ingest_posts(make_posts("كلام", 3))
    fake_detector.failures[""] = failure
    for _ in range(4 * MAX_ATTEMPTS):
        worker.paused_until = 0
        worker.run_next_step()
    status = get_status()
    assert (status.queued, status.failed) == (3, 0)
    assert bool(status.problem) != isinstance(failure, OperationalError | InternalError)

    fake_detector.failures.clear()
    worker.paused_until = 0
    run_until_idle(worker)
    assert (get_status().done, get_status().problem) == (3, None)


def test_post_received_during_model_load_precedes_ranking(worker, fake_detector, monkeypatch):
    def ingest_during_load(previous):
        ingest_posts([Post("مباشر")])
        return worker.loaded

    ingest_posts([Post("قديم")])
    worker.label_posts(Priority.LIVE)  # This leaves its term stale.
    monkeypatch.setattr("kelma.workers.tasks.sync_model.load_detector", ingest_during_load)
    assert Worker().run_next_step()
    assert fake_detector.batches == [["قديم"], ["مباشر"]]


def test_priority_order_is_page_live_import(worker, fake_detector):
    ingest_posts([Post("مفتوح", "opened")])
    run_until_idle(worker)
    ingest_posts([Post("مستورد")], import_id=create_empty_import())
    ingest_posts([Post("مباشر")])
    request_full_scoring(find_stored_post("opened").id)
    run_until_idle(worker)
    assert fake_detector.batches[1:] == [["مفتوح"], ["مباشر"], ["مستورد"]]


def test_full_scoring_sets_relevance_without_recounting(worker):
    ingest_posts([Post("مفتوح", "opened")])
    run_until_idle(worker)
    request_full_scoring(post_id := find_stored_post("opened").id)
    run_until_idle(worker)
    assert [token.relevance for token in read_post_tokens(post_id)] == [pytest.approx(0.9)]
    assert get_stored_term("مفتوح").uses == 1


def test_failed_rescoring_keeps_labels(worker, fake_detector):
    ingest_posts([POISON_POST])
    run_until_idle(worker)
    fake_detector.failures["سم"] = ValueError()
    request_full_scoring(find_stored_post("poison").id)
    run_until_idle(worker)
    post = find_stored_post("poison")
    assert (post.state, len(read_post_tokens(post.id)), get_status().idle) == ("done", 2, True)


def test_long_post_is_batched_alone(worker, fake_detector):
    ingest_posts([Post("قصير"), Post("طويل " * 2000), Post("اخير")])
    run_until_idle(worker)
    assert [len(batch) for batch in fake_detector.batches] == [1, 1, 1]


def test_import_finishes_after_ranking_despite_live_backlog(worker):
    import_id = create_empty_import()
    ingest_posts(make_posts("كلام", 5), import_id=import_id)
    assert (get_import_progress(import_id).total, get_import_progress(import_id).done) == (5, 0)
    worker.run_next_step()
    assert (get_import_progress(import_id).done, get_import_progress(import_id).finished) == (5, False)
    assert not get_status().idle
    run_until_idle(worker)
    ingest_posts(make_posts("كلام", 1))
    assert get_import_progress(import_id).finished


def test_sense_detection_error_does_not_block_labelling(worker, monkeypatch):
    add_labelled_posts(["كلام قديم"])
    monkeypatch.setattr("kelma.workers.tasks.detect_senses.SenseDetector.refresh_senses", lambda *_: 1 / 0)
    worker.senses_budget.due_at = 0
    assert not worker.run_next_step()
    ingest_posts([{"id": "later", "text": "كلام جديد"}])
    worker.paused_until = 0
    assert worker.run_next_step()
    assert find_stored_post("later").state == "done"
