"""Write verdicts and senses directly to their tables, without votes or a model."""

from sqlalchemy import func

from kelma.db.engine import transaction
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import uses
from tests.support.factories import get_term_id


def set_verdict(table, row_id, verdict, correction=None):
    """Write `verdict` and `correction` to the row `row_id` of `table`, which is `terms` or `senses`."""
    values = {"verdict": verdict, "correction": correction, "decided_at": verdict and func.now()}
    with transaction() as db:
        db.execute(table.update().filter_by(id=row_id).values(values))


def insert_sense(word, post_id, is_new, **values):
    """Insert a sense of `word`, assign all uses in `post_id` to it, and return its id."""
    statement = senses.insert().values(term_id=get_term_id(word), is_new=is_new, **values)
    with transaction() as db:
        sense_id = db.scalar(statement.returning(senses.c.id))
        db.execute(uses.update().filter_by(post_id=post_id).values(sense_id=sense_id))
    return sense_id
