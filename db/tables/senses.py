"""The senses of a term, and the sampled uses from which they are induced."""

from sqlalchemy import (
    REAL,
    Column,
    ForeignKey,
    Identity,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from kelma.db.tables.columns import Timestamp, build_cascade_key, build_flag_column, build_timestamp_column, metadata

senses = Table(
    "senses",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("term_id", ForeignKey("terms.id"), nullable=False, index=True),
    build_flag_column("is_new"),
    Column("substitutes", ARRAY(Text), nullable=False, server_default="{}"),
    Column("reference_share", REAL, nullable=False, server_default="0"),
    Column("window_share", REAL, nullable=False, server_default="0"),
    build_timestamp_column("created_at"),  # a new sense found after its term was decided reopens the term
    Column("first_pruned_at", Timestamp),  # the date of its earliest pruned use
    # The decision that results from the reviewers' votes.
    Column("verdict", Text),
    Column("correction", Text),
    Column("decided_at", Timestamp),
)

# The embeddings of the uses that the model has read, for the terms that are suspects or have senses.
samples = Table(
    "samples",
    metadata,
    build_cascade_key("post_id", "posts.id", primary_key=True),
    Column("word_id", Integer, nullable=False, index=True),
    Column("log_prob", REAL),
    Column("position", SmallInteger, primary_key=True),
    Column("vector", LargeBinary),  # null if it is to be computed again
)

# The evidence of a new sense, for each form of a term that has enough uses in both periods.
form_evidence = Table(
    "form_evidence",
    metadata,
    Column("term_id", ForeignKey("terms.id"), primary_key=True),
    Column("key", Text(collation="C"), primary_key=True),
    Column("window_use_count", Integer, nullable=False),
    Column("reference_use_count", Integer, nullable=False),
    Column("count_features", JSONB, nullable=False),
    Column("model_features", JSONB(none_as_null=True)),  # null until the model tests it
    build_flag_column("is_suspect"),
    build_flag_column("is_discovery"),  # as of its last comparison
)

# Terms whose suspects the model has yet to test, or whose senses may be out of date.
comparison_queue = Table(
    "comparison_queue",
    metadata,
    Column("term_id", ForeignKey("terms.id"), primary_key=True),
    Column("due_since", Timestamp, nullable=False),
    Column("priority", Integer),  # the lowest is compared first; null until the suspects are chosen again
)
