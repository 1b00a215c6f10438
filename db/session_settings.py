"""Postgres settings for kelma's connections. They are not sent as start-up options, which PgBouncer refuses."""

from contextvars import ContextVar
from typing import Any

from sqlalchemy import Connection, Engine, event
from sqlalchemy.pool import ConnectionPoolEntry

SESSION_SETTINGS = {
    "timezone": "UTC",
    "jit": "off",  # compiling a bulk statement takes longer than running it
    "random_page_cost": 1.1,  # the default is for spinning disks, and prefers table scans
    "max_parallel_workers_per_gather": 0,  # they are slow to start, and would use the model's cores
    "work_mem": "16MB",
    # The locks of a worker whose host is unreachable are released within a minute instead of two hours.
    "tcp_keepalives_idle": 30,
    "tcp_keepalives_interval": 10,
    "tcp_keepalives_count": 3,
}

# Applies to the connections that this thread checks out. None leaves the server's default.
lock_timeout_seconds: ContextVar[float | None] = ContextVar("lock_timeout_seconds", default=None)


def register_session_settings(engine: Engine) -> None:
    """Apply the settings to each session of `engine`, or to each transaction if a pooler is in between."""
    event.listen(engine, "checkout", _configure_session)
    event.listen(engine, "begin", _configure_transaction)


def is_pooled(dbapi_connection: Any) -> bool:
    """Return whether `dbapi_connection` is to a pooler, which reports its own process id instead of the server's."""
    with dbapi_connection, dbapi_connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return cursor.fetchone()[0] != dbapi_connection.get_backend_pid()


def _configure_session(dbapi_connection: Any, entry: ConnectionPoolEntry, proxy: object) -> None:
    """Set a direct connection's settings. This costs no round trip unless they differ from the last checkout's."""
    if "is_pooled" not in entry.info:
        entry.info["is_pooled"] = is_pooled(dbapi_connection)
    if not entry.info["is_pooled"] and entry.info.get("settings") != (statements := _format_settings("SESSION")):
        with dbapi_connection, dbapi_connection.cursor() as cursor:
            cursor.execute(statements)
        entry.info["settings"] = statements


def _configure_transaction(db: Connection) -> None:
    """Set a pooled transaction's settings, as its server connection is shared with other clients."""
    if db.info["is_pooled"]:
        db.exec_driver_sql(_format_settings("LOCAL"))


def _format_settings(scope: str) -> str:
    timeout = lock_timeout_seconds.get()
    assignments = [f"{name} = '{value}'" for name, value in SESSION_SETTINGS.items()]
    assignments.append("lock_timeout = DEFAULT" if timeout is None else f"lock_timeout = '{timeout}s'")
    return "; ".join(f"SET {scope} {assignment}" for assignment in assignments)
