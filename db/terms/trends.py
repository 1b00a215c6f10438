"""Count the uses of terms, and the words of the stream, by day and by source."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date

from sqlalchemy import BigInteger, Connection, Date, Subquery, cast, func, select, union_all

from kelma.db.bulk import build_any_condition
from kelma.db.senses.storage import IS_OVERRULED
from kelma.db.tables.posts import posts, totals
from kelma.db.tables.retention import pruned_sense_days
from kelma.db.tables.terms import phrase_days, uses, word_days, words

DAY = cast(posts.c.created_at, Date)


def count_words_by_day(db: Connection) -> dict[date, int]:
    """Return the stream's word count for each day that has posts, oldest first."""
    return _count_stream_words(db, "day")


def count_words_by_source(db: Connection) -> dict[str, int]:
    """Return the stream's word count for each source."""
    return _count_stream_words(db, "source")


def _count_stream_words(db: Connection, group_column: str) -> dict:
    """Return the stream's nonzero word counts, grouped and sorted by `group_column`."""
    word_count = cast(func.sum(totals.c.words), BigInteger)
    query = (
        select(totals.c[group_column], word_count)
        .where(~totals.c.baseline)
        .group_by(totals.c[group_column])
        .having(word_count > 0)
    )
    return dict(db.execute(query.order_by(totals.c[group_column])).all())


def count_uses_by_day(db: Connection, term_ids: Sequence[int]) -> dict[int, Counter[date]]:
    """Return the daily stream use counts of each of `term_ids`."""
    counts = _select_daily_counts(term_ids)
    query = select(counts.c.term_id, counts.c.day, func.sum(counts.c.uses)).group_by(counts.c.term_id, counts.c.day)
    return _group_daily_counts(db.execute(query).all())


def count_word_uses_by_day(db: Connection, word_ids: Sequence[int]) -> Counter[date]:
    """Return the daily stream use counts of all of `word_ids` together."""
    query = select(word_days.c.day, func.sum(word_days.c.uses)).where(word_days.c.word_id.in_(word_ids))
    return Counter(dict(db.execute(query.group_by(word_days.c.day)).all()))


def count_uses_by_source(db: Connection, term_id: int) -> Counter[str]:
    """Return the stream use count of `term_id` in each source."""
    counts = _select_daily_counts([term_id])
    query = select(counts.c.source, func.sum(counts.c.uses)).group_by(counts.c.source)
    return Counter({source: int(count) for source, count in db.execute(query)})


def count_sense_uses_by_day(db: Connection, sense_ids: Sequence[int]) -> dict[int, Counter[date]]:
    """Return the daily stream use counts of each of `sense_ids`, excluding overruled uses."""
    query = (
        select(uses.c.sense_id, DAY, func.count())
        .join(posts, posts.c.id == uses.c.post_id)
        .where(uses.c.sense_id.in_(sense_ids), ~uses.c.baseline, ~IS_OVERRULED)
        .group_by(uses.c.sense_id, DAY)
    )
    pruned_query = select(*pruned_sense_days.c["sense_id", "day", "uses"]).where(
        pruned_sense_days.c.sense_id.in_(sense_ids)
    )
    return _group_daily_counts(db.execute(union_all(query, pruned_query)).all())


def _select_daily_counts(term_ids: Sequence[int]) -> Subquery:
    """Select the stored use counts of `term_ids`, by day and source."""
    word_query = (
        select(words.c.term_id, word_days.c.day, word_days.c.source, word_days.c.uses)
        .join(word_days, word_days.c.word_id == words.c.id)
        .where(build_any_condition(words.c.term_id, term_ids))
    )
    phrase_query = select(phrase_days).where(build_any_condition(phrase_days.c.term_id, term_ids))
    return union_all(word_query, phrase_query).subquery()


def _group_daily_counts(rows: Sequence[Sequence]) -> dict[int, Counter[date]]:
    """Group `rows` of id, day and count into one counter per id."""
    counts_by_id: dict[int, Counter[date]] = defaultdict(Counter)
    for owner_id, day, count in rows:
        counts_by_id[owner_id][day] += int(count)
    return counts_by_id
