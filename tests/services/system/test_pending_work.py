"""The status lists each kind of pending work, with its progress."""

import pytest

from kelma.db.engine import transaction
from kelma.db.posts.labelling_queue import prioritize_post
from kelma.db.system.model_state import start_version
from kelma.services.posts.ingest import add_posts, ingest_posts
from kelma.services.system.status import PendingWork, get_status
from tests.support.factories import add_labelled_posts, make_posts
from tests.support.fake_detector import run_until_idle

pytestmark = pytest.mark.usefixtures("database")


def get_pending_work():
    return {work.kind: work for work in get_status().pending}


def test_queued_posts_are_counted_against_the_whole_stream():
    add_labelled_posts(make_posts("كلام", 3))
    ingest_posts(make_posts("كلام", 2))
    assert get_pending_work()["labelling"] == PendingWork("labelling", 2, 5, "posts")


def test_meanings_are_pending_when_no_post_is_queued():
    add_labelled_posts(make_posts("كلام", 3))
    assert get_status().queued == 0
    assert get_pending_work()["meanings"].remaining > 0


def test_stale_terms_are_pending_until_they_are_ranked():
    add_labelled_posts(["صباح الخير"], ranked=False)
    assert get_pending_work()["ranking"].remaining == 2


def test_new_baseline_makes_count_calibration_and_posts_pending():
    with transaction() as db:
        add_posts(db, make_posts("كلام", 4), baseline=True)
    assert get_status().pending == [
        PendingWork("baseline"),
        PendingWork("calibration"),
        PendingWork("baseline_posts", 4, 4, "posts"),
    ]


def test_new_model_version_makes_regrouping_and_rescoring_pending():
    add_labelled_posts(["صباح الخير"])
    with transaction() as db:
        start_version(db)
    pending = get_pending_work()
    assert pending["regrouping"] == PendingWork("regrouping", 2, 2, "terms")
    assert pending["rescoring"] == PendingWork("rescoring", 1, 1, "posts")


def test_done_post_queued_for_full_scoring_is_pending():
    (post_id,) = add_labelled_posts(["صباح الخير"])
    with transaction() as db:
        prioritize_post(db, post_id)
    assert get_pending_work()["labelling"] == PendingWork("labelling")


def test_nothing_is_pending_once_the_worker_is_idle(worker):
    ingest_posts(make_posts("كلام", 2))
    run_until_idle(worker)
    assert (get_status().pending, get_status().idle) == ([], True)
