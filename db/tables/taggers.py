"""Taggers, the tagging queue, and the tags and their counts."""

from collections.abc import Mapping

from sqlalchemy import (
    REAL,
    BigInteger,
    Column,
    ForeignKey,
    Identity,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
)
from sqlalchemy.dialects.postgresql import ARRAY

from kelma.db.tables.columns import (
    FREQUENT_VACUUM_OPTIONS,
    HOT_UPDATE_OPTIONS,
    Timestamp,
    build_cascade_key,
    build_counter_column,
    build_flag_column,
    build_timestamp_column,
    metadata,
)

# A row for each version.
taggers = Table(
    "taggers",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("name", Text, nullable=False),
    Column("version", Integer, nullable=False),
    # an idempotency key, for a retry after an unacknowledged commit
    Column("token", Uuid, nullable=False, unique=True),
    Column("method", Text, nullable=False),
    Column("labels", ARRAY(Text), nullable=False),
    Column("report", Text, nullable=False),  # JSON as text, as Postgres rejects a NaN or a NUL in JSON
    Column("size", BigInteger, nullable=False),
    build_timestamp_column("created_at"),
    UniqueConstraint("name", "version"),
)

# A tagger's file, in chunks: a single value must fit in memory, and is limited to 1 GB.
tagger_parts = Table(
    "tagger_parts",
    metadata,
    build_cascade_key("tagger_id", "taggers.id", primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# A period during which one version is enabled. Ending it hides its tags at once, and workers then delete them.
taggings = Table(
    "taggings",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("tagger_id", ForeignKey("taggers.id"), unique=True),  # null once it has ended
    build_timestamp_column("enabled_at"),
    Column("ended_at", Timestamp),
    build_flag_column("swept"),
    Column("queued_from", BigInteger),  # posts with a lower id have yet to be queued; null when all are
    Column("problem", Text),  # why a worker cannot load the tagger
    build_counter_column("loads"),  # loads that started and did not finish
    Column("loading_since", Timestamp),
)


def _build_tagging_table(name: str, *columns: Column, storage: Mapping[str, float] = FREQUENT_VACUUM_OPTIONS) -> Table:
    """Build the table `name`, whose primary key starts with `tagging_id`.

    It has no foreign key, as its rows are written under the counts lock and deleted in batches.
    """
    return Table(name, metadata, Column("tagging_id", Integer, primary_key=True), *columns, postgresql_with=storage)


def _build_label_count_table(name: str, count_name: str, *key_names: str) -> Table:
    """Build the table `name`, with a counter `count_name` for each tagging, label and value of `key_names`."""
    key_columns = (Column(key_name, Integer, primary_key=True) for key_name in key_names)
    return _build_tagging_table(
        name,
        *key_columns,
        Column("label", Text, primary_key=True),
        build_counter_column(count_name),
        storage=HOT_UPDATE_OPTIONS,
    )


tagging_queue = _build_tagging_table(
    "tagging_queue",
    Column("post_id", BigInteger, primary_key=True),
    Column("claim", Uuid),
    Column("leased_until", Timestamp),
    # attempts started; a retry is a batch of one post
    Column("attempts", SmallInteger, nullable=False, server_default="0"),
)

tags = _build_tagging_table(
    "tags",
    Column("post_id", BigInteger, primary_key=True),
    build_timestamp_column("tagged_at"),
    Column("confidence", REAL, nullable=False),
    Column("label", Text, nullable=False),
)

# Exact at every commit, so that no fraction or filter has to read `uses`.
tag_totals = _build_label_count_table("tag_totals", "posts")
word_tags = _build_label_count_table("word_tags", "uses", "word_id")
term_tags = _build_label_count_table("term_tags", "uses", "term_id")
