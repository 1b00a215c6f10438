"""Words, their uses, the terms that they are counted under, and the review queues."""

from sqlalchemy import (
    REAL,
    BigInteger,
    Column,
    ColumnElement,
    Date,
    Double,
    Enum,
    ForeignKey,
    FromClause,
    Identity,
    Index,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

from kelma.db.tables.columns import (
    HOT_UPDATE_OPTIONS,
    Probabilities,
    SparseReal,
    Timestamp,
    build_cascade_key,
    build_counter_column,
    build_flag_column,
    build_timestamp_column,
    metadata,
)
from kelma.records import BASES

POSITION_BUCKET_BITS = 5  # a post's uses are indexed in buckets of 32 positions

# A term is never deleted, so its id can be cited.
terms = Table(
    "terms",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("kind", Text, nullable=False, server_default="word"),  # word, hashtag, phrase or latin
    Column("key", Text(collation="C"), unique=True),  # the normalized headword; null if no new word is to join it
    Column("term", Text, nullable=False),  # the spelling to show
    Column("merged_into", ForeignKey("terms.id")),
    # Exact at every commit. `uses` leaves out the baseline.
    build_counter_column("uses"),
    build_counter_column("baseline_uses"),
    build_counter_column("window_uses"),
    build_counter_column("reference_uses"),
    build_counter_column("pruned_uses"),  # the part of `uses` whose posts were pruned
    Column("first_pruned_at", Timestamp),  # of those uses; a word term has it in `words`
    Column("counted_after", Date),  # of a phrase that was first tracked after posts up to this day were pruned
    Column("first_seen", Timestamp),  # in a dated post, of the stream or the baseline
    build_flag_column("first_seen_stale"),  # that post was removed, so the next ranking recomputes first_seen
    # Set when it is ranked.
    build_counter_column("authors"),
    Column("egyptian_share", REAL),
    Column("suggestion", Text),  # the correction that the model gives most often
    Column("word_class", Text),  # the likeliest; null for a common, established or seldom used term
    Column("class_probability", REAL),
    Column("class_reasons", JSONB(none_as_null=True)),  # a list of an English `template` and its `values`
    Column("suggested_origin", Text),  # of a new word that reads as an English loan
    build_counter_column("recounted_uses"),  # how many uses it had when its authors were last counted
    # Set by trend detection.
    Column("takeoff_at", Timestamp),
    Column("cohesion", REAL),  # of a phrase that is a fixed expression
    # Pending work.
    build_counter_column("changes"),  # uses added, removed or moved since it was ranked
    Column("stale_since", Timestamp),  # set while it waits to be ranked
    Column("meanings_stale_since", Timestamp),  # set while it waits to have its uses sampled
    # The decision that results from the reviewers' votes.
    Column("verdict", Text),
    Column("correction", Text),
    Column("decided_at", Timestamp),
    Column("unranked_at", Timestamp),  # when it last left a queue
    build_timestamp_column("changed_at"),  # the last change of any exported field
    Column("relabelled_at", Timestamp),  # when its words or senses last changed, and so possibly its tokens' labels
    Index("terms_stale_idx", "stale_since", postgresql_where=text("stale_since IS NOT NULL")),
    Index("terms_meanings_idx", "meanings_stale_since", postgresql_where=text("meanings_stale_since IS NOT NULL")),
    Index("terms_class_idx", "word_class", postgresql_where=text("word_class IS NOT NULL")),
    Index("terms_verdict_idx", "verdict", postgresql_where=text("verdict IS NOT NULL")),
    Index("terms_phrases_idx", text("split_part(key, ' ', 1)"), postgresql_where=text("kind = 'phrase'")),
    Index("terms_takeoff_idx", "takeoff_at", postgresql_where=text("takeoff_at IS NOT NULL")),
    Index("terms_merged_idx", "merged_into", postgresql_where=text("merged_into IS NOT NULL")),
    postgresql_with=HOT_UPDATE_OPTIONS,
)

words = Table(
    "words",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("word", Text(collation="C"), nullable=False, unique=True),
    Column("normalized", Text(collation="C"), nullable=False, index=True),
    Column("term_id", ForeignKey("terms.id"), nullable=False, index=True),
    build_flag_column("pinned"),  # a reviewer assigned it to its term, so regrouping skips it
    build_counter_column("uses"),
    build_counter_column("baseline_uses"),
    build_counter_column("window_uses"),
    build_counter_column("reference_uses"),
    build_counter_column("pruned_uses"),
    Column("first_pruned_at", Timestamp),
    postgresql_with=HOT_UPDATE_OPTIONS,
)

# The largest table. Its columns are ordered by width, so that no row is padded. `post_id` and `position` identify a
# use, but are not a primary key: an index with duplicate keys takes a third of the space.
uses = Table(
    "uses",
    metadata,
    # No foreign keys, which would slow inserts. `db/posts/storage.py` deletes a post's uses, and a word in use is never
    # deleted.
    Column("post_id", BigInteger, nullable=False),
    Column("word_id", Integer, nullable=False),
    # The adjacent words, if only spaces separate them from this one.
    Column("previous_id", Integer),
    Column("next_id", Integer),
    Column("sense_id", ForeignKey("senses.id", ondelete="SET NULL")),
    Column("basis", Enum(*BASES, name="basis"), nullable=False, server_default="listed"),
    Column("doubt", SparseReal),
    Column("slip", SparseReal),
    Column("relevance", REAL),
    Column("position", SmallInteger, nullable=False),
    Column("start", SmallInteger, nullable=False),
    Column("end", SmallInteger, nullable=False),
    build_flag_column("baseline"),  # copied from its post, so that an index scan can skip a large baseline
    Column("correction", Text),
    Column("confidence", REAL),
    Column("class_probabilities", Probabilities),
    Index("uses_post_idx", "post_id", text(f'("position" >> {POSITION_BUCKET_BITS})')),
    Index("uses_word_idx", "word_id", "baseline", "post_id"),
    Index("uses_pair_idx", "word_id", "next_id", postgresql_where=text("next_id IS NOT NULL")),
    Index("uses_sense_idx", "sense_id", postgresql_where=text("sense_id IS NOT NULL")),
)


def build_use_condition(
    post_id: ColumnElement[int], position: ColumnElement[int], table: FromClause = uses
) -> ColumnElement[bool]:
    """Build the condition for the use at `position` of `post_id`, whose index lookup skips the rest of a long post.

    `table` is `uses` or an alias of it.
    """
    same_bucket = table.c.position.bitwise_rshift(POSITION_BUCKET_BITS) == position.bitwise_rshift(POSITION_BUCKET_BITS)
    return (table.c.post_id == post_id) & same_bucket & (table.c.position == position)


def build_use_join(rows: FromClause) -> ColumnElement[bool]:
    """Build the condition that joins `uses` to `rows` on their `post_id` and `position`."""
    return build_use_condition(rows.c.post_id, rows.c.position)


# The uses of hashtags and Latin terms, and of the phrases that have become terms. `position` is that of the first word.
phrase_uses = Table(
    "phrase_uses",
    metadata,
    Column("term_id", ForeignKey("terms.id"), primary_key=True),
    build_cascade_key("post_id", "posts.id", primary_key=True, index=True),
    Column("position", SmallInteger, primary_key=True),
    Column("start", SmallInteger, nullable=False),
    Column("end", SmallInteger, nullable=False),
    build_flag_column("baseline"),
)


def _build_daily_count_table(name: str, key_name: str) -> Table:
    """Build the table `name`, which counts stream uses by `key_name`, UTC day and source.

    A trend reads it instead of `uses`.
    """
    key_columns = (
        Column(column_name, column_type, primary_key=True)
        for column_name, column_type in ((key_name, Integer), ("day", Date), ("source", Text))
    )
    return Table(name, metadata, *key_columns, Column("uses", Integer, nullable=False))


word_days = _build_daily_count_table("word_days", "word_id")
phrase_days = _build_daily_count_table("phrase_days", "term_id")

# A term's score in a queue. The row is kept when the term is decided, so an undo restores it at once.
rankings = Table(
    "rankings",
    metadata,
    Column("queue", Text, primary_key=True),
    Column("term_id", ForeignKey("terms.id"), primary_key=True, index=True),
    Column("score", Double, nullable=False),
    Column("reason", Text, nullable=False),  # an English template with {names} for the values
    Column("reason_values", JSONB, nullable=False),
    build_flag_column("is_suppressed"),  # it is listed under another term
    Column("story_id", Integer),  # that term, if it leads this one's story
    build_timestamp_column("entered_at"),
    Column("features", LargeBinary),  # in `novel`: what the score is recomputed from after a decision
    Index("rankings_story_idx", "story_id", postgresql_where=text("story_id IS NOT NULL")),
    Index("rankings_score_idx", "queue", "score"),
)
