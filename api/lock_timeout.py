"""Limit how long a request waits for a database lock. A timeout becomes a 503."""

from flask import Flask

from kelma.db.session_settings import lock_timeout_seconds

# Several workers may be queued first, and each holds the counts lock for a few seconds.
LOCK_TIMEOUT_SECONDS = 15


def init_app(app: Flask) -> None:
    """Register the hooks on `app` that set and clear the lock timeout."""
    app.before_request(_set_lock_timeout)
    app.teardown_request(_clear_lock_timeout)


def _set_lock_timeout() -> None:
    """Apply `LOCK_TIMEOUT_SECONDS` to the transactions of the current request."""
    lock_timeout_seconds.set(LOCK_TIMEOUT_SECONDS)


def _clear_lock_timeout(error: BaseException | None) -> None:
    """Remove the lock timeout when the request ends."""
    lock_timeout_seconds.set(None)
