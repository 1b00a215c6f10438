"""Insert, find, update and delete posts."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    Row,
    Select,
    Table,
    bindparam,
    cast,
    func,
    null,
    select,
    true,
    union_all,
)
from sqlalchemy.dialects.postgresql import insert

from kelma.db.bulk import build_any_condition, build_bulk_insert, build_upsert, copy_rows, quote_csv_field
from kelma.db.leases import UNCLAIMED
from kelma.db.locks import CountsConnection, acquire_lock
from kelma.db.posts.labelling_queue import Priority
from kelma.db.posts.purge import purge_unused_spellings
from kelma.db.ranking.periods import build_period_expression, read_periods
from kelma.db.system.model_state import record_baseline_change
from kelma.db.tables.imports import withdrawals
from kelma.db.tables.posts import posts, saved_senses, tombstones
from kelma.db.tables.reviews import examples, use_decisions, votes
from kelma.db.tables.senses import samples
from kelma.db.tables.terms import phrase_uses, uses
from kelma.db.taggers.tag_counts import remove_post_tags
from kelma.db.terms.counts import update_counters
from kelma.formats.posts import HASH_LENGTH, HASHED_ID
from kelma.records import Post

PostKey = tuple[str, str]  # source, external id
INSERT_COLUMNS = (
    "source",
    "external_id",
    "text",
    "author",
    "url",
    "created_at",
    "dated",
    "import_id",
    "baseline",
    "priority",
)
ANNOTATION_COLUMNS = (
    "labelled_at",
    "version",
    "depth",
    "period",
    "word_count",
    "egyptian_probability",
    "minhash_signature",
)
# These tables identify a word by its position in a post. Labelling regenerates only DERIVED_TABLES.
DERIVED_TABLES = (uses, phrase_uses, samples)
REVIEW_TABLES = (votes, use_decisions, examples, saved_senses)
BATCH_SIZE_POSTS = 2000
BASELINE_FETCH_SIZE_POSTS = 5000
KEY_ARRAYS = [func.string_to_array(bindparam(name), "\n") for name in ("sources", "external_ids")]
REQUESTED_KEYS = select(func.unnest(*KEY_ARRAYS).table_valued("source", "external_id").render_derived()).cte("keys")


def get_post_key(post: Post) -> PostKey:
    """Return the source and external id of `post`, which must have an id."""
    assert post.id is not None
    return post.source, post.id


def lock_ingestion(db: Connection) -> None:
    """Serialize the inserts of posts and of tombstones, which may have the same keys.

    Never wait for the counts lock while holding this one.
    """
    acquire_lock(db, "arrivals")


def find_known_posts(db: Connection, keys: Sequence[PostKey]) -> dict[PostKey, Row | None]:
    """Map each stored key in `keys` to its post's `id`, `import_id` and `text`, and each deleted key to None."""
    rows = _execute_key_query(db, _select_known_keys(), keys)
    stored: dict[PostKey, Row | None] = {(row[0], row[1]): row for row in rows}
    return stored | {(row[0], row[1]): None for row in rows if row.id is None}


def find_deleted_file_ids(db: Connection, keys: Iterable[PostKey]) -> list[PostKey]:
    """Return those of `keys` that have the form `ID~HASH`, and whose `ID` was deleted before they arrived."""
    file_keys = {key: (key[0], match[1]) for key in keys if "~" in key[1] and (match := HASHED_ID.fullmatch(key[1]))}
    deleted = {
        (row[0], row[1]) for row in _execute_key_query(db, _select_by_keys(tombstones), list(file_keys.values()))
    }
    return [key for key, file_key in file_keys.items() if file_key in deleted]


def _execute_key_query(db: Connection, query: Select | CompoundSelect, keys: Sequence[PostKey]) -> Sequence[Row]:
    """Execute `query`, which selects from `REQUESTED_KEYS`, for `keys`."""
    if not keys:
        return []
    # No key contains a line break, and one long string is several times cheaper to send than a list.
    sources, external_ids = map("\n".join, zip(*keys, strict=True))
    return db.execute(query, {"sources": sources, "external_ids": external_ids}).all()


@functools.cache
def _select_known_keys() -> CompoundSelect:
    """Select each requested key that has a post or a tombstone."""
    return union_all(_select_by_keys(posts), _select_by_keys(tombstones))


@functools.cache  # Building the query takes as long as running it.
def _select_by_keys(table: Table) -> Select:
    """Select each requested key that `table` has, with null for the columns that `table` lacks."""
    columns = (
        table.c.get(column_name, cast(null(), posts.c[column_name].type).label(column_name))
        for column_name in ("id", "import_id", "text")
    )
    key = REQUESTED_KEYS.c
    query = select(*columns).where(table.c.source == key.source, table.c.external_id == key.external_id)
    row = query.limit(1).lateral()  # The limit forces an index lookup, whatever the statistics.
    return select(REQUESTED_KEYS, row).join_from(REQUESTED_KEYS, row, true())


def insert_posts(db: Connection, new_posts: Sequence[Post], import_id: int | None, baseline: bool) -> None:
    """Queue `new_posts` in the baseline or the stream. `import_id` is None for posts that come from no file.

    A live post with no date is dated on arrival. An imported one is marked as undated, and so attests no first use.
    """
    if not new_posts:
        return
    is_live = import_id is None and not baseline
    undated_fields = f"now,{is_live}"  # Postgres reads `now` as the start of the transaction.
    shared_fields = f"{import_id or ''},{baseline},{_get_queue_priority(is_live, baseline):d}"
    lines = (  # The csv module takes three times as long.
        f"{quote_csv_field(post.source)},{quote_csv_field(post.id)},{quote_csv_field(post.text)},"
        f"{quote_csv_field(post.author)},{quote_csv_field(post.url)},"
        f"{post.created_at.isoformat() + ',true' if post.created_at else undated_fields},{shared_fields}\n"
        for post in new_posts
    )
    copy_rows(db, posts, INSERT_COLUMNS, lines, "".join)
    if baseline:
        record_baseline_change(db, len(new_posts))


def _get_queue_priority(is_live: bool, is_baseline: bool) -> Priority:
    """Return the labelling priority of a live, baseline or imported post."""
    return Priority.LIVE if is_live else Priority.BASELINE if is_baseline else Priority.IMPORT


def find_post(db: Connection, source: str, external_id: str) -> Row | None:
    """Return the post that has `external_id` in `source`, or None."""
    return db.execute(select(posts).filter_by(source=source, external_id=external_id)).first()


def find_hashed_ids(db: Connection, table: Table, source: str, file_id: str, limit: int) -> Sequence[str]:
    """Return the ids of the form `file_id~HASH` in `table`, which is `posts` or `tombstones`."""
    prefix, external_id = f"{file_id}~", table.c.external_id
    # The range uses the index. A collation that ignores punctuation puts other ids in it too.
    in_range = external_id.between(prefix + "0" * HASH_LENGTH, prefix + "f" * HASH_LENGTH)
    query = select(external_id).where(table.c.source == source, in_range)
    return db.scalars(query.where(func.left(external_id, -HASH_LENGTH) == prefix).limit(limit)).all()


def list_post_ids(db: Connection, limit: int, until: datetime | None = None, **filters: Any) -> Sequence[int]:
    """Return up to `limit` ids of posts whose columns have the values in `filters`, dated no later than `until`."""
    query = select(posts.c.id).filter_by(**filters).limit(limit)
    return db.scalars(query.where(posts.c.created_at <= until) if until else query).all()


def list_post_keys(db: Connection, post_ids: Sequence[int]) -> list[PostKey]:
    """Return the source and external id of each of `post_ids`."""
    rows = db.execute(select(posts.c.source, posts.c.external_id).where(build_any_condition(posts.c.id, post_ids)))
    return [(source, external_id) for source, external_id in rows]


def iter_baseline_texts(db: Connection) -> Iterator[str]:
    """Yield the baseline's texts. They are read in batches, as one long query would block vacuum on every table."""
    query = (
        select(posts.c.id, posts.c.text).where(posts.c.baseline).order_by(posts.c.id).limit(BASELINE_FETCH_SIZE_POSTS)
    )
    last_id = 0
    while rows := db.execute(query.where(posts.c.id > last_id)).all():
        yield from (text for _, text in rows)
        last_id = rows[-1].id


def replace_text(db: CountsConnection, post: Row, text: str, **values: Any) -> None:
    """Requeue `post` with a new `text` and column `values`.

    The reviews of its uses, and the spellings that only it had, are deleted.
    """
    with purge_unused_spellings(db, [post.id], new_text=text):
        _requeue_posts(db, [post.id], _get_queue_priority(not post.baseline, post.baseline), text=text, **values)
        for table in REVIEW_TABLES:
            db.execute(table.delete().filter_by(post_id=post.id))


def move_posts(db: CountsConnection, post_ids: Sequence[int], baseline: bool) -> None:
    """Requeue `post_ids` in the baseline or the stream. Their uses keep their votes, examples and senses."""
    if not post_ids:
        return
    save_senses(db, post_ids)
    _requeue_posts(db, post_ids, _get_queue_priority(False, baseline), baseline=baseline)


def save_senses(db: CountsConnection, post_ids: Sequence[int]) -> None:
    """Save the senses of the uses in `post_ids`, to restore when those posts are labelled again."""
    sense_assignments = select(*uses.c["post_id", "position", "sense_id"]).where(uses.c.sense_id.is_not(None))
    sense_assignments = sense_assignments.where(build_any_condition(uses.c.post_id, post_ids))
    db.execute(insert(saved_senses).from_select(saved_senses.c.keys(), sense_assignments))


def _requeue_posts(db: CountsConnection, post_ids: Sequence[int], priority: Priority, **values: Any) -> None:
    """Remove the annotations of `post_ids`, cancel any claim on them, and queue them at `priority` with `values`."""
    remove_annotations(db, post_ids)
    reset_values = dict.fromkeys(ANNOTATION_COLUMNS) | UNCLAIMED
    reset_values |= {"state": "queued", "attempts": 0, "lease_expiry_count": 0, "error": None}
    condition = build_any_condition(posts.c.id, post_ids)
    statement = posts.update().where(condition)
    db.execute(statement.values(reset_values | values | {"priority": priority, "changed_at": func.now()}))
    _record_baseline_posts_changed(db, condition)


def update_post_metadata(db: CountsConnection, post_id: int, **values: Any) -> None:
    """Set the column `values` of `post_id`, other than its text. It keeps its labels and the decisions on its uses."""
    update_counters(db, [post_id], -1)
    db.execute(posts.update().filter_by(id=post_id).values(values | {"changed_at": func.now()}))
    db.execute(
        posts.update().filter_by(id=post_id, state="done").values(period=build_period_expression(read_periods(db)))
    )
    update_counters(db, [post_id], 1)


def delete_posts(db: CountsConnection, post_ids: Sequence[int]) -> list[PostKey]:
    """Delete `post_ids` with their uses, the reviews of those, and the spellings that no other post has.

    Return the keys of the deleted posts.
    """
    with purge_unused_spellings(db, post_ids):
        remove_annotations(db, post_ids)
        statement = posts.delete().where(build_any_condition(posts.c.id, post_ids))  # It cascades to REVIEW_TABLES.
        deleted_rows = db.execute(statement.returning(posts.c.source, posts.c.external_id)).all()
    return [(source, external_id) for source, external_id in deleted_rows]


def insert_tombstones(db: Connection, keys: Sequence[PostKey]) -> None:
    """Record `keys` as deleted, so that their posts are not stored again."""
    rows = [{"source": source, "external_id": external_id} for source, external_id in keys]
    if rows:
        db.execute(build_bulk_insert(tombstones, rows).on_conflict_do_nothing())


def remove_annotations(db: CountsConnection, post_ids: Sequence[int]) -> None:
    """Subtract `post_ids` from all counts, and delete their uses, samples and tags."""
    update_counters(db, post_ids, -1)
    remove_post_tags(db, post_ids)
    _record_withdrawals(db, post_ids)
    for table in DERIVED_TABLES:
        db.execute(table.delete().where(build_any_condition(table.c.post_id, post_ids)))
    _record_baseline_posts_changed(db, build_any_condition(posts.c.id, post_ids))


def _record_withdrawals(db: Connection, post_ids: Sequence[int]) -> None:
    """Record that `post_ids` leave the labelled stream. Call it in the transaction that removes them."""
    withdrawn_keys = select(posts.c.source, posts.c.external_id).where(
        build_any_condition(posts.c.id, post_ids), ~posts.c.baseline
    )
    statement = insert(withdrawals).from_select(["source", "external_id"], withdrawn_keys)
    db.execute(build_upsert(statement, ["withdrawn_at"]))


def _record_baseline_posts_changed(db: Connection, condition: ColumnElement[bool]) -> None:
    """Add the baseline posts that match `condition` to the baseline's change count."""
    if changed_count := db.scalar(select(func.count()).where(condition, posts.c.baseline)):
        record_baseline_change(db, changed_count)
