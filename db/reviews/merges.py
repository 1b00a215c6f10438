"""Transfer votes, entries, examples and senses when a merge or a split moves words between terms."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, exists, func, select, true, update

from kelma.db.locks import CountsConnection
from kelma.db.ranking.scores import mark_stale
from kelma.db.reviews.targets import select_merged_ids
from kelma.db.tables.reviews import entries, examples, votes
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import build_use_join, terms, uses, words


def list_term_words(db: Connection, term_id: int) -> Sequence[Row[Any]]:
    """Return the words of `term_id`, most frequent first."""
    frequency_order = (words.c.uses + words.c.baseline_uses).desc()
    return db.execute(select(words).filter_by(term_id=term_id).order_by(frequency_order, words.c.id)).all()


def transfer_term_reviews(db: CountsConnection, term_id: int, target_id: int, keep_term_votes: bool = False) -> None:
    """Move the senses, examples and votes of `term_id` to `target_id`, and mark it as merged.

    With `keep_term_votes`, the votes on the term as a whole are not moved.
    """
    _transfer_senses(db, term_id, target_id, true())
    is_moved = votes.c.post_id.is_not(None) if keep_term_votes else true()
    db.execute(update(votes).filter_by(term_id=term_id).where(is_moved).values(term_id=target_id))
    db.execute(update(examples).filter_by(term_id=term_id).values(term_id=target_id))
    update_term(db, term_id, merged_into=target_id)


def transfer_word_reviews(db: CountsConnection, term_id: int, target_id: int, word_ids: Sequence[int]) -> None:
    """Move the review data that concerns only `word_ids` from `term_id` to `target_id`.

    That is the votes and examples on their uses, the senses that only they have, and the votes originally cast on
    `target_id` or on a term merged into it.
    """
    is_moved_use = uses.c.word_id.in_(word_ids)
    has_only_moved_uses = select(func.bool_and(is_moved_use)).where(uses.c.sense_id == senses.c.id).scalar_subquery()
    _transfer_senses(db, term_id, target_id, has_only_moved_uses)
    for table in (votes, examples):
        is_on_moved_use = exists().where(is_moved_use, build_use_join(table))
        db.execute(update(table).filter_by(term_id=term_id).where(is_on_moved_use).values(term_id=target_id))
    term_vote_update = update(votes).filter_by(term_id=term_id, sense_id=None, post_id=None)
    db.execute(
        term_vote_update.where(votes.c.original_term_id.in_(select_merged_ids(target_id))).values(term_id=target_id)
    )


def _transfer_senses(db: CountsConnection, term_id: int, target_id: int, condition: ColumnElement[bool]) -> None:
    """Move the senses of `term_id` that match `condition` to `target_id`, with their votes and entries."""
    statement = update(senses).filter_by(term_id=term_id).where(condition)
    sense_ids = db.scalars(statement.values(term_id=target_id).returning(senses.c.id)).all()
    for table in (votes, entries):
        db.execute(update(table).where(table.c.sense_id.in_(sense_ids)).values(term_id=target_id))


def find_merged_term(db: Connection, term_id: int, spellings: Sequence[str]) -> int | None:
    """Return the id of a term that was merged into `term_id` and is spelt as one of `spellings`, if there is one."""
    query = select(terms.c.id).where(terms.c.id.in_(select_merged_ids(term_id)), terms.c.id != term_id)
    return db.scalar(query.where(terms.c.term.in_(spellings)).order_by(terms.c.merged_into != term_id, terms.c.id))


def transfer_key(db: CountsConnection, term_id: int, target_id: int, key: str) -> None:
    """Move `key` from `term_id` to `target_id`, unless that term has a key.

    A new spelling joins the term whose key is its headword, so the key must follow the word without clitics.
    """
    if db.scalar(select(terms.c.key).filter_by(id=target_id)) is None:
        update_term(db, term_id, key=None)
        update_term(db, target_id, key=key)


def mark_terms_stale(db: CountsConnection, term_ids: Sequence[int]) -> None:
    """Schedule `term_ids` for ranking."""
    mark_stale(db, terms.c.id.in_(term_ids))


def update_term(db: CountsConnection, term_id: int, **values: Any) -> None:
    """Set the column `values` of `term_id`."""
    db.execute(update(terms).filter_by(id=term_id).values(values))
