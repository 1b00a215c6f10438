"""Update the use counters incrementally, so that each always equals a recount."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Date,
    Executable,
    FromClause,
    Select,
    Table,
    any_,
    bindparam,
    case,
    exists,
    func,
    select,
    union_all,
)
from sqlalchemy.dialects.postgresql import ARRAY, insert

from kelma.db.locks import CountsConnection
from kelma.db.tables.posts import posts, totals
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import phrase_days, phrase_uses, terms, uses, word_days, words

COUNTER_CONDITIONS = {
    "uses": ~posts.c.baseline,
    "baseline_uses": posts.c.baseline,
    "window_uses": posts.c.period == "window",
    "reference_uses": posts.c.period == "reference",
    "pruned_uses": posts.c.period == "pruned",  # A post has this period only while it is being pruned.
}
DAY = posts.c.created_at.cast(Date).label("day")
# A more frequent term is reranked only when its changes reach the Poisson standard deviation of its use count.
MAX_ALWAYS_RANKED_USES = 200


def update_counters(db: CountsConnection, post_ids: Sequence[int], sign: int) -> None:
    """Add the stored uses of `post_ids` to the counters if `sign` is 1, or subtract them if it is -1."""
    for statement in _build_counter_statements(sign):
        db.execute(statement, {"post_ids": list(post_ids)})


@functools.cache
def _build_counter_statements(sign: int) -> tuple[Executable, ...]:
    """Build the statements of `update_counters` once: for a small batch, that takes longer than running them."""
    condition = (posts.c.id == any_(bindparam("post_ids", type_=ARRAY(posts.c.id.type)))) & (posts.c.state == "done")
    return (
        *_build_period_statements(condition, sign, date_sign=sign),
        *_build_daily_statements(word_days, uses.c.word_id, sign, condition),
        *_build_daily_statements(phrase_days, phrase_uses.c.term_id, sign, condition),
    )


def update_daily_counts(
    db: CountsConnection, daily_table: Table, key_column: Column[int], sign: int, condition: ColumnElement[bool]
) -> None:
    """Add the stream uses that match `condition`, multiplied by `sign`, to `daily_table`.

    `key_column` is a column of `uses` or `phrase_uses`, and `daily_table` has a column of the same name.
    """
    for statement in _build_daily_statements(daily_table, key_column, sign, condition):
        db.execute(statement)


def _build_daily_statements(
    daily_table: Table, key_column: Column[int], sign: int, condition: ColumnElement[bool]
) -> Iterator[Executable]:
    used_keys = (
        select(key_column).join(posts, posts.c.id == key_column.table.c.post_id).where(condition, ~posts.c.baseline)
    )
    yield _build_count_upsert(
        daily_table,
        used_keys.add_columns(DAY, posts.c.source, sign * func.count()).group_by(key_column, DAY, posts.c.source),
    )
    if sign < 0:
        yield daily_table.delete().where(daily_table.c[key_column.name].in_(used_keys), daily_table.c.uses == 0)


def update_period_counts(db: CountsConnection, post_condition: ColumnElement[bool], sign: int) -> None:
    """Add the posts that match `post_condition`, multiplied by `sign`, to the counters that depend on the period.

    Moving a post between periods needs no other update.
    """
    for statement in _build_period_statements(post_condition, sign, date_sign=0):
        db.execute(statement)


def _build_period_statements(post_condition: ColumnElement[bool], sign: int, date_sign: int) -> Iterator[Executable]:
    by_word = select_count_deltas(uses.c.word_id, sign, post_condition).cte("by_word")
    word_update = words.update().where(words.c.id == by_word.c.word_id)
    word_update = word_update.values({name: words.c[name] + by_word.c[name] for name in COUNTER_CONDITIONS})
    word_deltas = word_update.returning(words.c.term_id, *list(by_word.c)[1:]).cte("word_deltas")
    deltas = union_all(select(word_deltas), select_count_deltas(phrase_uses.c.term_id, sign, post_condition)).subquery()
    yield _build_term_update(deltas, date_sign)

    group_columns = (DAY, posts.c.source, posts.c.baseline, posts.c.period)
    yield _build_count_upsert(
        totals,
        select(*group_columns, sign * func.count(), sign * func.sum(posts.c.word_count))
        .where(post_condition)
        .group_by(*group_columns),
    )
    if sign < 0:
        yield totals.delete().where(totals.c.posts == 0)


def select_count_deltas(key_column: Column[int], sign: int, *conditions: ColumnElement[bool]) -> Select:
    """Select, per value of `key_column`, the counters times `sign`, the number of uses and the first date.

    `key_column` is a column of `uses` or `phrase_uses`.
    """
    counts = [(sign * func.count().filter(condition)).label(name) for name, condition in COUNTER_CONDITIONS.items()]
    first_seen = func.min(posts.c.created_at).filter(posts.c.dated).label("first_seen")
    query = select(key_column, *counts, func.count().label("changes"), first_seen).join(
        posts, posts.c.id == key_column.table.c.post_id
    )
    return query.where(*conditions).group_by(key_column)


def apply_term_deltas(db: CountsConnection, deltas: FromClause, date_sign: int) -> None:
    """Add `deltas` to the terms' counters, and mark the terms that need ranking as stale.

    `date_sign` is 1 if the uses are added, -1 if they are removed, and 0 if they only change period.
    """
    db.execute(_build_term_update(deltas, date_sign))


def _build_term_update(deltas: FromClause, date_sign: int) -> Executable:
    sums = [func.sum(deltas.c[name]).label(name) for name in (*COUNTER_CONDITIONS, "changes")]
    first_seen = func.min(deltas.c.first_seen).label("first_seen")
    by_term = select(deltas.c.term_id, *sums, first_seen).group_by(deltas.c.term_id).subquery("by_term")

    values: dict[str, Any] = {name: terms.c[name] + by_term.c[name] for name in (*COUNTER_CONDITIONS, "changes")}
    in_stream = (terms.c.uses > 0) | (by_term.c.uses > 0)
    is_significant = (values["uses"] <= MAX_ALWAYS_RANKED_USES) | (values["changes"] >= func.sqrt(values["uses"]))
    needs_ranking = in_stream & is_significant
    if date_sign > 0:
        values["first_seen"] = func.least(terms.c.first_seen, by_term.c.first_seen)
    elif date_sign < 0:
        loses_first_use = func.coalesce(by_term.c.first_seen <= terms.c.first_seen, False)
        values |= {
            "first_seen": case((~loses_first_use, terms.c.first_seen)),
            "first_seen_stale": terms.c.first_seen_stale | loses_first_use,
        }
        needs_ranking |= loses_first_use | exists().where(senses.c.term_id == terms.c.id)
    if date_sign:
        values["changed_at"] = func.now()
    values["stale_since"] = func.coalesce(terms.c.stale_since, case((needs_ranking, func.now())))
    return terms.update().where(terms.c.id == by_term.c.term_id).values(values)


def upsert_counts(db: CountsConnection, table: Table, rows: Select) -> None:
    """Insert `rows` into `table`, adding their counts to any existing row with the same primary key."""
    db.execute(_build_count_upsert(table, rows))


def _build_count_upsert(table: Table, rows: Select) -> Executable:
    statement = insert(table).from_select(table.c.keys(), rows)
    sums = {column.name: column + statement.excluded[column.name] for column in table.c if not column.primary_key}
    return statement.on_conflict_do_update(index_elements=table.primary_key, set_=sums)
