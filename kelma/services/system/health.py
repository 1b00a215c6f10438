"""The database health check."""

from kelma.db.engine import transaction


def check_database_connection() -> None:
    """Open a transaction, which raises one of `DATABASE_OUTAGE_ERRORS` if Postgres is unavailable."""
    with transaction():
        pass
