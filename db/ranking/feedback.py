"""Read the decisions that the `novel` queue learns from, and store the scores that result."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, func, select

from kelma.db.bulk import build_any_condition, build_recordset, get_singleton_row, update_singleton_row
from kelma.db.locks import CountsConnection
from kelma.db.ranking.scores import mark_stale
from kelma.db.tables.system import periods
from kelma.db.tables.terms import rankings, terms
from kelma.terms.classification.feedback import ENCODED_TYPE

# Features of another size are from other parameters, and are replaced when their term is ranked again.
HAS_FEATURES = (rankings.c.queue == "novel") & (func.octet_length(rankings.c.features) == ENCODED_TYPE.itemsize)


def schedule_feedback(db: CountsConnection, decided_ids: Collection[int]) -> None:
    """Mark those of `decided_ids` that are in `novel` as stale, so that a ranking step runs and learns from them.

    Any other term that is decided `novel` is marked too, so that the step suggests its origin.
    """
    ranked_ids = select(rankings.c.term_id).where(HAS_FEATURES, build_any_condition(rankings.c.term_id, decided_ids))
    mark_stale(db, terms.c.id.in_(ranked_ids))
    mark_stale(db, build_any_condition(terms.c.id, decided_ids) & (terms.c.verdict == "novel"))


def list_decided_features(db: Connection, limit: int) -> dict[int, tuple[bytes, bool]]:
    """Return the features of the latest `limit` decided terms of `novel`, and whether each was accepted, by id."""
    query = select(terms.c.id, rankings.c.features, terms.c.verdict == "novel").join_from(terms, rankings)
    query = query.where(HAS_FEATURES, terms.c.verdict.is_not(None), terms.c.verdict != "new_meaning")
    rows = db.execute(query.order_by(terms.c.decided_at.desc(), terms.c.id).limit(limit))
    return {term_id: (features, is_accepted) for term_id, features, is_accepted in rows}


def list_novel_features(db: Connection) -> dict[int, bytes]:
    """Return the encoded features of each term of `novel`, by id."""
    return dict(db.execute(select(rankings.c.term_id, rankings.c.features).where(HAS_FEATURES)).all())


def get_decisions_checksum(db: Connection) -> int:
    """Return the checksum of the decisions that the stored scores reflect."""
    return get_singleton_row(db, periods).ranked_decisions


def store_novel_scores(db: CountsConnection, scores: Mapping[int, float], decisions_checksum: int) -> None:
    """Store the `scores` of terms in `novel`, which reflect the decisions with `decisions_checksum`."""
    update_singleton_row(db, periods, ranked_decisions=decisions_checksum)
    new_rows = build_recordset(rankings, [{"term_id": term_id, "score": score} for term_id, score in scores.items()])
    statement = rankings.update().where(HAS_FEATURES, rankings.c.term_id == new_rows.c.term_id)
    statement = statement.where(rankings.c.score != new_rows.c.score).values(score=new_rows.c.score)
    changed_ids = db.scalars(statement.returning(rankings.c.term_id)).all()
    db.execute(terms.update().where(build_any_condition(terms.c.id, changed_ids)).values(changed_at=func.now()))
