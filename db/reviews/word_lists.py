"""Query the existing reviews of the terms in an imported word list."""

from sqlalchemy import Connection, exists, select

from kelma.db.reviews.targets import Target
from kelma.db.tables.reviews import history
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import terms
from kelma.records import Decision


def has_review_history(db: Connection, term_id: int) -> bool:
    """Return whether `term_id` has any review event."""
    return db.execute(select(exists().where(history.c.term_id == term_id))).scalar_one()


def find_decision(db: Connection, target: Target) -> Decision | None:
    """Return the decision in force on `target`, which is a term or a sense, if there is one."""
    table = senses if target.sense_id else terms
    row = db.execute(select(table.c.verdict, table.c.correction).filter_by(id=target.sense_id or target.term_id)).one()
    return Decision(*row) if row.verdict else None
