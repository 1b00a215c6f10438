"""The full system under process kills, a full disk and a database outage."""

import os
import random
import resource
import tempfile
from pathlib import Path

from kelma.db.engine import get_engine, transaction
from kelma.db.system.dump import drop_tables
from kelma.runtime.supervisor import is_web_healthy
from kelma.services.accounts.management import create_token
from tests.support.chaos import ChaosRunner
from tests.support.live_system import LiveSystem
from tests.support.logs import assert_clean_logs
from tests.support.processes import kill_processes, list_home_processes, wait_until

# A new database's write-ahead log is a few megabytes below this, and Postgres panics when the log cannot grow.
MAX_FILE_BYTES = 12 * 2**20


def test_kills_neither_lose_nor_duplicate_posts(local_system, home):
    chaos = ChaosRunner(local_system.start("kelma", "up"), home, random.Random(0))
    for target in ("API", "Redis", "Postgres", "worker's child", "kelma up"):
        chaos.run_round(target, post_count=80)
    chaos.assert_consistent()
    assert chaos.status_counts[0], "no request failed to connect"
    assert_clean_logs(home, local_system.token)


def test_full_disk_loses_no_acknowledged_post(local_system, home):
    """RLIMIT_FSIZE simulates the full disk, because setting it needs no privileges."""
    local_system.token = local_system.run_command("token", "create", "tests", "--role", "admin").stdout.strip()
    local_system.spawn_process(
        "kelma", "web", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES,) * 2)
    )
    local_system.wait_while_running(lambda: is_web_healthy(local_system.address))
    rng, acknowledged = random.Random(0), []
    for _ in range(100):
        batch = {"posts": [{"text": f"سري secret {rng.randbytes(10_000).hex()}"} for _ in range(20)]}
        if (response := local_system.send_request("POST", "/api/v1/posts", json=batch)).status_code != 202:
            break
        acknowledged.append(batch)
    assert acknowledged
    assert (response.status_code, response.headers["Retry-After"]) == (503, "5")
    assert local_system.send_request("GET", "/livez").ok
    kill_processes(list_home_processes(home))
    local_system.process.wait()
    wait_until(lambda: not list_home_processes(home))

    local_system.start("kelma", "web")
    assert {local_system.call_api("POST", "/posts", batch)["duplicates"] for batch in acknowledged} == {20}
    assert "File too large" in (home / "logs" / "postgres.log").read_text()
    assert_clean_logs(home, local_system.token, "secret", extra_log=local_system.log_file)


def test_web_returns_503_until_postgres_is_up_then_migrates(database, temp_root, tmp_path):
    with transaction() as db:
        drop_tables(db)
    socket_directory, web = get_engine().url.query["host"], LiveSystem(tmp_path / "web.log")
    link = Path(tempfile.mkdtemp(dir=temp_root)) / "link"  # Postgres is unreachable until this symlink exists.
    web.environment |= {"DATABASE_URL": os.environ["DATABASE_URL"].replace(socket_directory, str(link))}
    web.spawn_process("kelma", "web", "--processes", "1")
    try:
        web.wait_while_running(lambda: "503" in web.log_file.read_text())
        response = web.send_request("POST", "/api/v1/posts", json={"posts": [{"text": "كلام"}]})
        assert (response.status_code, response.headers["Retry-After"]) == (503, "5")
        assert [web.send_request("GET", path).status_code for path in ("/livez", "/healthz", "/")] == [200, 503, 503]
        link.symlink_to(socket_directory)
        assert web.send_request("GET", "/healthz").ok
        web.token = create_token("tests", "admin")
        assert web.call_api("POST", "/posts", {"posts": [{"text": "كلام"}]})["accepted"] == 1
    finally:
        web.stop()
