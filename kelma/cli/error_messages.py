"""One-line messages for the errors that a user can act on."""

import errno

import click

from kelma.errors import KelmaError
from kelma.runtime.terminal import escape_text


def format_user_error(error: Exception) -> str | None:
    """Return a one-line message for `error`, or None for an unexpected error, which keeps its traceback."""
    if isinstance(error, KelmaError):
        return escape_text(error)
    if isinstance(error, OSError) and (error.filename or error.errno == errno.ENOSPC):
        return escape_text(f"{error.strerror}: {error.filename}" if error.filename else error.strerror)
    if isinstance(error, click.ClickException | click.Abort | click.exceptions.Exit):
        return None
    return _format_service_error(error)


def _format_service_error(error: Exception) -> str | None:
    """Return a one-line message if `error` is a known Postgres or Redis failure, and otherwise None."""
    import kombu.exceptions
    import psycopg2.errors
    import redis

    from kelma.db.errors import DATABASE_OUTAGE_ERRORS, is_disk_full

    if isinstance(driver_error := getattr(error, "orig", error), psycopg2.Error):
        reason = escape_text(str(driver_error).strip().partition("\n")[0])
        if is_disk_full(error):
            return f"The database's disk is full: {reason}. Make room, and try again."
        if isinstance(error, DATABASE_OUTAGE_ERRORS):
            return f"Can't use the database: {reason}. Check DATABASE_URL, and that Postgres is running."
        if isinstance(driver_error, psycopg2.errors.InsufficientPrivilege):
            return f"Can't use the database: {reason}. Make the user in DATABASE_URL its owner."
        if reason.startswith("invalid dsn"):
            return f"DATABASE_URL has an option that Postgres' client doesn't take ({reason}). Remove it."
    if isinstance(error, redis.RedisError | kombu.exceptions.OperationalError):
        return f"Can't use Redis: {escape_text(error).rstrip('.')}. Check REDIS_URL, and that Redis is running."
    return None
