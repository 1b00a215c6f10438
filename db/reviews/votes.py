"""Store and query votes, and the decisions that result from them."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    Subquery,
    bindparam,
    delete,
    func,
    insert,
    select,
    tuple_,
    update,
)

from kelma.db.locks import CountsConnection
from kelma.db.reviews.targets import Target
from kelma.db.tables.accounts import accounts
from kelma.db.tables.reviews import changes, use_decisions, votes
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import terms
from kelma.records import Verdict

TARGET_COLUMNS = (votes.c.term_id, votes.c.sense_id, votes.c.post_id, votes.c.position)
UNDECIDED_VALUES = {"verdict": None, "correction": None, "decided_at": None}


@dataclass(frozen=True)
class Vote:
    """A verdict on a target, before it is stored."""

    target: Target
    verdict: Verdict
    correction: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class StoredVote:
    """A stored vote, with its reviewer and its change."""

    id: int
    target: Target
    verdict: Verdict
    correction: str | None
    note: str | None
    settles: bool
    disputed: bool
    reviewer: str
    reviewer_id: int
    created_at: datetime
    change_id: int


def insert_votes(db: CountsConnection, change_id: int, new_votes: Sequence[Vote], settles: bool) -> None:
    """Insert `new_votes` as part of `change_id`. `settles` marks them as settlements of a dispute."""
    rows = [build_vote_row(vote) | {"original_term_id": vote.target.term_id} for vote in new_votes]
    db.execute(insert(votes).values(change_id=change_id, settles=settles), rows)


def build_vote_row(vote: Vote) -> dict[str, Any]:
    """Return the column values of `vote`."""
    return asdict(vote.target) | {"verdict": vote.verdict, "correction": vote.correction, "note": vote.note}


def _select_votes(*conditions: ColumnElement[bool]) -> Select:
    """Select the votes that match `conditions` and are not undone, each with its reviewer and time."""
    return (
        select(votes, accounts.c.name.label("reviewer"), accounts.c.id.label("reviewer_id"), changes.c.created_at)
        .select_from(votes.join(changes).join(accounts))
        .where(changes.c.undone_at.is_(None), *conditions)
    )


def select_current_votes(*conditions: ColumnElement[bool]) -> Subquery:
    """Select each reviewer's latest vote on each target, and their latest settlement, which no plain vote replaces."""
    partition = (*TARGET_COLUMNS, accounts.c.id)
    latest_id = func.max(votes.c.id).over(partition_by=partition)
    settlement_id = func.max(votes.c.id).filter(votes.c.settles).over(partition_by=partition)
    is_current = votes.c.id.in_([latest_id, settlement_id]).label("is_current")
    candidates = _select_votes(*conditions).add_columns(is_current).subquery()
    return select(candidates).where(candidates.c.is_current).subquery()


def _iter_votes_by_target(db: Connection, vote_query: Subquery) -> Iterator[tuple[Target, list[StoredVote]]]:
    """Yield each target with its votes in `vote_query`, oldest first."""
    rows = db.execute(
        select(vote_query).order_by(*(vote_query.c[column.name] for column in TARGET_COLUMNS), vote_query.c.id)
    )
    for target, target_votes in itertools.groupby(map(_build_stored_vote, rows), lambda vote: vote.target):
        yield target, list(target_votes)


def get_current_votes(db: Connection, term_ids: Collection[int]) -> dict[Target, list[StoredVote]]:
    """Return the current votes on `term_ids` and on their senses and uses, by target."""
    return dict(_iter_votes_by_target(db, select_current_votes(votes.c.term_id.in_(term_ids))))


def read_vote_history(db: Connection, term_ids: Collection[int]) -> dict[Target, list[StoredVote]]:
    """Return the votes on `term_ids` and on their senses and uses by target, including superseded votes."""
    return dict(_iter_votes_by_target(db, _select_votes(votes.c.term_id.in_(term_ids)).subquery()))


def iter_independent_votes(db: Connection) -> Iterator[tuple[Target, list[StoredVote]]]:
    """Yield each target with its reviewers' current votes, excluding settlements."""
    return _iter_votes_by_target(db, select_current_votes(~votes.c.settles))


def get_disputed_votes(db: Connection, limit: int, offset: int) -> dict[Target, list[StoredVote]]:
    """Return the current votes of `limit` disputed targets from `offset`, in order of term id."""
    is_open = votes.c.disputed & (terms.c.id == votes.c.term_id) & terms.c.merged_into.is_(None)
    page = db.execute(
        select(*TARGET_COLUMNS).where(is_open).distinct().order_by(*TARGET_COLUMNS).limit(limit).offset(offset)
    )
    targets = [Target(*row) for row in page]
    votes_by_target = get_current_votes(db, {target.term_id for target in targets})
    return {target: votes_by_target[target] for target in targets if target in votes_by_target}


def _build_stored_vote(row: Row[Any]) -> StoredVote:
    """Build a `StoredVote` from a `row` of `_select_votes`."""
    values = {name: getattr(row, name) for name in StoredVote.__annotations__ if name != "target"}
    return StoredVote(target=Target(row.term_id, row.sense_id, row.post_id, row.position), **values)


def mark_disputed(db: CountsConnection, term_ids: Collection[int], vote_ids: Collection[int]) -> None:
    """Mark `vote_ids` as disputed, and clear the mark from all other votes on `term_ids`."""
    db.execute(update(votes).where(votes.c.term_id.in_(term_ids), votes.c.disputed).values(disputed=False))
    db.execute(update(votes).where(votes.c.id.in_(vote_ids)).values(disputed=True))


def replace_decisions(
    db: CountsConnection, term_ids: Collection[int], decisions: Mapping[Target, dict[str, Any]]
) -> None:
    """Replace all decisions on `term_ids`, and on their senses and uses, with `decisions`."""
    voted_uses = select(votes.c.post_id, votes.c.position).where(votes.c.term_id.in_(term_ids))
    db.execute(delete(use_decisions).where(tuple_(use_decisions.c.post_id, use_decisions.c.position).in_(voted_uses)))
    db.execute(update(senses).where(senses.c.term_id.in_(term_ids)).values(UNDECIDED_VALUES))
    db.execute(update(terms).where(terms.c.id.in_(term_ids)).values(UNDECIDED_VALUES))
    term_rows, sense_rows, use_rows = [], [], []
    for target, values in decisions.items():
        if target.post_id is not None:
            use_rows.append(values | {"post_id": target.post_id, "position": target.position})
        elif target.sense_id is not None:
            sense_rows.append(values | {"row": target.sense_id})
        else:
            term_rows.append(values | {"row": target.term_id})
    for statement, rows in (
        (insert(use_decisions), use_rows),
        (update(senses).where(senses.c.id == bindparam("row")), sense_rows),
        (update(terms).where(terms.c.id == bindparam("row")), term_rows),
    ):
        if rows:
            db.execute(statement, rows)
