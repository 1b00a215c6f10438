"""Sample the posts that expressions are searched in, and store each phrase's cohesion."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, Row, case, func, select, true
from sqlalchemy.dialects.postgresql import aggregate_order_by

from kelma.db.bulk import build_recordset
from kelma.db.locks import CountsConnection
from kelma.db.ranking.periods import IN_STREAM
from kelma.db.tables.posts import posts
from kelma.db.tables.terms import terms, uses
from kelma.db.trends.storage import get_word_texts
from kelma.terms.ranking.near_duplicates import split_bands
from kelma.terms.trends.detection import NON_WORD_BASES
from kelma.terms.trends.expressions import SampledPost


def read_latest_posts(db: Connection, max_posts: int, max_words: int) -> list[SampledPost]:
    """Return the last labelled stream posts, up to `max_posts` and `max_words`, without near-duplicates."""
    order = posts.c.labelled_at.desc()
    running_words = func.sum(posts.c.word_count).over(order_by=order, rows=(None, 0)).label("running_words")
    latest_query = select(*posts.c["id", "author", "minhash_signature"], running_words).where(IN_STREAM)
    latest = latest_query.order_by(order).limit(max_posts).subquery()
    # A negative id marks a word that is not joined to the previous one, and 0 a token that is not a word.
    signed_id = case(
        (uses.c.basis.in_(NON_WORD_BASES), 0), (uses.c.previous_id.is_(None), -uses.c.word_id), else_=uses.c.word_id
    )
    id_query = select(func.array_agg(aggregate_order_by(signed_id, uses.c.position)).label("signed_ids"))
    post_words = id_query.where(uses.c.post_id == latest.c.id).lateral()
    query = select(latest, post_words).join_from(latest, post_words, true()).where(latest.c.running_words <= max_words)
    rows = [row for row in db.execute(query.order_by(latest.c.id)) if row.signed_ids]
    spellings = get_word_texts(db, {abs(word_id) for row in rows for word_id in row.signed_ids})
    seen_bands: set[bytes] = set()
    sample = []
    for row in rows:
        bands = split_bands(row.minhash_signature)
        if seen_bands.isdisjoint(bands):
            sample.append(SampledPost(row.author or row.id, _decode_words(row.signed_ids, spellings)))
        seen_bands |= bands
    return sample


def _decode_words(signed_ids: Sequence[int], spellings: Mapping[int, str]) -> list[str | None]:
    """Return the spellings of `signed_ids`, with None at each boundary."""
    decoded: list[str | None] = []
    for word_id in signed_ids:
        if word_id < 0:
            decoded.append(None)
        decoded.append(spellings.get(abs(word_id)))
    return decoded


def list_phrase_terms(db: Connection) -> Sequence[Row]:
    """Return the terms that are phrases."""
    query = select(*terms.c["id", "key", "uses", "window_uses", "reference_uses", "cohesion"])
    return db.execute(query.where(terms.c.kind == "phrase", terms.c.key.is_not(None))).all()


def store_cohesions(db: CountsConnection, cohesions: Mapping[str, float | None]) -> None:
    """Set the cohesion of the phrase term with each key in `cohesions`."""
    rows = build_recordset(terms, [{"key": key, "cohesion": cohesion} for key, cohesion in cohesions.items()])
    db.execute(terms.update().where(terms.c.key == rows.c.key).values(cohesion=rows.c.cohesion))
