"""A real worker whose child is spawned, as on macOS."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from kelma.db.engine import transaction
from kelma.db.locks import lock_counts
from kelma.db.tables.posts import posts
from kelma.services.posts.ingest import ingest_posts
from kelma.services.system.broker import wake_workers
from tests.support.factories import make_posts
from tests.support.processes import wait_until
from tests.support.queries import select_column

SCRIPT = "import billiard, kelma.cli; billiard.set_start_method('spawn'); kelma.cli.main()"


@pytest.fixture
def spawning_worker(database, tmp_path):
    with (tmp_path / "worker.log").open("w") as log:
        process = subprocess.Popen([sys.executable, "-c", SCRIPT, "worker"], stderr=log, process_group=0)
    yield psutil.Process(process.pid)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def wait_for_posts(condition):
    wait_until(lambda: wake_workers() or condition(), 180)


def test_replacement_spawned_child_counts_crash_and_logs_json(spawning_worker, tmp_path):
    with transaction() as db:
        lock_counts(db)  # The batch cannot finish before the kill.
        ingest_posts(make_posts("كلام", 3))
        wait_for_posts(lambda: any(select_column(posts.c.claim)))
        child = max(spawning_worker.children(), key=lambda process: process.memory_info().rss)
        assert "spawn_main" in " ".join(child.cmdline())
        child.kill()
        wait_for_posts(lambda: any(select_column(posts.c.attempts + posts.c.lease_expiry_count)))
        assert select_column(posts.c.attempts) == [1, 1, 1]
    wait_for_posts(lambda: set(select_column(posts.c.state)) == {"done"})
    messages = [json.loads(line)["message"] for line in (tmp_path / "worker.log").read_text().splitlines()]
    assert "batch" in messages
