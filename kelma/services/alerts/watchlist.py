"""Manage the watchlist of words, hashtags and phrases, which need not occur in any post yet."""

from collections.abc import Sequence

from sqlalchemy import Row

from kelma.db.alerts import watchlist as watchlist_db
from kelma.db.engine import transaction
from kelma.db.locks import acquire_lock
from kelma.errors import Conflict, Message, NotFound
from kelma.services.reviews.word_lists import ensure_term_id
from kelma.terms.latin_terms import is_latin_term, parse_any_term
from kelma.text.normalization import normalize_orthography

MAX_WATCH_COUNT = 1000


def add_watches(raw_terms: Sequence[str]) -> Sequence[Row]:
    """Add `raw_terms` to the watchlist atomically, and return their entries. An existing entry is unchanged."""
    entries = {entry["key"]: entry for entry in map(_parse_watch, raw_terms)}
    with transaction() as db:
        acquire_lock(db, "watchlist")
        if entries:
            watchlist_db.insert_watches(db, list(entries.values()))
        if watchlist_db.count_watches(db) > MAX_WATCH_COUNT:
            raise Conflict(
                Message("The watchlist holds {limit:,} entries at most. Remove some first.", limit=MAX_WATCH_COUNT)
            )
        for phrase in (entry["term"] for entry in entries.values() if entry["kind"] == "phrase"):
            # A phrase is counted only once it is a term. One transaction each lets labelling continue.
            ensure_term_id(phrase)
        return watchlist_db.list_watches(db, entries)


def _parse_watch(raw_term: str) -> dict[str, str]:
    """Return the watchlist columns for `raw_term`.

    A term that no post could match is rejected, because its lack of alerts would be misleading.
    """
    term = parse_any_term(raw_term)
    arabic_kind = "hashtag" if term[0] == "#" else "phrase" if " " in term else "word"
    return {
        "term": term,
        "key": normalize_orthography(term),
        "kind": "latin" if is_latin_term(term) else arabic_kind,
    }


def list_watches() -> Sequence[Row]:
    """Return every watchlist entry."""
    with transaction() as db:
        return watchlist_db.list_watches(db)


def remove_watch(entry: int | str) -> None:
    """Remove the watchlist `entry`, given as its id or its spelling."""
    filters = {"id": entry} if isinstance(entry, int) else {"key": _parse_watch(entry)["key"]}
    with transaction() as db:
        if not watchlist_db.delete_watch(db, **filters):
            raise NotFound(Message("{entry!r} is not on the watchlist.", entry=entry))
