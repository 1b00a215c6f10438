"""How long each source's posts are kept, and what remains of the pruned ones."""

from sqlalchemy import BigInteger, Column, Date, Integer, Table, Text, Uuid

from kelma.db.tables.columns import Timestamp, build_cascade_key, build_flag_column, build_timestamp_column, metadata
from kelma.db.tables.system import build_singleton_table

# Each row is a `kelma.db.retention.rules.RetentionRule`. A source with no row keeps its posts.
retention_rules = Table(
    "retention_rules",
    metadata,
    Column("source", Text, primary_key=True),
    Column("days", Integer),
    build_flag_column("include_imports"),
    build_timestamp_column("confirmed_at"),  # when it last became stricter
)

pruning_state = build_singleton_table(
    "pruning_state",
    Column("due_at", Timestamp),  # when the next sweep starts, or the current one did; null if there is no rule
    # The sweep's position in `posts_source_idx`. A null `after_id` is the start of `source`.
    Column("source", Text, nullable=False, server_default=""),
    Column("after_time", Timestamp),
    Column("after_id", BigInteger),
)

# The daily counts of each sense's pruned uses. Its other uses are counted from `uses`.
pruned_sense_days = Table(
    "pruned_sense_days",
    metadata,
    build_cascade_key("sense_id", "senses.id", primary_key=True),
    Column("day", Date, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("uses", Integer, nullable=False),
)

# A hash of each pruned post's source, id and text. Its uses are still counted, so it is a duplicate if it is resent.
pruned_posts = Table("pruned_posts", metadata, Column("fingerprint", Uuid, primary_key=True))
