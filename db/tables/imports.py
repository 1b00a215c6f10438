"""Imported files, and the posts that left the labelled stream."""

from sqlalchemy import Column, Identity, Integer, Table, Text
from sqlalchemy.dialects.postgresql import ARRAY

from kelma.db.tables.columns import Timestamp, build_counter_column, build_flag_column, build_timestamp_column, metadata
from kelma.db.tables.messages import MessageText

imports = Table(
    "imports",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("name", Text, nullable=False),
    build_flag_column("baseline"),
    build_counter_column("added"),
    build_counter_column("repeated"),
    build_counter_column("rejected"),
    build_counter_column("not_arabic"),
    build_counter_column("unreadable"),  # files
    Column("problems", ARRAY(MessageText), nullable=False, server_default="{}"),  # the first few
    build_timestamp_column("created_at"),
    Column("finished_at", Timestamp),  # null while the import is in progress
)

# Posts that left the labelled stream, even if only to be labelled again, for incremental exports to report. Unlike a
# tombstone, a row here does not prevent its post from being stored again.
withdrawals = Table(
    "withdrawals",
    metadata,
    Column("source", Text, primary_key=True),
    Column("external_id", Text, primary_key=True),
    build_timestamp_column("withdrawn_at", index=True),
)
