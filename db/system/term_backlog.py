"""Whether the workers have work left on one term."""

from sqlalchemy import Connection, exists, select

from kelma.db.tables.senses import comparison_queue
from kelma.db.tables.terms import terms


def has_pending_work(db: Connection, term_id: int) -> bool:
    """Return whether `term_id` waits to be ranked, or to have its senses computed."""
    is_stale = terms.c.stale_since.is_not(None) | terms.c.meanings_stale_since.is_not(None)
    awaits_comparison = exists().where(comparison_queue.c.term_id == terms.c.id)
    return bool(db.scalar(select(is_stale | awaits_comparison).where(terms.c.id == term_id)))
