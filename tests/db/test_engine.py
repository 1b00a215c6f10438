"""Session settings, connection poolers and the lock timeout of web requests."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from kelma.db.engine import get_engine, snapshot, transaction
from kelma.db.locks import lock_counts
from kelma.db.system.worker_connections import WORKER_APPLICATION_NAME, is_worker_connected

# The start-up parameters that PgBouncer accepts by default.
POOLER_PARAMETERS = {"application_name", "client_encoding", "DateStyle", "TimeZone", "standard_conforming_strings"}


def get_session_settings(db):
    return [db.exec_driver_sql(f"SHOW {name}").scalar() for name in ("jit", "work_mem", "timezone")]


@pytest.fixture
def short_lock_timeout(monkeypatch):
    monkeypatch.setattr("kelma.api.lock_timeout.LOCK_TIMEOUT_SECONDS", 0.1)


def test_startup_parameters_are_pooler_compatible(database):
    with transaction() as db:
        parameter_names = db.exec_driver_sql("SELECT name FROM pg_settings WHERE source = 'client'").scalars()
        assert set(parameter_names) <= POOLER_PARAMETERS


def test_session_settings_survive_rollback(database):
    with get_engine().connect() as db:
        db.exec_driver_sql("SELECT 1")
        db.rollback()
        assert get_session_settings(db) == ["off", "16MB", "UTC"]


@pytest.fixture
def simulated_pooler(database, monkeypatch):
    """Treat connections as pooled. Each connection caches that property, so none is shared with another test."""
    monkeypatch.setattr("kelma.db.session_settings.is_pooled", lambda connection: True)
    get_engine().dispose()
    yield
    get_engine().dispose()


@pytest.mark.parametrize("begin_transaction", [transaction, snapshot])
def test_pooled_transaction_has_session_settings(simulated_pooler, begin_transaction):
    with get_engine().connect() as db:  # A pooler may give the next transaction another server connection.
        db.exec_driver_sql("RESET ALL")
        db.commit()
    with begin_transaction() as db:
        assert get_session_settings(db) == ["off", "16MB", "UTC"]


def test_worker_is_detected_by_application_name(database, monkeypatch):
    monkeypatch.setenv("PGAPPNAME", WORKER_APPLICATION_NAME)
    monkeypatch.setenv("DATABASE_URL", os.environ["DATABASE_URL"] + "&connect_timeout=9")
    with transaction() as db:
        assert is_worker_connected(db)
    get_engine().dispose()


@pytest.mark.parametrize("acquire_lock", [lock_counts, lambda db: db.exec_driver_sql("LOCK TABLE posts")])
def test_request_lock_timeout_returns_503(call_api, short_lock_timeout, acquire_lock):
    call_api("GET", "/status")
    with ThreadPoolExecutor() as executor, transaction() as db:
        acquire_lock(db)
        response = executor.submit(call_api, "PUT", "/posts/api/1", {"text": "كلام"}).result(timeout=20)
    assert (response.status_code, response.headers["Retry-After"]) == (503, "5")
    assert "busy" in response.json["message"]


def test_lock_timeout_does_not_apply_outside_requests(call_api, short_lock_timeout):
    def wait_for_counts_lock():
        call_api("GET", "/status")
        with transaction() as db:
            lock_counts(db)

    with ThreadPoolExecutor() as executor, transaction() as db:
        lock_counts(db)
        future = executor.submit(wait_for_counts_lock)
        time.sleep(1)
    assert future.exception() is None
