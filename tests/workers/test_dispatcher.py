"""Each kind of work is a Celery task on its own queue, and a worker can serve a subset of the queues."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from click.testing import CliRunner

from kelma.cli.commands.processes import start_worker
from kelma.db.engine import transaction
from kelma.db.locks import lock_counts
from kelma.db.system.model_state import store_model_error
from kelma.records import Post
from kelma.services.model.analysis import has_requests, label_texts
from kelma.services.posts.ingest import ingest_posts
from kelma.services.system.broker import get_celery_app, get_redis, wake_workers
from kelma.services.system.status import get_status
from kelma.workers.crash_recovery import MAX_CONSECUTIVE_CRASHES
from kelma.workers.dispatcher import DispatchResult, Worker
from tests.support.factories import add_labelled_posts
from tests.support.fake_detector import SimulatedKill, run_until_idle
from tests.support.labelling_queue import claim_live_posts, create_empty_import
from tests.support.processes import wait_until
from tests.support.queries import find_stored_post


def run_task_chain(worker, queue="labelling"):
    """Follow the tasks as Celery would, and return the queues of those that did work."""
    worked_queues = []
    for _ in range(100):
        result = worker.dispatch_step([queue])
        worked_queues += [queue] * result.has_worked
        if not (queue := result.next_queue):
            return worked_queues
    raise AssertionError(f"The tasks did not end: {worked_queues}")


def test_task_chain_runs_every_due_queue(worker):
    ingest_posts([Post("صباح الخير")])
    assert list(dict.fromkeys(run_task_chain(worker))) == ["labelling", "alerts", "ranking", "senses"]
    assert get_status().idle


def test_task_forwards_to_more_urgent_queue(worker):
    ingest_posts([Post("كلام", "imported")], import_id=create_empty_import())
    assert worker.dispatch_step(["senses"]) == DispatchResult(has_worked=False, next_queue="labelling")
    assert find_stored_post("imported").state == "queued"


def test_live_post_is_labelled_without_forwarding(worker):
    ingest_posts([Post("كلام", "live")])
    assert worker.dispatch_step(["senses"]) == DispatchResult(has_worked=True, next_queue="labelling")
    assert find_stored_post("live").state == "done"


def test_claimed_posts_do_not_block_other_queues(worker, monkeypatch):
    monkeypatch.setattr("kelma.workers.dispatcher.EMPTY_STEP_SKIP_SECONDS", 60)
    add_labelled_posts(["صباح الخير"])
    ingest_posts([Post("كلام")])
    claim_live_posts()
    assert set(run_task_chain(worker)) == {"senses"}


def test_labelling_worker_does_not_rank(worker):
    ingest_posts([Post("كلام", "live")])
    run_until_idle(Worker(["labelling"], loaded=worker.loaded))
    assert find_stored_post("live").state == "done"
    assert "ranking" in [work.kind for work in get_status().pending]


@pytest.mark.parametrize("queue", ["webhooks", "tagging", "ranking"])
def test_model_is_loaded_only_for_model_queues(database, queue):
    ingest_posts([Post("كلام", "live")])
    run_until_idle(worker := Worker([queue]))
    assert (worker.loaded, find_stored_post("live").state, get_status().problem) == (None, "queued", None)


def test_webhook_worker_does_not_clear_labelling_problem(database):
    with transaction() as db:
        store_model_error(db, "The model does not load.")
    run_until_idle(Worker(["webhooks"]))
    assert get_status().problem == "The model does not load."


def test_forwarding_between_crashes_does_not_hide_a_crash_loop(worker, monkeypatch):
    add_labelled_posts(["كلام"], ranked=False)
    monkeypatch.setattr("kelma.workers.dispatcher.rank_stale_terms", Mock(side_effect=SimulatedKill))
    for _ in range(MAX_CONSECUTIVE_CRASHES):
        with pytest.raises(SimulatedKill):
            run_task_chain(Worker(loaded=worker.loaded, crash_record=worker.crash_record))
    run_task_chain(worker)
    assert "keeps dying" in get_status().problem


def analyze_in_yield_callback(worker, text):
    """Request the analysis of `text`, serve it with `run_urgent_work`, and return its tokens."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(label_texts, [text])
        wait_until(has_requests)
        worker.run_urgent_work()
    return future.result()[0]


def test_analysis_is_served_between_slices(worker):
    assert analyze_in_yield_callback(worker, "سؤال")[0].word == "سؤال"


def test_analysis_leaves_no_text_in_redis(worker):
    analyze_in_yield_callback(worker, "سؤال")
    assert [key for key in get_redis().scan_iter() if not key.startswith(b"_kombu.binding")] == [b"analysis"]
    assert "0633" not in str(get_redis().lrange("analysis", 0, -1))


def test_sweep_does_not_grow_unconsumed_queue(database):
    from kelma.workers.beat import BoundedScheduler, app

    for _ in range(3):
        BoundedScheduler(app, lazy=True).apply_entry(SimpleNamespace(options={"queue": "tagging"}))
    assert get_redis().llen("tagging") == 1


def test_unknown_queue_error_lists_valid_names():
    result = CliRunner().invoke(start_worker, ["--queues", "labelling,sense"])
    assert result.exit_code == 2
    assert "'sense' is not a queue" in result.output and "senses" in result.output


def test_celery_inspect_shows_active_task(database):
    def get_active_tasks():
        wake_workers("ranking")
        replies = get_celery_app().control.inspect().active() or {}
        return [task["name"] for tasks in replies.values() for task in tasks]

    add_labelled_posts(["كلام"], ranked=False)
    with transaction() as db:
        lock_counts(db)  # The ranking cannot finish.
        process = subprocess.Popen([sys.executable, "-m", "kelma.cli", "worker", "--queues=ranking"], process_group=0)
        try:
            wait_until(lambda: get_active_tasks() == ["kelma.rank_terms"])
            (queues,) = get_celery_app().control.inspect(timeout=60, limit=1).active_queues().values()
            assert [queue["name"] for queue in queues] == ["ranking"]
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
