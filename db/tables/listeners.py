"""The latest report of each live source's listener, and the channels and videos that YouTube's follows."""

from sqlalchemy import BigInteger, Column, Identity, Integer, Table, Text

from kelma.db.tables.columns import Timestamp, build_counter_column, build_flag_column, build_timestamp_column, metadata

sources = Table(
    "sources",
    metadata,
    Column("source", Text, primary_key=True),
    build_timestamp_column("reported_at"),
    Column("state", Text, nullable=False),
    build_timestamp_column("started_at"),
    Column("last_event_at", Timestamp),
    Column("last_post_at", Timestamp),
    *map(build_counter_column, ("events", "accepted", "edited", "deleted", "rejected", "reconnects", "spool_bytes")),
    Column("error", Text),
    Column("error_at", Timestamp),
    Column("daily_usage", BigInteger),
    Column("daily_limit", BigInteger),
)

youtube_targets = Table(
    "youtube_targets",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("reference", Text, nullable=False, unique=True),
    Column("baseline_size", Integer, nullable=False, server_default="0"),
    build_timestamp_column("added_at"),
    # The listener's latest report.
    Column("reported_at", Timestamp),
    Column("state", Text, nullable=False, server_default="pending"),
    Column("title", Text),
    build_counter_column("comments"),
    build_counter_column("baseline_comments"),
    build_flag_column("baseline_complete"),
)
