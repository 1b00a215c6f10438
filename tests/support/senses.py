"""Helpers that create senses without a model."""

from sqlalchemy import insert, update

from kelma.db.engine import transaction
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import uses

TARGET_POSITION = 2  # the position of the word in the posts from `make_posts`


def add_sense(term_id, post_ids):
    """Create a new sense of `term_id`, assign it the target word of each of `post_ids`, and return its id."""
    with transaction() as db:
        sense_id = db.scalar(insert(senses).values(term_id=term_id, is_new=True).returning(senses.c.id))
        statement = update(uses).filter_by(position=TARGET_POSITION).where(uses.c.post_id.in_(post_ids))
        db.execute(statement.values(sense_id=sense_id))
    return sense_id
