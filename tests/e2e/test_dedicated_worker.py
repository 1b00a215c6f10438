"""A worker that does not label prevents a restore, but does not count as a labelling worker."""

import os
import signal
import subprocess
import sys

import pytest

from kelma.errors import Conflict
from kelma.services.system.status import get_status
from kelma.services.system.worker_presence import has_connected_worker
from tests.support.backups import create_backup, restore_from_bytes
from tests.support.factories import add_labelled_posts
from tests.support.processes import wait_until


def test_ranking_worker_prevents_restore(database):
    add_labelled_posts(["كلام"], ranked=False)
    backup = create_backup()
    process = subprocess.Popen([sys.executable, "-m", "kelma.cli", "worker", "--queues=ranking"], process_group=0)
    try:
        wait_until(lambda: all(work.kind != "ranking" for work in get_status().pending))
        assert not has_connected_worker()
        with pytest.raises(Conflict, match="A worker is running"):
            restore_from_bytes(backup)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
