"""Store the watched words, hashtags and phrases, and resolve them to terms."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, Row, exists, func, select, true

from kelma.db.bulk import build_any_condition, build_bulk_insert
from kelma.db.tables.alerts import watchlist
from kelma.db.tables.terms import terms, words
from kelma.db.terms.grouping import HeadwordFunction, find_term_ids_by_key


def insert_watches(db: Connection, rows: Sequence[Mapping[str, str]]) -> None:
    """Insert `rows` into the watchlist, skipping existing entries."""
    db.execute(build_bulk_insert(watchlist, rows).on_conflict_do_nothing())


def count_watches(db: Connection) -> int:
    """Return the number of watchlist entries."""
    return db.execute(select(func.count()).select_from(watchlist)).scalar_one()


def list_watches(db: Connection, keys: Collection[str] | None = None) -> Sequence[Row]:
    """Return the watchlist entries with `keys`, or all entries, newest first.

    `term_id` is null and `uses` is 0 until a post has the spelling.
    """
    by_spelling = select(words.c.term_id).where(words.c.normalized == watchlist.c.key).order_by(words.c.uses.desc())
    keyed = terms.alias("keyed")
    by_key = select(func.coalesce(keyed.c.merged_into, keyed.c.id)).where(keyed.c.key == watchlist.c.key)
    term_id = func.coalesce(*(query.limit(1).correlate(watchlist).scalar_subquery() for query in (by_spelling, by_key)))
    query = select(watchlist, terms.c.id.label("term_id"), func.coalesce(terms.c.uses, 0).label("uses"))
    query = query.outerjoin_from(watchlist, terms, terms.c.id == term_id).order_by(watchlist.c.id.desc())
    return db.execute(query.where(true() if keys is None else build_any_condition(watchlist.c.key, keys))).all()


def delete_watch(db: Connection, **filters: object) -> bool:
    """Delete the watchlist entries that match `filters`, and return whether any existed."""
    return bool(db.execute(watchlist.delete().filter_by(**filters)).rowcount)


def find_watch_id(db: Connection, term_id: int) -> int | None:
    """Return the id of a watchlist entry that matches `term_id`, if there is one."""
    matches_spelling = exists().where(words.c.term_id == term_id, words.c.normalized == watchlist.c.key)
    matches_key = exists().where(terms.c.id == term_id, terms.c.key == watchlist.c.key)
    return db.scalar(select(watchlist.c.id).where(matches_spelling | matches_key).limit(1))


def get_watchlist_headwords(db: Connection, get_headword: HeadwordFunction) -> set[str]:
    """Return the headwords of the watched words, and of the spellings that reviewers pinned to their terms."""
    watched_words = words.alias("watched_words")
    watched_term_ids = select(watched_words.c.term_id).join(watchlist, watchlist.c.key == watched_words.c.normalized)
    pinned_words = select(words.c.normalized).where(words.c.term_id.in_(watched_term_ids), words.c.pinned)
    return set(map(get_headword, db.scalars(select(watchlist.c.key).filter_by(kind="word").union(pinned_words))))


def get_watched_term_ids(db: Connection, get_headword: HeadwordFunction) -> set[int]:
    """Return the ids of the watched terms.

    A word that no post has in its watched spelling is resolved by `get_headword`, so its forms with clitics match.
    """
    query = select(watchlist.c.key, watchlist.c.kind, words.c.term_id)
    rows = db.execute(query.outerjoin_from(watchlist, words, words.c.normalized == watchlist.c.key)).all()
    unmatched_keys = [get_headword(key) if kind == "word" else key for key, kind, term_id in rows if not term_id]
    return {row.term_id for row in rows if row.term_id} | set(find_term_ids_by_key(db, unmatched_keys).values())
