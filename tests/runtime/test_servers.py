import os
import stat
import subprocess
import sys

import psutil
import psycopg2
import pytest
import redis

from kelma.errors import KelmaError
from kelma.runtime.home import get_lock_path, get_socket_directory
from kelma.runtime.server_daemon import use_server
from kelma.runtime.servers import POSTGRES, REDIS
from tests.support.processes import kill_processes, list_home_processes, wait_until

SERVER_USER_SCRIPT = """
import pathlib, sys
from kelma.runtime.server_daemon import POSTGRES, use_server
with use_server(pathlib.Path(sys.argv[1]), POSTGRES):
    print(flush=True)
    input()
"""


def execute_sql(url, sql):
    connection = psycopg2.connect(url)
    connection.autocommit = True
    with connection.cursor() as cursor:
        cursor.execute(sql)
        value = cursor.fetchone()[0] if cursor.description else None
    connection.close()
    return value


def start_server_user(home):
    user = subprocess.Popen(
        [sys.executable, "-c", SERVER_USER_SCRIPT, home], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    assert user.stdout.readline()
    return user


def get_lock_holder(home, lock_name):
    return psutil.Process(int(get_lock_path(home, lock_name).read_text()))


def test_server_stops_with_last_user_and_keeps_data(home):
    first_user = start_server_user(home)
    with use_server(home, POSTGRES) as url:
        start_time = execute_sql(
            url, "CREATE TABLE saved_rows AS SELECT 'كلمة' AS word; SELECT pg_postmaster_start_time()"
        )
        first_user.communicate(b"\n")
        assert execute_sql(url, "SELECT pg_postmaster_start_time()") == start_time
    assert not POSTGRES.is_ready(home)
    wait_until(lambda: not list_home_processes(home))

    last_user = start_server_user(home)
    assert execute_sql(url, "SELECT word FROM saved_rows") == "كلمة"
    last_user.kill()
    last_user.communicate()
    wait_until(lambda: not list_home_processes(home))


def test_postgres_recovers_after_server_or_daemon_is_killed(home):
    with use_server(home, POSTGRES) as url:
        execute_sql(url, "CREATE TABLE saved_rows AS SELECT 7 AS number")
        server = get_lock_holder(home, "postgres-running")
        server.kill()
        wait_until(lambda: not server.is_running() and POSTGRES.is_ready(home))
        assert execute_sql(url, "SELECT number FROM saved_rows") == 7

        get_lock_holder(home, "postgres-keeper").kill()
        wait_until(lambda: not POSTGRES.is_ready(home))
        with use_server(home, POSTGRES):
            kill_processes(list_home_processes(home))
        wait_until(lambda: not list_home_processes(home))
        with use_server(home, POSTGRES):
            assert execute_sql(url, "SELECT number FROM saved_rows") == 7


def test_servers_are_private_when_home_exceeds_socket_path_limit(home):
    home = home / ("بيت, with a 'long' name " * 4).strip()
    home.parent.chmod(0o755)
    with use_server(home, POSTGRES) as database_url, use_server(home, REDIS) as redis_url:
        assert execute_sql(database_url, "SHOW listen_addresses") == ""
        assert execute_sql(database_url, "CREATE EXTENSION pg_trgm; SELECT similarity('كلمات', 'كلمة')") > 0
        with redis.from_url(redis_url) as broker:
            assert broker.config_get("port") == {"port": "0"}
        for directory in (
            home / "postgres",
            home / "logs",
            get_socket_directory(home, "postgres"),
            get_socket_directory(home, "redis"),
        ):
            assert stat.S_IMODE(directory.stat().st_mode) == 0o700
    assert not get_socket_directory(home, "redis").exists()


def test_startup_failure_names_cause_and_log(home):
    with use_server(home, POSTGRES):
        pass
    (home / "postgres" / "postgresql.auto.conf").write_text("shared_buffers = 'plenty'")
    with (
        pytest.raises(KelmaError, match=r"didn't start.*postgresql.auto.conf.*postgres.log"),
        use_server(home, POSTGRES),
    ):
        pass


def test_pid_file_of_external_server_is_kept(home):
    with use_server(home, POSTGRES):
        pass
    pid_file = home / "postgres" / "postmaster.pid"
    pid_file.write_text(f"{os.getpid()}\n")
    POSTGRES.prepare_start(home)
    assert pid_file.exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root runs Postgres as another user")
def test_home_unreachable_by_postgres_is_rejected(tmp_path):
    with pytest.raises(KelmaError, match="Set KELMA_HOME"), use_server(tmp_path / "home", POSTGRES):
        pass


def test_unwritable_home_is_rejected(home):
    (home / "file").touch()
    with pytest.raises(KelmaError, match="Can't write to"), use_server(home / "file", REDIS):
        pass
