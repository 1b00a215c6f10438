"""Prevent the processes of two versions of kelma from writing to one database.

A connection's application name ends with the schema revision of its code. A migration is refused while a connection
has another revision, and afterwards a trigger on each table rejects the writes of any that reconnects.
"""

import time
from collections.abc import Sequence

from psycopg2 import errorcodes
from sqlalchemy import Connection, Row, exc, text

from kelma.db.engine import format_schema_marker
from kelma.db.errors import SCHEMA_MISMATCH, get_error_code
from kelma.db.system.dump import get_table_names, quote_identifier
from kelma.db.system.worker_connections import WORKER_APPLICATION_NAME
from kelma.db.tables import metadata
from kelma.errors import Conflict

# Code up to this revision has no marker. Its connections are unnamed or named WORKER_APPLICATION_NAME, and send
# start-up options.
LAST_UNMARKED_REVISION = "0002"
ANY_MARKER = "%" + format_schema_marker("%")
DISCONNECT_TIMEOUT_SECONDS = 2  # A process that has just exited stays in pg_stat_activity briefly.
TABLE_LOCK_TIMEOUT_SECONDS = 30
MAX_LISTED_CONNECTIONS = 5

OTHER_CONNECTIONS = """
    SELECT pid, application_name, host(client_addr) AS address FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL AND ({}) ORDER BY pid
"""
OLDER_CONNECTIONS = OTHER_CONNECTIONS.format("""
    application_name LIKE :any_marker AND application_name NOT LIKE :own_marker
    OR :is_unmarked AND application_name IN ('', :worker) AND usename = session_user AND backend_type = 'client backend'
""")
LOCK_HOLDERS = OTHER_CONNECTIONS.format("pid IN (SELECT pid FROM pg_locks WHERE locktype = 'relation' AND granted)")
GUARD_FUNCTION = """
    CREATE FUNCTION reject_older_kelma() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF current_setting('application_name') LIKE '{any_marker}' OR 3 = (
            SELECT count(*) FROM pg_settings
            WHERE source = 'client' AND name IN ('jit', 'random_page_cost', 'max_parallel_workers_per_gather')
        ) THEN
            RAISE 'A newer version of kelma migrated it to schema {revision}. Upgrade kelma here, and restart it'
            USING ERRCODE = '{error_code}';
        END IF;
        RETURN NULL;
    END $$
"""
# For a current process the condition is false, so a write costs one string comparison and no function call.
GUARD_TRIGGER = """
    CREATE TRIGGER reject_older_kelma BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON {table} FOR EACH STATEMENT
    WHEN (current_setting('application_name') NOT LIKE '%{marker}') EXECUTE FUNCTION reject_older_kelma()
"""


def check_no_older_process(db: Connection, stored_revision: str, code_revision: str) -> None:
    """Raise Conflict if a process whose revision is not `code_revision` is connected."""
    parameters = {
        "any_marker": ANY_MARKER,
        "own_marker": "%" + format_schema_marker(code_revision),
        "is_unmarked": stored_revision <= LAST_UNMARKED_REVISION,
        "worker": WORKER_APPLICATION_NAME,
    }
    deadline = time.monotonic() + DISCONNECT_TIMEOUT_SECONDS
    while connections := _find_connections(db, OLDER_CONNECTIONS, parameters):
        if time.monotonic() > deadline:
            raise Conflict(
                f"The database needs a migration from schema {stored_revision} to {code_revision}, but an older kelma "
                f"is still connected: {_format_connections(connections)}. Stop it on every machine, and try again. "
                "If a connection is another program's, close it or give it an application_name."
            )
        time.sleep(0.1)


def lock_existing_tables(db: Connection) -> None:
    """Lock kelma's tables until the transaction ends, or raise Conflict with the connections that prevent it."""
    tables = ", ".join(map(quote_identifier, sorted(get_table_names(db) & metadata.tables.keys())))
    try:
        with db.begin_nested():
            db.exec_driver_sql(f"SET LOCAL lock_timeout = '{TABLE_LOCK_TIMEOUT_SECONDS}s'; LOCK TABLE {tables}")
    except exc.OperationalError as error:
        if get_error_code(error) != errorcodes.LOCK_NOT_AVAILABLE:
            raise
        raise Conflict(
            f"The database needs a migration, but its tables stayed locked for {TABLE_LOCK_TIMEOUT_SECONDS} seconds by "
            f"{_format_connections(_find_connections(db, LOCK_HOLDERS, {}))}. End those transactions, and try again."
        ) from error


def create_write_guard(db: Connection, revision: str) -> None:
    """Make each table reject writes from kelma processes whose revision is not `revision`."""
    statements = [GUARD_FUNCTION.format(any_marker=ANY_MARKER, revision=revision, error_code=SCHEMA_MISMATCH)]
    statements += [
        GUARD_TRIGGER.format(table=quote_identifier(table), marker=format_schema_marker(revision))
        for table in metadata.tables
    ]
    db.execute(text(";".join(statements)))


def drop_write_guard(db: Connection) -> None:
    """Drop the triggers of `create_write_guard`, if there are any."""
    db.exec_driver_sql("DROP FUNCTION IF EXISTS reject_older_kelma CASCADE")


def _find_connections(db: Connection, query: str, parameters: dict[str, object]) -> Sequence[Row]:
    db.exec_driver_sql("SELECT pg_stat_clear_snapshot()")  # Otherwise a transaction keeps its first view.
    return db.execute(text(query), parameters).all()


def _format_connections(connections: Sequence[Row]) -> str:
    descriptions = ", ".join(
        f"{row.application_name or 'unnamed'} (Postgres pid {row.pid}, from {row.address or 'a local socket'})"
        for row in connections[:MAX_LISTED_CONNECTIONS]
    )
    omitted_count = len(connections) - MAX_LISTED_CONNECTIONS
    return f"{descriptions} and {omitted_count} more" if omitted_count > 0 else descriptions
