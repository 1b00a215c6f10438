"""The connection pool, and transactions."""

import functools
import os
from contextlib import AbstractContextManager

import psycopg2
from sqlalchemy import Connection, Engine, ExceptionContext, create_engine, event, exc, make_url

from kelma.db.revisions import list_revisions
from kelma.db.session_settings import register_session_settings
from kelma.errors import KelmaError
from kelma.settings import read_settings

MAX_APPLICATION_NAME_LENGTH = 40  # Postgres keeps 63 bytes, which must include the schema marker.


def format_schema_marker(revision: str) -> str:
    """Return the suffix of the application name of a process whose code has the schema `revision`."""
    return f" (schema {revision})"


def get_engine() -> Engine:
    """Return this process's engine for DATABASE_URL."""
    url = read_settings().database_url
    if not url:
        raise KelmaError("DATABASE_URL is not set. Set it, or start kelma with `kelma up`.")
    return _create_process_engine(url, os.getpid())


@functools.cache
def _create_process_engine(url: str, pid: int) -> Engine:
    """Create the engine for `url`. It is cached by `pid`, as a forked child cannot share its parent's sockets."""
    application_name = make_url(url).query.get("application_name") or os.environ.get("PGAPPNAME") or "kelma"
    # Postgres escapes non-ASCII characters, which could push the marker past its limit.
    application_name = str(application_name).encode("ascii", "replace").decode()[:MAX_APPLICATION_NAME_LENGTH]
    options = {"connect_timeout": 10, "keepalives_idle": 30, "client_encoding": "utf8"}
    options["application_name"] = application_name + format_schema_marker(list_revisions()[-1])
    try:
        engine = create_engine(url, pool_pre_ping=True, hide_parameters=True, connect_args=options)
    except (exc.ArgumentError, ValueError):  # whose message may quote the password
        raise KelmaError("DATABASE_URL has a host or a port that can't be read. A port is a number.") from None
    event.listen(engine, "handle_error", _translate_disconnect_error)
    register_session_settings(engine)
    return engine


def _translate_disconnect_error(context: ExceptionContext) -> Exception | None:
    """Return an OperationalError for a disconnect that psycopg2 raised as a plain DatabaseError.

    Callers would otherwise attribute the error to the post that they were processing.
    """
    if context.is_disconnect and not context.is_pre_ping and type(context.original_exception) is psycopg2.DatabaseError:
        return exc.OperationalError(None, None, context.original_exception)
    return None


def transaction() -> AbstractContextManager[Connection]:
    """Begin a transaction that commits when the block ends, and rolls back if it raises."""
    return get_engine().begin()


def snapshot() -> AbstractContextManager[Connection]:
    """Begin a REPEATABLE READ transaction, in which all queries see the same snapshot."""
    return get_engine().execution_options(isolation_level="REPEATABLE READ").begin()
