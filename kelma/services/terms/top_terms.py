"""The highest-ranked terms of each review queue."""

from kelma.db.engine import transaction
from kelma.db.terms.pagination import list_terms
from kelma.db.terms.queries import Term, TermFilter
from kelma.records import QUEUES, Queue


def list_top_undecided_terms(limit: int) -> dict[Queue, list[Term]]:
    """Return up to `limit` undecided terms for each queue, by descending score."""
    with transaction() as db:
        return {queue: list_terms(db, TermFilter(queue=queue, undecided=True), limit=limit) for queue in QUEUES}
