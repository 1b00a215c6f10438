"""Votes, decisions on single uses, the entries that reviewers write, and each term's history."""

from sqlalchemy import (
    Column,
    ForeignKey,
    Identity,
    Index,
    Integer,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

from kelma.db.tables.columns import Timestamp, build_cascade_key, build_flag_column, build_timestamp_column, metadata

# One action by one reviewer, on one or more terms. It is the unit of undo.
changes = Table(
    "changes",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("account_id", ForeignKey("accounts.id"), nullable=False, index=True),
    build_timestamp_column("created_at"),
    Column("undone_at", Timestamp),
)

# A vote targets a term, one of its senses, or one use. It is never overwritten: an undo sets `changes.undone_at`.
votes = Table(
    "votes",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("change_id", ForeignKey("changes.id"), nullable=False, index=True),
    Column("term_id", ForeignKey("terms.id"), nullable=False, index=True),  # updated by a merge or a split
    # never updated, so that a split can return a merged term's votes to it
    Column("original_term_id", ForeignKey("terms.id"), nullable=False),
    Column("sense_id", ForeignKey("senses.id"), index=True),
    build_cascade_key("post_id", "posts.id", nullable=True, index=True),
    Column("position", SmallInteger),
    Column("verdict", Text, nullable=False),
    Column("correction", Text),
    Column("note", Text),
    build_flag_column("settles"),  # an admin's vote that resolves a disagreement
    build_flag_column("disputed"),  # it conflicts with another current vote, and no admin has resolved that
    Index("votes_disputed_idx", "term_id", postgresql_where=text("disputed")),
)

# The decision that results from the votes on one use. Terms and senses have columns of the same names.
use_decisions = Table(
    "use_decisions",
    metadata,
    build_cascade_key("post_id", "posts.id", primary_key=True),
    Column("position", SmallInteger, primary_key=True),
    Column("verdict", Text, nullable=False),
    Column("correction", Text),
    build_timestamp_column("decided_at"),
)

# The spellings of a term that was decided `misspelled` and then merged. That term's decision still covers them.
misspellings = Table(
    "misspellings",
    metadata,
    build_cascade_key("word_id", "words.id", primary_key=True),
    Column("term_id", ForeignKey("terms.id"), nullable=False, index=True),
)

entries = Table(
    "entries",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("term_id", ForeignKey("terms.id"), nullable=False),
    Column("sense_id", ForeignKey("senses.id")),
    Column("headword", Text),
    Column("part_of_speech", Text),
    Column("definition", Text),
    Column("standard_equivalent", Text),
    Column("gloss", Text),
    Column("register", Text),
    Column("origin", Text),
    build_timestamp_column("changed_at"),
    UniqueConstraint("term_id", "sense_id", postgresql_nulls_not_distinct=True),
)

# The uses that reviewers picked as a term's best examples.
examples = Table(
    "examples",
    metadata,
    Column("term_id", ForeignKey("terms.id"), primary_key=True),
    build_cascade_key("post_id", "posts.id", primary_key=True, index=True),
    Column("position", SmallInteger, primary_key=True),
)

history = Table(
    "history",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("change_id", ForeignKey("changes.id"), nullable=False, index=True),
    Column("term_id", ForeignKey("terms.id"), nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("details", JSONB, nullable=False, server_default="{}"),
)
