"""Store the embeddings of uses, so that the model reads each use once."""

from collections.abc import Collection, Iterable

from sqlalchemy import ColumnElement, Connection, select, tuple_
from sqlalchemy.dialects.postgresql import insert

from kelma.db.bulk import build_any_condition, build_recordset, build_upsert
from kelma.db.locks import CountsConnection
from kelma.db.tables.senses import samples
from kelma.db.tables.terms import build_use_join, uses, words
from kelma.terms.senses.semantic_shift import Sample

SAMPLE_KEY = (samples.c.post_id, samples.c.position)
IS_EMBEDDED = samples.c.vector.is_not(None)


def read_embeddings(db: Connection, term_ids: Collection[int]) -> dict[tuple[int, int], tuple[bytes, float]]:
    """Return the vector and log probability of each embedded use of `term_ids`, by its post id and position."""
    rows = db.execute(
        select(*SAMPLE_KEY, samples.c.vector, samples.c.log_prob).where(_is_sample_of(term_ids), IS_EMBEDDED)
    )
    return {(post_id, position): (vector, log_prob) for post_id, position, vector, log_prob in rows}


def replace_samples(db: CountsConnection, term_ids: Collection[int], new_samples: Iterable[Sample]) -> None:
    """Make `new_samples` the only samples of `term_ids`. Those that are stored already are not written again."""
    samples_by_key = {sample.use.key: sample for sample in new_samples}
    is_kept = IS_EMBEDDED & tuple_(*SAMPLE_KEY).in_(list(samples_by_key))
    db.execute(samples.delete().where(_is_sample_of(term_ids), ~is_kept))
    stored_keys = set(map(tuple, db.execute(select(*SAMPLE_KEY).where(_is_sample_of(term_ids)))))
    rows = [
        {"post_id": post_id, "position": position, "vector": sample.vector, "log_prob": sample.log_prob}
        for (post_id, position), sample in samples_by_key.items()
        if (post_id, position) not in stored_keys
    ]
    if rows:
        new_rows = build_recordset(samples, rows)
        query = select(*(new_rows.c[name] for name in rows[0]), uses.c.word_id).where(build_use_join(new_rows))
        names = [*rows[0], "word_id"]
        db.execute(build_upsert(insert(samples).from_select(names, query), names))


def _is_sample_of(term_ids: Collection[int]) -> ColumnElement[bool]:
    return samples.c.word_id.in_(select(words.c.id).where(build_any_condition(words.c.term_id, term_ids)))
