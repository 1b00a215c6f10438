"""Store and remove the health reports of listeners."""

from kelma.db.engine import transaction
from kelma.db.posts import listeners as listeners_db
from kelma.db.retention.rules import enable_terms_limit
from kelma.sources.health import Health


def record_listener_health(source: str, health: Health) -> None:
    """Store `health` as the latest report of the listener for `source`, and enforce the source's storage limit."""
    with transaction() as db:
        listeners_db.store_health(db, source, health)
        enable_terms_limit(db, source)


def remove_listener_health(source: str) -> None:
    """Delete the report of the listener for `source`, which removes it from the status. Its posts are kept."""
    with transaction() as db:
        listeners_db.delete_health(db, source)
