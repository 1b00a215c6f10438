"""A long post does not delay short live posts, and a stalled stream is not ready."""

import contextlib
from datetime import timedelta

import pytest
from sqlalchemy import func, select

from kelma.db.engine import transaction
from kelma.db.posts.labelling_queue import Priority
from kelma.db.system.worker_connections import WORKER_APPLICATION_NAME
from kelma.db.tables.posts import posts
from kelma.detector import Detector
from kelma.errors import Unavailable
from kelma.model.inference import WORDS_PER_SLICE
from kelma.records import Post
from kelma.services.posts.editing import edit_post
from kelma.services.posts.ingest import ingest_posts
from kelma.services.system.monitoring import require_readiness
from tests.support.factories import add_labelled_posts
from tests.support.fake_detector import SimulatedKill, run_until_idle
from tests.support.queries import find_stored_post

LONG_TEXT = "طويل " * 2000


def get_states(*external_ids):
    return [find_stored_post(external_id).state for external_id in external_ids]


def test_short_post_preempts_long_posts(worker):
    ingest_posts([Post(LONG_TEXT, "first"), Post(LONG_TEXT, "second"), Post("قصير", "short")])
    worker.run_next_step()
    assert get_states("first", "second", "short") == ["done", "queued", "done"]
    assert find_stored_post("short").labelled_at < find_stored_post("first").labelled_at


def test_long_post_is_batched_alone_at_any_batch_size(worker, fake_detector):
    worker.labeller.batch_sizes[Priority.LIVE].current_bytes = 1_000_000
    ingest_posts([Post("قبل"), Post(LONG_TEXT), Post("بعد")])
    run_until_idle(worker)
    assert fake_detector.batches == [["قبل"], [LONG_TEXT], ["بعد"]]


def test_long_post_is_not_starved_by_short_posts(worker, fake_detector, monkeypatch):
    examine = fake_detector.examine

    def examine_and_ingest(texts, *arguments, **options):
        ingest_posts([Post(f"قصير {len(fake_detector.batches)}")])
        return examine(texts, *arguments, **options)

    monkeypatch.setattr(fake_detector, "examine", examine_and_ingest)
    ingest_posts([Post(LONG_TEXT, "long")])
    worker.run_next_step()
    assert (find_stored_post("long").state, len(fake_detector.batches)) == ("done", 2)


def test_crash_counts_only_against_innermost_claim(worker, fake_detector):
    ingest_posts([Post(LONG_TEXT, "long"), Post("سم", "poison")])
    fake_detector.failures["سم"] = SimulatedKill()
    with pytest.raises(SimulatedKill):
        worker.run_next_step()
    worker.paused_until = float("inf")
    run_until_idle(worker)
    stored_posts = map(find_stored_post, ("long", "poison"))
    assert [(post.attempts, post.claim) for post in stored_posts] == [(0, None), (1, None)]


@contextlib.contextmanager
def connect_as_worker():
    with transaction() as db:
        db.execute(select(func.set_config("application_name", WORKER_APPLICATION_NAME, True)))
        yield


def backdate_posts(*column_names):
    with transaction() as db:
        db.execute(posts.update().values({name: posts.c[name] - timedelta(minutes=5) for name in column_names}))


def test_stalled_stream_is_not_ready(database):
    ingest_posts([Post("كلام")])
    backdate_posts("received_at")
    with connect_as_worker(), pytest.raises(Unavailable, match="none was labelled"):
        require_readiness()


def test_lagging_stream_with_progress_is_ready(database):
    add_labelled_posts(["قديم"])
    ingest_posts([Post("كلام")])
    backdate_posts("received_at")
    with connect_as_worker():
        assert require_readiness() is None


def test_edited_old_post_is_not_a_stall(database):
    add_labelled_posts([Post("قديم", "edited")])
    backdate_posts("received_at", "labelled_at")
    edit_post("api", "edited", {"text": "جديد"})
    with connect_as_worker():
        assert require_readiness() is None


@pytest.fixture(scope="module")
def detector(tiny_model):
    return Detector(tiny_model)


def test_detector_yields_between_slices(detector, monkeypatch):
    word_counts, score = [0], detector.scorer.score_words

    def count_and_score(requests, *arguments):
        word_counts[-1] += sum(len(positions) for _, positions in requests)
        return score(requests, *arguments)

    assert detector.calibration
    monkeypatch.setattr(detector.scorer, "score_words", count_and_score)
    detector.examine(["في البيت " * 100], "full", yield_callback=lambda: word_counts.append(0))
    assert (sum(word_counts), max(word_counts)) == (200, WORDS_PER_SLICE)


def test_detector_is_reentrant_in_yield_callback(detector):
    texts = ["الواد ده زغبوطش قوي " * 40, "صباح الخير"]
    expected = detector.examine(texts, "full")
    assert detector.examine(texts, "full", yield_callback=lambda: detector.examine(["الجو حلو"])) == expected
