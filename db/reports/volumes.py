"""Count the posts, words and uses of a period, from the daily counts, which outlast pruned posts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import date

from sqlalchemy import BigInteger, ColumnElement, Connection, Row, Subquery, Table, func, null, select, true, union_all

from kelma.db.bulk import build_any_condition
from kelma.db.tables.posts import totals
from kelma.db.tables.terms import phrase_days, terms, word_days, words
from kelma.terms.reports.periods import Period


def list_daily_totals(db: Connection, source: str | None) -> Sequence[Row]:
    """Return the `posts` and `words` of each `day` and `source` of the stream, or only those of `source`."""
    query = select(totals.c.day, totals.c.source, _sum(totals.c.posts), _sum(totals.c.words))
    query = query.where(~totals.c.baseline, *([totals.c.source == source] if source else []))
    return db.execute(query.group_by(totals.c.day, totals.c.source).having(func.sum(totals.c.posts) > 0)).all()


def get_baseline_totals(db: Connection) -> Row:
    """Return the `posts` and `words` of the baseline."""
    return db.execute(select(_sum(totals.c.posts), _sum(totals.c.words)).where(totals.c.baseline)).one()


def count_uses(db: Connection, term_ids: Collection[int], period: Period, source: str | None) -> Counter[int]:
    """Return the number of uses of each of `term_ids` in `period` and `source`."""
    counts = _select_daily_counts(term_ids, period, source)
    return Counter(dict(db.execute(select(counts.c.term_id, _sum(counts.c.uses)).group_by(counts.c.term_id)).all()))


def count_daily_uses(
    db: Connection, term_ids: Collection[int], period: Period, source: str | None
) -> defaultdict[int, dict[date, int]]:
    """Return the uses of each of `term_ids` on each day of `period`, in `source`."""
    counts = _select_daily_counts(term_ids, period, source)
    keys = counts.c.term_id, counts.c.day
    daily_uses: defaultdict[int, dict[date, int]] = defaultdict(dict)
    for term_id, day, use_count in db.execute(select(*keys, _sum(counts.c.uses)).group_by(*keys)).all():
        daily_uses[term_id][day] = use_count
    return daily_uses


def list_spellings(db: Connection, term_ids: Collection[int], period: Period, source: str | None) -> Sequence[Row]:
    """Return the `term_id`, `word_id` and `word` of the spellings of `term_ids` in `period`, commonest first.

    A hashtag or a phrase has one row, with no word.
    """
    counts = _select_daily_counts(term_ids, period, source)
    keys, use_count = counts.c["term_id", "word_id", "word"], func.sum(counts.c.uses)
    return db.execute(select(*keys).group_by(*keys).order_by(use_count.desc(), counts.c.word)).all()


def list_baseline_spellings(db: Connection, term_ids: Collection[int]) -> Sequence[Row]:
    """Return the rows of `list_spellings` for the baseline."""
    query = select(terms.c.id.label("term_id"), words.c.id.label("word_id"), words.c.word)
    query = query.outerjoin_from(terms, words, words.c.term_id == terms.c.id).where(
        build_any_condition(terms.c.id, term_ids)
    )
    return db.execute(query.order_by(words.c.baseline_uses.desc(), words.c.word)).all() if term_ids else []


def _select_daily_counts(term_ids: Collection[int], period: Period, source: str | None) -> Subquery:
    def build_conditions(table: Table) -> list[ColumnElement[bool]]:
        return [table.c.day.between(period.first_day, period.last_day), *([table.c.source == source] if source else [])]

    # OFFSET 0 keeps one index range per word, where a join could scan the counts of every word.
    word_counts = select(word_days).where(word_days.c.word_id == words.c.id, *build_conditions(word_days))
    days = word_counts.correlate(words).offset(0).lateral()
    word_query = select(words.c.term_id, words.c.word, *days.c["word_id", "day", "uses"]).join_from(words, days, true())
    phrase_query = select(phrase_days.c.term_id, null(), null(), *phrase_days.c["day", "uses"])
    return union_all(
        word_query.where(build_any_condition(words.c.term_id, term_ids), words.c.uses > 0),
        phrase_query.where(build_any_condition(phrase_days.c.term_id, term_ids), *build_conditions(phrase_days)),
    ).subquery()


def _sum(column: ColumnElement[int]) -> ColumnElement[int]:
    return func.coalesce(func.sum(column), 0).cast(BigInteger).label(column.name)
