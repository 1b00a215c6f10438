"""Fill an empty database with labelled posts, as workers would, in a fraction of their time."""

import contextlib
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table, func, select, text

from benchmarks.scale.corpus import BURST_RANKS, VOCABULARY_SIZE, Corpus, build_evidence, load_vocabulary
from kelma.db.bulk import copy_rows, update_singleton_row
from kelma.db.engine import get_engine, transaction
from kelma.db.locks import CountsConnection, counts_transaction
from kelma.db.posts.annotations import EVIDENCE_COLUMNS, serialize_evidence
from kelma.db.ranking.corpus_sizes import read_corpus_sizes
from kelma.db.ranking.scores import store_rankings
from kelma.db.system.backlog import is_ranking_due
from kelma.db.tables.posts import posts, totals
from kelma.db.tables.system import periods
from kelma.db.tables.terms import terms, uses, word_days, words
from kelma.db.terms.counts import DAY, upsert_counts
from kelma.terms.ranking.periods import MAX_WINDOW_DURATION
from kelma.terms.ranking.reasons import REASONS, Ranking
from kelma.terms.senses.config import DEFAULT_CONFIG
from kelma.text.normalization import normalize_orthography
from kelma.words.baseline import Baseline
from kelma.words.clitics import find_headword
from kelma.words.lexicon import Lexicon
from kelma.workers.tasks.rank_terms import rank_stale_terms

SOURCES = np.array(["x", "bluesky"], object)
# Formatted with an author and a post id. They have the length of each source's real URLs.
URL_TEMPLATES = ("https://x.com/user{}/status/{}", "https://bsky.app/profile/did:plc:{:024}/post/{!s:.13}")
SECOND_SOURCE_INTERVAL = 5
NEW_SENSE_INTERVAL = 25
VECTOR_BYTES = 768  # for MARBERT and XLM-R
SAMPLES_PER_PERIOD = 25  # for each suspect
COPY_BATCH_ROWS = 200_000
# The density of an index after random inserts. A bulk-built index is denser, which would understate storage.
INDEX_FILL_FACTOR = 62
APPEND_ONLY_INDEXES = {"uses_post_idx"}


def seed_database(post_count: int) -> None:
    """Write `post_count` labelled posts that span the last 30 days, and rank their terms.

    There is no baseline, so the newest quarter of the posts is the window.
    """
    seeder = Seeder(post_count)
    with counts_transaction() as db:
        seeder.write_posts(db)
        seeder.write_words(db)
        with _defer_indexes(db, uses):
            seeder.write_uses(db)
        with _defer_indexes(db, word_days):
            seeder.write_daily_counts(db)
        db.execute(text("ANALYZE"))
        _write_samples(db, seeder.window_start + 1)
        _write_senses(db, seeder.window_start + 1)
        seeder.write_periods(db)
    rank_all_terms()
    with transaction() as db:
        db.execute(terms.update().where(terms.c.meanings_stale_since.is_not(None)).values(meanings_stale_since=None))
    with get_engine().execution_options(isolation_level="AUTOCOMMIT").connect() as db:
        db.execute(text("VACUUM"))


def rank_all_terms() -> None:
    """Rank terms until none is stale."""
    while is_ranking_pending():
        rank_stale_terms()


def is_ranking_pending() -> bool:
    """Return whether a ranking step is due."""
    with transaction() as db:
        return is_ranking_due(db)


class Seeder:
    """Writes a generated corpus. Posts, words and terms are numbered from 0 here, and from 1 in the database."""

    def __init__(self, post_count: int) -> None:
        self.post_count = post_count
        self.window_start = post_count - 1 - (post_count - 1) // 4
        self.now = datetime.now(UTC)
        self.corpus = Corpus.sample_posts(post_count, seed=0, burst_start=self.window_start)
        ages = np.linspace(MAX_WINDOW_DURATION // timedelta(seconds=1), 0, post_count).astype("timedelta64[s]")
        self.times = np.datetime64(self.now.replace(tzinfo=None), "s") - ages
        self.sources = (np.arange(post_count) % SECOND_SOURCE_INTERVAL == 0).astype(int)
        self.lengths = np.diff(self.corpus.bounds)
        self.post_of_use = np.repeat(np.arange(post_count), self.lengths)
        self.ranks, self.word_of_use = np.unique(self.corpus.ranks, return_inverse=True)
        self.spellings = load_vocabulary()[self.ranks]
        self.evidence = [build_evidence(rank) for rank in self.ranks.tolist()]

    def write_posts(self, db: CountsConnection) -> None:
        """Write the posts and their daily totals."""
        indices, rng, times = np.arange(self.post_count), np.random.default_rng(0), self.times.astype(str)
        ids, authors = indices + 18 * 10**17, self.corpus.authors.tolist()
        urls = [
            URL_TEMPLATES[source].format(*url_values)
            for source, *url_values in zip(self.sources, authors, ids.tolist(), strict=True)
        ]
        _copy_columns(
            db,
            posts,
            {"source": SOURCES[self.sources], "external_id": ids, "url": urls}
            | {"text": list(self.corpus.iter_texts()), "author": [f"user{author}" for author in authors]}
            | {"created_at": times, "received_at": times, "labelled_at": times, "word_count": self.lengths}
            | {
                "state": "done",
                "version": 0,
                "depth": "fast",
                "egyptian_probability": rng.random(self.post_count).round(3),
            }
            | {"period": np.where(indices < self.window_start, "reference", "window")}
            | {
                "minhash_signature": [
                    rf"\x{row.tobytes().hex()}" for row in rng.integers(2**63, size=(self.post_count, 4))
                ]
            },
        )
        group_columns = (DAY, posts.c.source, posts.c.baseline, posts.c.period)
        upsert_counts(
            db, totals, select(*group_columns, func.count(), func.sum(posts.c.word_count)).group_by(*group_columns)
        )

    def write_words(self, db: Connection) -> None:
        """Write the words and the terms. Only terms that could enter a queue are marked stale."""
        lexicon, index_by_key = Lexicon(Baseline()), dict[str, int]()
        term_of_word = np.array(
            [index_by_key.setdefault(find_headword(word, lexicon), len(index_by_key)) for word in self.spellings]
        )
        term_of_use, author_count = term_of_word[self.word_of_use], self.corpus.authors.max() + 1
        word_counts, term_counts = self.count_uses(self.word_of_use), self.count_uses(term_of_use)
        has_grown = word_counts["window_uses"] > word_counts["uses"] / 4 + np.sqrt(word_counts["uses"]) + 1
        is_candidate = (
            has_grown
            | np.isin(self.ranks, BURST_RANKS)
            | np.array([evidence.doubt > 0.5 for evidence in self.evidence])
        )
        term_per_author = np.unique(term_of_use * author_count + self.corpus.authors[self.post_of_use]) // author_count
        first_posts = self.post_of_use[np.unique(term_of_use, return_index=True)[1]]
        _copy_columns(
            db,
            terms,
            {
                "key": list(index_by_key),
                "term": self.spellings[np.unique(term_of_word, return_index=True)[1]],
                **term_counts,
            }
            | {"first_seen": self.times[first_posts].astype(str), "authors": np.bincount(term_per_author)}
            | {"recounted_uses": term_counts["uses"], "egyptian_share": 0.5}
            | {"stale_since": np.where(np.bincount(term_of_word, is_candidate), self.now.isoformat(), "")},
        )
        normalized = list(map(normalize_orthography, self.spellings))
        _copy_columns(
            db, words, {"word": self.spellings, "normalized": normalized, "term_id": term_of_word + 1, **word_counts}
        )

    def count_uses(self, group_of_use: np.ndarray) -> dict[str, np.ndarray]:
        """Return the total, window and reference use counts of each group in `group_of_use`."""
        total = np.bincount(group_of_use)
        window = np.bincount(group_of_use[self.post_of_use >= self.window_start], minlength=len(total))
        return {"uses": total, "window_uses": window, "reference_uses": total - window}

    def write_uses(self, db: Connection) -> None:
        """Write one row for each word of each post."""
        word_ids, post_offsets = self.word_of_use + 1, self.corpus.bounds[:-1][self.post_of_use]
        positions = np.arange(len(word_ids)) - post_offsets
        word_lengths = np.array(list(map(len, self.spellings)))[self.word_of_use]
        starts = np.cumsum(word_lengths + 1) - word_lengths - 1
        starts -= starts[post_offsets]
        id_strings = np.array(["", *map(str, range(1, len(self.spellings) + 1))], object)
        stored = map(serialize_evidence, self.evidence)
        evidence_strings = np.array([["" if value is None else str(value) for value in row] for row in stored], object)
        _copy_columns(
            db,
            uses,
            {"post_id": self.post_of_use + 1, "position": positions, "start": starts, "end": starts + word_lengths}
            | {"word_id": id_strings[word_ids], "previous_id": id_strings[np.roll(word_ids, 1) * (positions > 0)]}
            | {"next_id": id_strings[np.roll(word_ids * (positions > 0), -1)]}
            | {name: evidence_strings[self.word_of_use, column] for column, name in enumerate(EVIDENCE_COLUMNS)},
        )

    def write_daily_counts(self, db: Connection) -> None:
        """Write each word's use count by day and source."""
        days, day_of_post = np.unique(self.times.astype("datetime64[D]"), return_inverse=True)
        shape = (len(days), len(SOURCES), len(self.spellings))
        keys = (day_of_post[self.post_of_use], self.sources[self.post_of_use], self.word_of_use)
        flat_indices, counts = np.unique(np.ravel_multi_index(keys, shape), return_counts=True)
        day, source, word = np.unravel_index(flat_indices, shape)
        day_strings = days.astype(str).astype(object)
        _copy_columns(
            db, word_days, {"word_id": word + 1, "day": day_strings[day], "source": SOURCES[source], "uses": counts}
        )

    def write_periods(self, db: Connection) -> None:
        """Write the boundary between the periods, and record their current sizes as ranked."""
        cut_at = select(posts.c.created_at).filter_by(id=self.window_start + 1).scalar_subquery()
        update_singleton_row(db, periods, stream_posts=self.post_count, cut_at=cut_at, cut_id=self.window_start + 1)
        sizes = read_corpus_sizes(db)
        ranked = {"ranked_window": sizes.window_words, "ranked_reference": sizes.reference_words}
        update_singleton_row(db, periods, **ranked, ranked_clock=sizes.recent_since)


def _copy_columns(db: Connection, table: Table, columns: Mapping[str, Any]) -> None:
    """Copy `columns` into `table`. Each column is an array, a list, or one value for every row."""
    row_count = len(next(iter(columns.values())))
    arrays = [np.array(column, object) if isinstance(column, list) else column for column in columns.values()]
    for offset in range(0, row_count, COPY_BATCH_ROWS):
        chunks = (np.broadcast_to(column, row_count)[offset : offset + COPY_BATCH_ROWS].tolist() for column in arrays)
        copy_rows(db, table, list(columns), zip(*chunks, strict=True))


@contextlib.contextmanager
def _defer_indexes(db: Connection, table: Table) -> Iterator[None]:
    """Drop the indexes and key constraints of `table` during the block, and then rebuild them."""
    constraints = db.execute(
        text("""SELECT conname, pg_get_constraintdef(oid), contype FROM pg_constraint
            WHERE conrelid = (:name)::regclass AND contype IN ('f', 'p')"""),
        {"name": table.name},
    ).all()
    indexes = {
        index.name: db.scalar(text(f"SELECT pg_get_indexdef('{index.name}'::regclass)")) for index in table.indexes
    }
    for name, _, _ in constraints:
        db.execute(text(f"ALTER TABLE {table.name} DROP CONSTRAINT {name}"))
    for name in indexes:
        db.execute(text(f"DROP INDEX {name}"))
    yield
    db.execute(text("SET LOCAL maintenance_work_mem = '512MB'"))
    fill_factor_clause = f" WITH (fillfactor = {INDEX_FILL_FACTOR})"
    for name, definition in indexes.items():
        columns, where, condition = definition.partition(" WHERE ")
        db.execute(text(columns + fill_factor_clause * (name not in APPEND_ONLY_INDEXES) + where + condition))
    for name, definition, kind in constraints:
        db.execute(
            text(f"ALTER TABLE {table.name} ADD CONSTRAINT {name} {definition}{fill_factor_clause * (kind == 'p')}")
        )


def _write_samples(db: Connection, cut_id: int) -> None:
    """Write sense samples with random vectors for the most frequent words. The window starts at post `cut_id`."""
    latest = """SELECT post_id, position FROM uses WHERE word_id = words.id AND NOT baseline AND {}
        ORDER BY post_id DESC LIMIT {}"""
    noise = f"substr(:noise, 1 + (random() * 4000)::int, {VECTOR_BYTES})"
    statement = f"""INSERT INTO samples (post_id, position, word_id, vector, log_prob)
        SELECT post_id, position, words.id, {noise}, -10
        FROM (SELECT id FROM words WHERE least(window_uses, reference_uses) >= {DEFAULT_CONFIG.min_uses_per_period}
            ORDER BY uses DESC LIMIT {DEFAULT_CONFIG.max_suspect_count}) words,
        LATERAL (({latest.format("post_id >= :cut", SAMPLES_PER_PERIOD)})
            UNION ALL ({latest.format("post_id < :cut", SAMPLES_PER_PERIOD)})) drawn"""
    db.execute(text(statement), {"noise": np.random.default_rng(0).bytes(4001 + VECTOR_BYTES), "cut": cut_id})


def _write_senses(db: CountsConnection, cut_id: int) -> None:
    """Give some sampled words a new sense, which has half of their samples from post `cut_id` on."""
    term_ids = db.scalars(
        text(f"""INSERT INTO senses (term_id, is_new, substitutes, reference_share, window_share)
            SELECT DISTINCT term_id, is_new, (:substitutes)::text[], (NOT is_new)::int, 0.5
            FROM words, (VALUES (false), (true)) kinds (is_new)
            WHERE id % {NEW_SENSE_INTERVAL} = 1 AND id IN (SELECT word_id FROM samples) RETURNING term_id"""),
        {"substitutes": load_vocabulary()[VOCABULARY_SIZE : VOCABULARY_SIZE + 6].tolist()},
    ).all()
    db.execute(
        text("""UPDATE uses SET sense_id = senses.id FROM samples, words, senses
            WHERE (uses.post_id, uses.position) = (samples.post_id, samples.position) AND words.id = samples.word_id
            AND senses.term_id = words.term_id AND is_new = (samples.post_id >= :cut AND samples.post_id % 2 = 0)"""),
        {"cut": cut_id},
    )
    values: dict[str, str | int] = {
        "word": load_vocabulary()[0],
        "new": 20,
        "window": SAMPLES_PER_PERIOD,
        "reference": SAMPLES_PER_PERIOD,
    }
    store_rankings(
        db, "new_meaning", {term_id: Ranking(term_id % 17, REASONS["sense"], values) for term_id in term_ids}
    )
