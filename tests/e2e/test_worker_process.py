"""The worker and the scheduler as real processes, on real Celery."""

import os
import signal
import ssl
import subprocess
import sys

import psutil
import pytest

from kelma.db.engine import transaction
from kelma.db.locks import lock_counts
from kelma.db.tables.posts import posts
from kelma.services.model.analysis import label_texts
from kelma.services.posts.ingest import add_posts, ingest_posts
from kelma.services.system.broker import get_celery_app
from kelma.services.system.status import get_status
from tests.support.factories import make_posts
from tests.support.processes import wait_until
from tests.support.queries import get_stored_term, select_column


@pytest.fixture
def worker_process(database):
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", f"from kelma.workers import processes as p; p.{job}()"], process_group=0
        )
        for job in ("run_worker", "run_scheduler")
    ]
    yield psutil.Process(processes[0].pid)
    for process in processes:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_killed_child_is_replaced_and_sweep_recovers_lost_task(worker_process):
    assert [token.word for token in label_texts(["صباح الخير"])[0]] == ["صباح", "الخير"]
    with transaction() as db:
        lock_counts(db)  # The batch cannot finish before the kill.
        ingest_posts(make_posts("كلام", 5))
        wait_until(lambda: any(select_column(posts.c.claim)))
        max(worker_process.children(), key=lambda child: child.memory_info().rss).kill()
        wait_until(lambda: all(select_column(posts.c.attempts)))  # Only the next child counts them.
    wait_until(lambda: get_status().idle)

    with transaction() as db:
        add_posts(db, make_posts("كلام", 2))
    wait_until(lambda: get_status().idle)
    assert (get_status().done, get_status().failed, get_stored_term("كلام").uses) == (7, 0, 7)


def test_watchdog_kills_hung_process_without_importing_torch(database):
    script = """
import sys, time
import kelma.workers.app
from kelma.workers.crash_recovery import terminate_after
assert "torch" not in sys.modules
with terminate_after(1):
    time.sleep(60)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGALRM


def test_celery_verifies_redis_tls_certificate(monkeypatch):
    monkeypatch.setenv("REDIS_URL", "rediss://127.0.0.1:6380/0")
    assert get_celery_app().connection_for_write().ssl == {"ssl_cert_reqs": ssl.CERT_REQUIRED}
