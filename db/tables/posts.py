"""Posts, which also serve as the labelling queue, and the records of deleted posts."""

from sqlalchemy import (
    REAL,
    BigInteger,
    Boolean,
    Column,
    Date,
    Identity,
    Index,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    text,
    true,
)

from kelma.db.tables.columns import (
    FREQUENT_VACUUM_OPTIONS,
    Timestamp,
    build_cascade_key,
    build_counter_column,
    build_flag_column,
    build_timestamp_column,
    metadata,
)

posts = Table(
    "posts",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("source", Text, nullable=False),
    Column("external_id", Text, nullable=False),  # the id that clients use
    Column("text", Text, nullable=False),
    Column("author", Text),
    Column("url", Text),
    build_timestamp_column("created_at"),
    Column("dated", Boolean, nullable=False, server_default=true()),  # false for an imported row with no date
    build_timestamp_column("received_at"),
    Column("changed_at", Timestamp),  # the last edit, move or rescoring; null if there was none
    build_flag_column("baseline"),
    Column("import_id", Integer),  # no foreign key, which would slow inserts; only an empty import is deleted
    # Queue state.
    Column("state", Text, nullable=False, server_default="queued"),  # queued, done or failed
    Column("priority", SmallInteger),  # set while it waits for a worker; the lowest value is claimed first
    Column("claim", Uuid),
    Column("leased_until", Timestamp),
    Column("attempts", SmallInteger, nullable=False, server_default="0"),  # failures; a retry uses a smaller batch
    # expired leases that were not counted as attempts
    Column("lease_expiry_count", SmallInteger, nullable=False, server_default="0"),
    Column("error", Text),
    # Labelling results, which are set while the state is `done`.
    Column("labelled_at", Timestamp),
    Column("version", Integer),  # the model state's version when it was labelled; null for the baseline
    Column("depth", Text),
    Column("period", Text),  # window, reference or outside
    Column("word_count", SmallInteger),
    Column("egyptian_probability", REAL),
    Column("minhash_signature", LargeBinary),  # near-duplicates share a part of it
    UniqueConstraint("source", "external_id"),
    Index("posts_waiting_idx", "priority", "id", postgresql_where=text("priority IS NOT NULL")),
    Index("posts_claimed_idx", "claim", postgresql_where=text("claim IS NOT NULL")),
    Index("posts_failed_idx", "id", postgresql_where=text("state = 'failed'")),
    Index("posts_version_idx", "version", postgresql_where=text("version IS NOT NULL")),
    Index("posts_stream_idx", "created_at", "id", postgresql_where=text("state = 'done' AND NOT baseline")),
    Index("posts_labelled_idx", "labelled_at", postgresql_where=text("state = 'done' AND NOT baseline")),
    Index(
        "posts_source_idx", "source", "created_at", "id", postgresql_where=text("state != 'queued' AND NOT baseline")
    ),
    Index("posts_expiry_idx", "received_at", postgresql_where=text("source = 'youtube' AND import_id IS NULL")),
    Index("posts_import_idx", "import_id", "state", postgresql_where=text("import_id IS NOT NULL")),
    Index("posts_author_idx", "author", postgresql_where=text("author IS NOT NULL")),
    postgresql_with=FREQUENT_VACUUM_OPTIONS,
)

# The other imports that supplied a post, with null for the live stream. A post is kept while any supplier remains.
post_references = Table(
    "post_references",
    metadata,
    build_cascade_key("post_id", "posts.id"),
    Column("import_id", Integer, index=True),
    UniqueConstraint("post_id", "import_id", postgresql_nulls_not_distinct=True),
)

# The senses of a moved post's uses, until it is labelled again.
saved_senses = Table(
    "saved_senses",
    metadata,
    build_cascade_key("post_id", "posts.id", primary_key=True),
    Column("position", SmallInteger, primary_key=True),
    build_cascade_key("sense_id", "senses.id", index=True),
)

# The keys of deleted posts, which are not stored again if they are resent.
tombstones = Table(
    "tombstones",
    metadata,
    Column("source", Text, primary_key=True),
    Column("external_id", Text, primary_key=True),
    build_timestamp_column("deleted_at", index=True),
)

# The scope of each author's deletion, which also applies to the posts of a backup that is restored later.
author_deletions = Table(
    "author_deletions",
    metadata,
    Column("author_hash", LargeBinary, primary_key=True),  # SHA-256 of the name
    build_timestamp_column("deleted_at", primary_key=True),
    Column("source", Text),  # null for every source
    Column("until", Timestamp),  # the latest `created_at` that is deleted; null for no limit
    build_flag_column("includes_baseline"),
)

# Counts of labelled posts and their words: the denominators of every rate. Pruned posts have the period `pruned`.
totals = Table(
    "totals",
    metadata,
    Column("day", Date, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("baseline", Boolean, primary_key=True),
    Column("period", Text, primary_key=True),
    build_counter_column("posts"),
    build_counter_column("words"),
)
