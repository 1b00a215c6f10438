"""Record reviewers' changes, and the events that each caused on a term."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, Row, exists, func, insert, select, update

from kelma.db.locks import CountsConnection
from kelma.db.ranking.scores import mark_relabelled
from kelma.db.reviews.targets import select_merged_ids
from kelma.db.tables.accounts import accounts
from kelma.db.tables.reviews import changes, history, votes
from kelma.db.tables.terms import terms

EventKind = Literal["decided", "settled", "undone", "entry", "picked", "unpicked", "merged", "split"]


@dataclass(frozen=True)
class Event:
    """One entry in a term's review history."""

    kind: EventKind
    by: str
    created_at: datetime
    change_id: int
    undone: bool
    details: dict[str, Any]


def record_change(
    db: CountsConnection, account_id: int, events: Sequence[tuple[int, EventKind, dict[str, Any]]]
) -> int:
    """Record a change by `account_id`, update its terms' `changed_at`, and return its id.

    Each of `events` is a term id, an event kind and the details.
    """
    # Not the transaction's start time, which can be well before it took the lock that orders changes.
    now = func.clock_timestamp()
    change_id = db.execute(
        insert(changes).values(account_id=account_id, created_at=now).returning(changes.c.id)
    ).scalar_one()
    rows = [{"term_id": term_id, "kind": kind, "details": details} for term_id, kind, details in events]
    db.execute(insert(history).values(change_id=change_id), rows)
    db.execute(update(terms).where(terms.c.id.in_({row["term_id"] for row in rows})).values(changed_at=now))
    return change_id


def find_undoable_change(db: Connection, **filters: int) -> Row[Any] | None:
    """Return the latest change that matches the column values in `filters`, has votes and is not undone."""
    has_votes = exists().where(votes.c.change_id == changes.c.id)
    return db.execute(
        select(changes).filter_by(undone_at=None, **filters).where(has_votes).order_by(changes.c.id.desc()).limit(1)
    ).first()


def mark_undone(db: CountsConnection, change_id: int) -> list[int]:
    """Mark `change_id` as undone, and return the ids of the terms that its votes are on."""
    db.execute(update(changes).filter_by(id=change_id).values(undone_at=func.now()))
    term_ids = sorted(set(db.scalars(select(votes.c.term_id).filter_by(change_id=change_id))))
    # A merged misspelling gets no event of its own, but its entry and its words' labels change.
    mark_relabelled(db, terms.c.id.in_(term_ids) & terms.c.merged_into.is_not(None))
    return term_ids


def list_term_events(db: Connection, term_id: int) -> list[Event]:
    """Return the events of `term_id` and of the terms merged into it, newest first."""
    is_undone = changes.c.undone_at.is_not(None)
    rows = db.execute(
        select(history.c.kind, accounts.c.name, changes.c.created_at, changes.c.id, is_undone, history.c.details)
        .select_from(history.join(changes).join(accounts))
        .where(history.c.term_id.in_(select_merged_ids(term_id)))
        .order_by(history.c.id.desc())
    )
    return [Event(*row) for row in rows]
