"""Store a term's senses and their lexical substitutes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlalchemy import ColumnElement, Connection, Row, exists, func, select

from kelma.db.bulk import build_any_condition, build_recordset
from kelma.db.locks import CountsConnection
from kelma.db.ranking.scores import mark_relabelled
from kelma.db.tables.reviews import entries, use_decisions, votes
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import build_use_join, rankings, terms, uses

if TYPE_CHECKING:
    from kelma.terms.senses.clustering import Sense  # which imports scipy


parent_sense = senses.alias("parent_sense")
use_decision = use_decisions.alias("use_decision")
# A condition on `uses`: the use's own verdict differs from that of its new sense, so it is not a use of that sense.
IS_OVERRULED = (
    exists()
    .select_from(use_decision.join(parent_sense, parent_sense.c.is_new))
    .where(use_decision.c.post_id == uses.c.post_id, use_decision.c.position == uses.c.position)
    .where(parent_sense.c.id == uses.c.sense_id)
    .where(use_decision.c.verdict != func.coalesce(parent_sense.c.verdict, "new_meaning"))
    .correlate_except(parent_sense, use_decision)
)


def is_sense_reviewed() -> ColumnElement[bool]:
    """Return the condition that a sense has a verdict, a vote or an entry, or was new when its term was decided."""
    is_term_decided = exists().where(
        terms.c.id == senses.c.term_id, senses.c.is_new, senses.c.created_at <= terms.c.decided_at
    )
    has_vote, has_entry = (exists().where(table.c.sense_id == senses.c.id) for table in (votes, entries))
    return senses.c.verdict.is_not(None) | is_term_decided | has_vote | has_entry


def list_stored_senses(db: Connection, term_ids: Sequence[int]) -> Sequence[Row]:
    """Return the senses of `term_ids`. The column `is_reviewed` is true for a reviewed sense."""
    query = select(senses.c.id, senses.c.term_id, senses.c.is_new, is_sense_reviewed().label("is_reviewed"))
    return db.execute(query.where(build_any_condition(senses.c.term_id, term_ids))).all()


def store_senses(db: CountsConnection, term_id: int, new_senses: Sequence["Sense"]) -> list[int]:
    """Store `new_senses` for `term_id` and return their ids. Delete its other senses unless they are reviewed."""
    all_window_flags = [use.in_window for sense in new_senses for use in sense.uses]
    sense_ids = []
    for sense in new_senses:
        window_flags = [use.in_window for use in sense.uses]
        fractions = {
            f"{period}_share": window_flags.count(in_window) / max(all_window_flags.count(in_window), 1)
            for period, in_window in (("window", True), ("reference", False))
        }
        update_statement = senses.update().filter_by(id=sense.id, term_id=term_id).values(fractions)
        insert_statement = senses.insert().values(term_id=term_id, is_new=sense.is_new, **fractions)
        sense_ids.append(
            db.scalar(update_statement.returning(senses.c.id))
            or db.execute(insert_statement.returning(senses.c.id)).scalar_one()
        )
        if moved_uses := [
            {"post_id": use.post_id, "position": use.position} for use in sense.uses if use.sense_id != sense_ids[-1]
        ]:
            db.execute(
                uses.update().where(build_use_join(build_recordset(uses, moved_uses))).values(sense_id=sense_ids[-1])
            )
    deleted = db.execute(
        senses.delete()
        .filter_by(term_id=term_id)
        .where(~build_any_condition(senses.c.id, sense_ids), ~is_sense_reviewed())
    )
    if new_senses or deleted.rowcount:
        mark_relabelled(db, terms.c.id == term_id)
    return sense_ids


def list_ranked_terms(db: Connection, term_ids: Sequence[int]) -> Sequence[int]:
    """Return those `term_ids` that have a ranking as a new meaning."""
    query = select(rankings.c.term_id).filter_by(queue="new_meaning")
    return db.scalars(query.where(build_any_condition(rankings.c.term_id, term_ids))).all()


def list_senses_without_substitutes(db: Connection, term_ids: Sequence[int]) -> Sequence[int]:
    """Return the ids of the senses of `term_ids` that have no substitutes."""
    query = select(senses.c.id).where(build_any_condition(senses.c.term_id, term_ids))
    return db.scalars(query.where(func.cardinality(senses.c.substitutes) == 0)).all()


def store_substitutes(db: CountsConnection, sense_id: int, substitutes: list[str]) -> None:
    """Set the `substitutes` of `sense_id`."""
    db.execute(senses.update().filter_by(id=sense_id).values(substitutes=substitutes))
