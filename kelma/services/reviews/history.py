"""Read a term's review history."""

from kelma.db.engine import transaction
from kelma.db.reviews.history import Event, list_term_events
from kelma.services.reviews.targets import resolve_term


def list_term_history(term_id: int) -> list[Event]:
    """Return the review events of `term_id`, newest first."""
    with transaction() as db:
        return list_term_events(db, resolve_term(db, term_id).id)
