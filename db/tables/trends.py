"""The trends of terms, and the state of their detection."""

from sqlalchemy import BigInteger, Column, Date, Double, Index, Integer, Table, Text
from sqlalchemy.dialects.postgresql import ARRAY

from kelma.db.tables.columns import (
    FREQUENT_VACUUM_OPTIONS,
    Timestamp,
    build_counter_column,
    build_timestamp_column,
    metadata,
)
from kelma.db.tables.system import build_singleton_table

# Each row is a `kelma.terms.trends.records.Trend`. It stores no text, so deleting a post leaves nothing to erase.
trends = Table(
    "trends",
    metadata,
    Column("term_id", Integer, nullable=False, index=True),  # terms are never deleted
    Column("direction", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("word_id", Integer),
    *(Column(name, BigInteger, nullable=False) for name in ("uses", "posts", "words", "other_uses", "other_words")),
    Column("z_score", Double, nullable=False),
    Column("score", Double, nullable=False),
    Column("turned_at", Timestamp),
    Column("first_day", Date),
    Column("last_day", Date),
    Column("post_ids", ARRAY(BigInteger), nullable=False),
    postgresql_with=FREQUENT_VACUUM_OPTIONS,
)

# The terms whose trends are outdated. Only the holder of the ranking lock writes it.
trend_queue = Table(
    "trend_queue",
    metadata,
    Column("term_id", Integer, primary_key=True, autoincrement=False),
    build_timestamp_column("due_since"),
    Index("trend_queue_due_idx", "due_since"),
)

trend_state = build_singleton_table(
    "trend_state",
    Column("stale_since", Timestamp),  # set while the queues do not reflect the latest ranking
    build_timestamp_column("published_at"),
    # The null model, and the period sizes that it was fitted at.
    Column("dispersion", Double, nullable=False, server_default="0"),
    Column("tested_counts", ARRAY(Integer)),
    build_counter_column("fitted_window"),
    build_counter_column("fitted_reference"),
    build_counter_column("fitted_pruned_posts"),
    # The stream's post count at the last search for expressions, and at the last search of a full sample.
    build_counter_column("searched_posts"),
    build_counter_column("fully_searched_posts"),
)
