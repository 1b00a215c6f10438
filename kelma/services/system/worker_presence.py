"""Detect workers on any machine through their database connections."""

from kelma.db.engine import transaction
from kelma.db.system.worker_connections import is_worker_connected


def has_connected_worker() -> bool:
    """Return whether a worker that labels posts is connected to the database."""
    with transaction() as db:
        return is_worker_connected(db)
