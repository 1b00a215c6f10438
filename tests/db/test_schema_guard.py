"""Processes of two versions never write to one database."""

import contextlib
import os

import psycopg2
import pytest
from click.testing import CliRunner

from kelma.cli import main
from kelma.db.engine import transaction
from kelma.db.migrate import get_stored_revision, list_revisions, migrate_database
from kelma.db.schema_guard import create_write_guard, drop_write_guard
from kelma.errors import KelmaError
from tests.support.release_backups import load_unmigrated_database

pytestmark = pytest.mark.slow

# How the processes of revision 0002 connect.
OLD_WEB = {"options": "-c timezone=UTC -c jit=off -c random_page_cost=1.1 -c max_parallel_workers_per_gather=0"}
OLD_WORKER = OLD_WEB | {"application_name": "kelma worker"}
OLD_PROCESSES = [OLD_WEB, OLD_WORKER, {"application_name": "kelma (schema 0002)"}]
PSQL = {"application_name": "psql"}
WRITE_STATEMENTS = [
    "INSERT INTO tombstones VALUES ('api', '1')",
    "UPDATE votes SET verdict = 'noise'",
    "DELETE FROM posts",
]


@pytest.fixture
def old_database(database):
    load_unmigrated_database("0002")


@contextlib.contextmanager
def open_cursor(parameters):
    with contextlib.closing(psycopg2.connect(os.environ["DATABASE_URL"], **parameters)) as connection:
        yield connection.cursor()


def get_revision():
    with transaction() as db:
        return get_stored_revision(db)


@pytest.mark.parametrize("parameters", OLD_PROCESSES)
def test_migration_is_rejected_while_older_process_is_connected(old_database, parameters, monkeypatch):
    monkeypatch.setattr("kelma.db.schema_guard.DISCONNECT_TIMEOUT_SECONDS", 0)
    with open_cursor(parameters) as cursor:
        result = CliRunner().invoke(main, ["token", "list"])
        assert (result.exit_code, get_revision()) == (1, "0002")
        assert f"pid {cursor.connection.get_backend_pid()}" in result.stderr
        assert "older kelma" in result.stderr


def test_migration_runs_after_older_process_disconnects(old_database):
    with open_cursor(OLD_WEB):
        pass
    migrate_database()
    assert get_revision() == list_revisions()[-1]


def test_idle_client_does_not_block_migration(old_database):
    with open_cursor(PSQL):
        migrate_database()
    assert get_revision() == list_revisions()[-1]


def test_table_lock_holder_is_reported_after_timeout(old_database, monkeypatch):
    monkeypatch.setattr("kelma.db.schema_guard.TABLE_LOCK_TIMEOUT_SECONDS", 0.1)
    with open_cursor(PSQL) as cursor:
        cursor.execute("TABLE posts")
        with pytest.raises(KelmaError, match=f"psql.*pid {cursor.connection.get_backend_pid()}"):
            migrate_database()


@pytest.mark.parametrize("parameters", OLD_PROCESSES)
def test_older_process_cannot_write_after_migration(old_database, parameters):
    migrate_database()
    for statement in WRITE_STATEMENTS:
        # Older versions treat an InternalError as an outage, so a client gets a 503 and resends its posts.
        with open_cursor(parameters) as cursor, pytest.raises(psycopg2.InternalError, match="Upgrade"):
            cursor.execute(statement)


@pytest.mark.parametrize("parameters", [PSQL, {}])
def test_other_programs_can_write(database, parameters):
    with open_cursor(parameters) as cursor:
        cursor.execute(WRITE_STATEMENTS[0])
        assert cursor.rowcount == 1


def test_api_returns_503_after_newer_migration(call_api):
    call_api("GET", "/status")
    with transaction() as db:
        drop_write_guard(db)
        create_write_guard(db, "9999")
    response = call_api("POST", "/posts", {"posts": [{"text": "صباح الفل"}]})
    assert (response.status_code, "newer version" in response.json["message"]) == (503, True)
