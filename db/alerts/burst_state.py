"""The state that burst detection reads and stores, under the counts lock."""

import struct
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, Integer, Row, false, func, literal, null, select, true, union_all
from sqlalchemy.dialects.postgresql import ARRAY, insert

from kelma.db.bulk import build_any_condition, build_bulk_insert, build_upsert
from kelma.db.locks import CountsConnection
from kelma.db.ranking.term_features import WORD_EVIDENCE_COLUMNS
from kelma.db.tables.alerts import alert_queue, burst_state, live_stream
from kelma.db.tables.posts import posts, totals
from kelma.db.tables.terms import phrase_uses, terms, uses, words
from kelma.terms.alerts.burst_detection import BurstState, Observation
from kelma.terms.ranking.term_statistics import Occurrence

OBSERVATION_STRUCT = struct.Struct("<4q")


class LiveUse(NamedTuple):
    """One use of a term in a live post, with its offsets."""

    occurrence: Occurrence
    start: int
    end: int
    relevance: float | None
    spelling: str | None  # None for a hashtag or a phrase
    in_hashtag: bool  # the word is part of a hashtag


def enqueue_live_posts(db: CountsConnection, post_ids: Sequence[int]) -> None:
    """Add to the alert queue those of `post_ids` that are live and that the current transaction labelled.

    Rescoring a post keeps its `labelled_at`, so it is not enqueued again.
    """
    is_live = (posts.c.import_id.is_(None), ~posts.c.baseline, posts.c.labelled_at == func.now())
    query = select(posts.c.id).where(build_any_condition(posts.c.id, post_ids), *is_live)
    db.execute(insert(alert_queue).from_select(["post_id"], query).on_conflict_do_nothing())


def dequeue_live_posts(db: CountsConnection, limit: int) -> Sequence[Row]:
    """Remove up to `limit` posts from the alert queue, and return them in order of arrival.

    A post that was edited in the meantime is omitted, and is enqueued again when it is relabelled.
    """
    oldest_ids = select(alert_queue.c.post_id).order_by(alert_queue.c.post_id).limit(limit)
    post_ids = db.scalars(
        alert_queue.delete().where(alert_queue.c.post_id.in_(oldest_ids)).returning(alert_queue.c.post_id)
    ).all()
    query = select(posts.c.id, posts.c.word_count, posts.c.received_at).filter_by(state="done")
    return db.execute(query.where(build_any_condition(posts.c.id, post_ids)).order_by(posts.c.id)).all()


def increment_live_word_count(db: CountsConnection, word_count: int) -> int:
    """Add `word_count` to the live stream's word count, and return the new total."""
    statement = live_stream.update().values(words=live_stream.c.words + word_count)
    return db.execute(statement.returning(live_stream.c.words)).scalar_one()


def count_all_words(db: Connection) -> int:
    """Return the number of words in all labelled posts, including the baseline."""
    return int(db.scalar(select(func.sum(totals.c.words))) or 0)


def get_post_ids_by_term(db: Connection, post_ids: Sequence[int]) -> dict[int, list[int]]:
    """Return, for each term used in `post_ids`, the post id of each of its uses, in ascending order."""
    word_query = select(words.c.term_id, uses.c.post_id).join_from(uses, words, words.c.id == uses.c.word_id)
    phrase_query = select(phrase_uses.c.term_id, phrase_uses.c.post_id).where(
        build_any_condition(phrase_uses.c.post_id, post_ids)
    )
    post_ids_by_term = defaultdict(list)
    for term_id, post_id in db.execute(
        union_all(word_query.where(build_any_condition(uses.c.post_id, post_ids)), phrase_query).order_by("post_id")
    ).all():
        post_ids_by_term[term_id].append(post_id)
    return post_ids_by_term


def read_burst_states(db: Connection, term_ids: Collection[int]) -> list[tuple[Row, BurstState]]:
    """Return the row and the burst state of each of `term_ids`.

    The row has the term's `id`, `term`, `kind`, `verdict`, and its stream and baseline `uses`.
    """
    term_query = select(*terms.c["id", "term", "kind", "verdict"], (terms.c.uses + terms.c.baseline_uses).label("uses"))
    query = term_query.add_columns(*burst_state.c["observations", "live_count", "alerted_at"]).where(
        build_any_condition(terms.c.id, term_ids)
    )
    rows = db.execute(query.outerjoin_from(terms, burst_state, burst_state.c.term_id == terms.c.id)).all()
    return [(row, _build_burst_state(row)) for row in rows]


def _build_burst_state(row: Row) -> BurstState:
    """Build the state from the `burst_state` columns of `row`, which are null for a term with no live use."""
    observations = [*map(Observation._make, OBSERVATION_STRUCT.iter_unpack(row.observations or b""))]
    return BurstState(observations, row.live_count or 0, row.alerted_at or 0)


def store_burst_states(db: CountsConnection, states: Mapping[int, BurstState]) -> None:
    """Insert or replace the burst `states`, by term id."""
    rows = [
        {
            "term_id": term_id,
            "observations": b"".join(OBSERVATION_STRUCT.pack(*observation) for observation in state.observations),
            "live_count": state.live_count,
            "alerted_at": state.alerted_at,
        }
        for term_id, state in states.items()
    ]
    if rows:
        db.execute(build_upsert(build_bulk_insert(burst_state, rows), ["observations", "live_count", "alerted_at"]))


def read_observed_uses(db: Connection, states: Mapping[int, BurstState]) -> defaultdict[int, dict[int, LiveUse]]:
    """Return, by term id and post id, the term's first use in each post that its entry in `states` observed.

    A use outside a hashtag is preferred. A post that no longer has the term is omitted.
    """
    term_ids = literal([term_id for term_id, state in states.items() for _ in state.observations], ARRAY(Integer))
    post_ids = literal(
        [observation.post_id for state in states.values() for observation in state.observations], ARRAY(BigInteger)
    )
    requested = func.unnest(term_ids, post_ids).table_valued("term_id", "post_id").render_derived("requested")
    is_inside_span = (phrase_uses.c.post_id == uses.c.post_id) & uses.c.start.between(
        phrase_uses.c.start, phrase_uses.c.end
    )
    in_hashtag = (
        select(terms.c.id)
        .join(phrase_uses)
        .where(is_inside_span, terms.c.kind == "hashtag")
        .exists()
        .label("in_hashtag")
    )
    word_query = select(
        uses.c.start, uses.c.end, uses.c.relevance, words.c.word, in_hashtag, *uses.c[WORD_EVIDENCE_COLUMNS]
    )
    word_query = word_query.join_from(uses, words, words.c.id == uses.c.word_id).where(
        words.c.term_id == requested.c.term_id
    )
    phrase_query = select(phrase_uses.c.start, phrase_uses.c.end, null().label("relevance"), null().label("word"))
    phrase_query = phrase_query.add_columns(false().label("in_hashtag")).where(
        phrase_uses.c.term_id == requested.c.term_id
    )
    uses_by_term: defaultdict[int, dict[int, LiveUse]] = defaultdict(dict)
    for query, table in ((word_query, uses), (phrase_query, phrase_uses)) if states else ():
        use = (
            query.where(table.c.post_id == requested.c.post_id)
            .order_by("in_hashtag", table.c.position)
            .limit(1)
            .lateral()
        )
        joined = requested.join(use, true()).join(posts, posts.c.id == requested.c.post_id)
        post_columns = posts.c["author", "minhash_signature", "egyptian_probability"]
        use_query = select(requested, use, *post_columns).select_from(joined)
        for row in db.execute(use_query):
            evidence = {name: row._mapping[name] for name in WORD_EVIDENCE_COLUMNS if name in use.c}
            occurrence = Occurrence(
                row.post_id, True, row.author, None, row.minhash_signature, row.egyptian_probability, **evidence
            )
            uses_by_term[row.term_id][row.post_id] = LiveUse(
                occurrence, row.start, row.end, row.relevance, row.word, row.in_hashtag
            )
    return uses_by_term
