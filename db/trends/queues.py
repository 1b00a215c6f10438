"""Store the queues that are ranked as a whole: `rising`, `falling` and `expression`."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection, Row, func, select

from kelma.db.bulk import build_any_condition, build_recordset
from kelma.db.locks import CountsConnection
from kelma.db.ranking.scores import mark_relabelled, store_rankings
from kelma.db.tables.terms import rankings, terms
from kelma.db.trends.storage import IS_IN_USE
from kelma.records import Queue
from kelma.terms.ranking.reasons import Ranking


class QueueEntry(NamedTuple):
    ranking: Ranking
    story_id: int | None = None  # the term that leads its story, if that is another term


def find_story_lead(db: Connection, term_id: int) -> Row | None:
    """Return the `queue`, `id` and `term` of a term that `term_id` is listed under, or None."""
    query = select(rankings.c.queue, terms.c.id, terms.c.term).where(
        rankings.c.term_id == term_id, terms.c.id == rankings.c.story_id
    )
    return db.execute(query.order_by(rankings.c.queue.desc())).first()


def find_queue_changes(db: Connection, queue: Queue, entries: Mapping[int, QueueEntry]) -> dict[int, QueueEntry | None]:
    """Return the changes, by term id, that make `queue` equal to `entries`. None removes a term."""
    query = select(*rankings.c["term_id", "story_id", "score", "reason", "reason_values"]).filter_by(queue=queue)
    stored = {term_id: QueueEntry(Ranking(*ranking), story_id) for term_id, story_id, *ranking in db.execute(query)}
    return {
        term_id: entries.get(term_id) for term_id in {*stored, *entries} if stored.get(term_id) != entries.get(term_id)
    }


def store_queue_changes(db: CountsConnection, queue: Queue, changes: Mapping[int, QueueEntry | None]) -> None:
    """Apply the result of `find_queue_changes` to `queue`. A term that has since lost its last use is removed."""
    used_ids = set(db.scalars(select(terms.c.id).where(build_any_condition(terms.c.id, changes), IS_IN_USE)))
    entries = {term_id: entry for term_id, entry in changes.items() if entry and term_id in used_ids}
    query = select(rankings.c.term_id, rankings.c.story_id).filter_by(queue=queue)
    old_story_ids = dict(db.execute(query.where(build_any_condition(rankings.c.term_id, changes))).all())
    store_rankings(db, queue, dict.fromkeys(changes) | {term_id: entry.ranking for term_id, entry in entries.items()})
    new_story_ids = dict.fromkeys(changes) | {term_id: entry.story_id for term_id, entry in entries.items()}
    moves = {term_id: story_id for term_id, story_id in new_story_ids.items() if story_id != old_story_ids.get(term_id)}
    if not moves:
        return
    rows = build_recordset(
        rankings, [{"term_id": term_id, "story_id": story_id} for term_id, story_id in moves.items()]
    )
    statement = rankings.update().where(rankings.c.queue == queue, rankings.c.term_id == rows.c.term_id)
    db.execute(statement.values(story_id=rows.c.story_id, is_suppressed=rows.c.story_id.is_not(None)))
    mark_relabelled(db, build_any_condition(terms.c.id, moves))
    lead_ids = {*moves.values(), *map(old_story_ids.get, moves)} - {None}
    db.execute(terms.update().where(build_any_condition(terms.c.id, lead_ids)).values(changed_at=func.now()))
