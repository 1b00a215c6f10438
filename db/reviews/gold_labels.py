"""Query the uses that reviewers' decisions cover, as gold labels for evaluating the model."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, Row, Select, func, select, union

from kelma.db.tables.posts import posts
from kelma.db.tables.reviews import use_decisions
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import terms, uses, words


def list_gold_uses(db: Connection, uses_per_target: int) -> Sequence[Row]:
    """Return each decided use, and the latest `uses_per_target` uses of each decided term and decided or new sense.

    Each row is the post's id, its text and the word's position.
    """

    def select_latest(owner_column: ColumnElement[int], query: Select) -> Select:
        row_number = (
            func.row_number().over(partition_by=owner_column, order_by=uses.c.post_id.desc()).label("row_number")
        )
        numbered = query.add_columns(row_number).where(~uses.c.baseline).subquery()
        return select(numbered.c.post_id, numbered.c.position).where(numbered.c.row_number <= uses_per_target)

    use_keys = select(uses.c.post_id, uses.c.position)
    term_uses = use_keys.join(words, words.c.id == uses.c.word_id).join(terms).where(terms.c.verdict.is_not(None))
    sense_uses = use_keys.join(senses).where(senses.c.verdict.is_not(None) | senses.c.is_new)
    gold_uses = union(
        select(use_decisions.c.post_id, use_decisions.c.position),
        select_latest(terms.c.id, term_uses),
        select_latest(senses.c.id, sense_uses),
    ).subquery()
    query = select(posts.c.id, posts.c.text, gold_uses.c.position).join(gold_uses, gold_uses.c.post_id == posts.c.id)
    return db.execute(query.order_by(posts.c.id, gold_uses.c.position)).all()
