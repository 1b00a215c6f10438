"""Classify the errors that Postgres raises."""

import psycopg2
from psycopg2 import errorcodes
from sqlalchemy import exc

# Raised when Postgres is down, restarting or out of disk space, so a retry may succeed. An exceeded quota and a
# read-only server both raise InternalError.
DATABASE_OUTAGE_ERRORS = (
    *(exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError),
    *(psycopg2.OperationalError, psycopg2.InterfaceError, psycopg2.InternalError),  # from COPY, which bypasses those
)
# The SQLSTATE of a write that kelma.db.schema_guard rejects. Its class makes it an InternalError, so work is retried.
SCHEMA_MISMATCH = "25K01"


def get_error_code(error: Exception) -> str | None:
    """Return the SQLSTATE of a SQLAlchemy or psycopg2 `error`, or None if it has none."""
    return getattr(getattr(error, "orig", error), "pgcode", None)


def is_disk_full(error: Exception) -> bool:
    """Return whether `error` reports that the Postgres server is out of disk space."""
    return get_error_code(error) == errorcodes.DISK_FULL
