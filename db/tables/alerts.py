"""The watchlist, the burst detection state, the alerts, and their webhooks and feeds."""

from sqlalchemy import (
    REAL,
    BigInteger,
    Column,
    Identity,
    Index,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
    Uuid,
    func,
    text,
)

from kelma.db.tables.columns import (
    HOT_UPDATE_OPTIONS,
    Timestamp,
    build_cascade_key,
    build_counter_column,
    build_flag_column,
    build_timestamp_column,
    metadata,
)
from kelma.db.tables.system import build_singleton_table

# It stores spellings rather than term ids, so an entry needs no use yet, and is unaffected by regrouping and merges.
watchlist = Table(
    "watchlist",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("term", Text, nullable=False),
    Column("key", Text(collation="C"), nullable=False, unique=True),  # the term, normalized
    Column("kind", Text, nullable=False),  # word, hashtag or phrase
    build_timestamp_column("created_at"),
)

# Labelled live posts that wait for alert detection. No other post can trigger an alert.
alert_queue = Table("alert_queue", metadata, build_cascade_key("post_id", "posts.id", primary_key=True))

live_stream = build_singleton_table("live_stream", build_counter_column("words"))

# A `kelma.terms.alerts.burst_detection.BurstState` for each term that has occurred in the live stream.
burst_state = Table(
    "burst_state",
    metadata,
    Column("term_id", Integer, primary_key=True, autoincrement=False),  # terms are never deleted
    Column("observations", LargeBinary, nullable=False),
    build_counter_column("live_count"),
    build_counter_column("alerted_at"),
    postgresql_with=HOT_UPDATE_OPTIONS,
)

alerts = Table(
    "alerts",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("uuid", Uuid, nullable=False, server_default=func.gen_random_uuid()),  # unique across databases
    build_cascade_key("term_id", "terms.id", index=True),
    Column("term", Text, nullable=False),  # the spelling at the time of the alert
    Column("kind", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("post_count", Integer, nullable=False),
    Column("author_count", Integer),  # null until one of its posts is pruned
    Column("times", REAL),
    Column("triggered_at", Timestamp, nullable=False),  # when its last post arrived; the cooldown starts here
    build_timestamp_column("created_at"),
)

# The posts that triggered an alert. No text is copied, so a deleted post disappears from its examples.
alert_posts = Table(
    "alert_posts",
    metadata,
    build_cascade_key("alert_id", "alerts.id", primary_key=True),
    build_cascade_key("post_id", "posts.id", primary_key=True, index=True),
    # equal to its post's `labelled_at`, until the post is edited
    Column("labelled_at", Timestamp, nullable=False),
    Column("start", SmallInteger, nullable=False),
    Column("end", SmallInteger, nullable=False),
    Column("relevance", REAL),
)

webhooks = Table(
    "webhooks",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("url", Text, nullable=False),
    Column("secret", Text, nullable=False),  # not hashed, as signing needs the secret itself
    build_flag_column("private"),  # the URL may resolve to a loopback or private address
    build_flag_column("stopped"),  # it responded with 410 Gone
    Column("outcome", Text),  # the outcome type of the last attempt
    Column("detail", Text),  # of that outcome
    Column("attempted_at", Timestamp),
    build_timestamp_column("created_at"),
)

# An alert that has yet to be delivered to a webhook.
deliveries = Table(
    "deliveries",
    metadata,
    build_cascade_key("webhook_id", "webhooks.id", primary_key=True),
    build_cascade_key("alert_id", "alerts.id", primary_key=True),
    Column("attempts", SmallInteger, nullable=False, server_default="0"),
    Column("due_at", Timestamp, server_default=func.now()),  # null once no retry is left
    Column("claim", Uuid),
    Column("leased_until", Timestamp),
    Index("deliveries_due_idx", "webhook_id", "due_at", postgresql_where=text("due_at IS NOT NULL")),
)

feed_keys = Table(
    "feed_keys",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("name", Text, nullable=False),
    Column("key_hash", Text, nullable=False, unique=True),
    build_cascade_key("account_id", "accounts.id"),  # the key is valid only while the account that created it is
    build_timestamp_column("created_at"),
)
