"""Review targets: a term, one of its senses, or one use."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, Select, select

from kelma.db.tables.senses import senses
from kelma.db.tables.terms import terms
from kelma.db.terms.queries import select_term_uses


@dataclass(frozen=True)
class Target:
    """The term, sense or use that a vote applies to."""

    term_id: int
    sense_id: int | None = None
    post_id: int | None = None
    position: int | None = None


def resolve_merged_terms(db: Connection, term_ids: Iterable[int]) -> dict[int, Row[Any]]:
    """Return the current term row for each of `term_ids`, following merges."""
    rows = {row.id: row for row in db.execute(select(terms).where(terms.c.id.in_(set(term_ids))))}
    merge_target_ids = {row.merged_into for row in rows.values() if row.merged_into}
    merge_targets = resolve_merged_terms(db, merge_target_ids) if merge_target_ids else {}
    return {term_id: merge_targets.get(row.merged_into, row) for term_id, row in rows.items()}


def select_merged_ids(term_id: int) -> Select[Any]:
    """Select `term_id` and the ids of all terms merged into it, directly or indirectly."""
    merged_ids = select(terms.c.id).filter_by(id=term_id).cte(recursive=True)
    return select(merged_ids.union_all(select(terms.c.id).join(merged_ids, terms.c.merged_into == merged_ids.c.id)))


def has_sense(db: Connection, term_id: int, sense_id: int) -> bool:
    """Return whether `sense_id` is a sense of `term_id`."""
    return db.scalar(select(senses.c.id).filter_by(id=sense_id, term_id=term_id)) is not None


def has_use(db: Connection, target: Target) -> bool:
    """Return whether the term of `target` is used at its post and position."""
    uses = select_term_uses(target.term_id)
    return db.scalar(select(uses.c.post_id).filter_by(post_id=target.post_id, position=target.position)) is not None
