"""Store trends, and read them back to build the queues and the history."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from datetime import date, datetime

from sqlalchemy import ColumnElement, Connection, Date, Row, Select, any_, exists, func, select, true, union_all

from kelma.db.bulk import build_any_condition, build_bulk_insert, build_recordset
from kelma.db.locks import CountsConnection
from kelma.db.ranking.period_totals import get_last_pruned_day
from kelma.db.tables.posts import posts
from kelma.db.tables.terms import phrase_uses, rankings, terms, uses, words
from kelma.db.tables.trends import trends
from kelma.db.terms.concordance import LOCATION_COLUMNS, POST_COLUMNS
from kelma.terms.trends.records import Direction, Trend

SCALAR_COLUMNS = [trends.c[field.name] for field in fields(Trend) if field.name != "post_ids"]
MAX_EXAMPLE_POSTS = 3  # from each end of a sample, in case the first ones were deleted or pruned
IS_IN_USE = (terms.c.uses + terms.c.baseline_uses > 0) & terms.c.merged_into.is_(None)


def replace_trends(db: Connection, term_ids: Collection[int], new_trends: Sequence[Trend]) -> None:
    """Replace all trends of `term_ids` with `new_trends`."""
    db.execute(trends.delete().where(build_any_condition(trends.c.term_id, term_ids)))
    if new_trends:
        db.execute(build_bulk_insert(trends, [vars(trend) for trend in new_trends]))


def list_pruned_episodes(db: Connection, term_ids: Collection[int]) -> dict[int, list[Trend]]:
    """Return the stored episodes that may have pruned posts, for `term_ids` and the terms merged into them, by id."""
    episodes: dict[int, list[Trend]] = {}
    if not (last_pruned_day := get_last_pruned_day(db)):
        return episodes
    pruned_ids = db.scalars(
        select(terms.c.id).where(build_any_condition(terms.c.id, term_ids), terms.c.pruned_uses > 0)
    ).all()
    is_requested = build_any_condition(terms.c.id, pruned_ids) | build_any_condition(terms.c.merged_into, pruned_ids)
    query = select(func.coalesce(terms.c.merged_into, terms.c.id), trends).where(terms.c.id == trends.c.term_id)
    for term_id, *values in db.execute(query.where(is_requested, trends.c.first_day <= last_pruned_day)):
        episodes.setdefault(term_id, []).append(Trend(**dict(zip(trends.c.keys(), values, strict=True))))
    return episodes


def find_changed_takeoffs(db: Connection, takeoffs: Mapping[int, datetime | None]) -> dict[int, datetime | None]:
    """Return those of `takeoffs`, by term id, that differ from the stored ones."""
    stored = db.execute(select(terms.c.id, terms.c.takeoff_at).where(build_any_condition(terms.c.id, takeoffs)))
    return {term_id: takeoffs[term_id] for term_id, takeoff_at in stored if takeoff_at != takeoffs[term_id]}


def store_takeoffs(db: CountsConnection, takeoffs: Mapping[int, datetime | None]) -> None:
    """Set the `takeoff_at` of each term id in `takeoffs`."""
    rows = build_recordset(terms, [{"id": term_id, "takeoff_at": takeoff} for term_id, takeoff in takeoffs.items()])
    db.execute(
        terms.update().where(terms.c.id == rows.c.id).values(takeoff_at=rows.c.takeoff_at, changed_at=func.now())
    )


def list_trend_statistics(db: Connection) -> list[Trend]:
    """Return all stored trends, without their `post_ids`."""
    return [Trend(**row._mapping, post_ids=()) for row in db.execute(select(*SCALAR_COLUMNS))]


def list_queue_trends(db: Connection, term_ids: Collection[int], direction: Direction) -> list[Trend]:
    """Return the trends in `direction` of those of `term_ids` that are in neither `novel` nor `misspelled`."""
    is_flagged = terms.c.word_class.is_not_distinct_from("novel") | exists().where(
        rankings.c.term_id == terms.c.id, rankings.c.queue == "misspelled"
    )
    conditions = [build_any_condition(trends.c.term_id, term_ids), *([~is_flagged] if direction == "rising" else [])]
    return _list_trends(db, _select_trends(direction, *conditions)) if term_ids else []


def list_episodes(
    db: Connection, direction: Direction, since: date | None, until: date | None, limit: int
) -> list[Trend]:
    """Return the `limit` strongest episodes that took off or faded from the day `since` to the day `until`.

    Terms that reviewers decided are noise or misspelled are left out.
    """
    query = _select_trends(
        direction,
        trends.c.scope == "episode",
        trends.c.turned_at.cast(Date).between(since or date.min, until or date.max),
        func.coalesce(terms.c.verdict, "").not_in(("noise", "misspelled")),
    )
    return _list_trends(db, query.order_by(trends.c.z_score.desc(), trends.c.term_id).limit(limit))


def _select_trends(direction: Direction, *conditions: ColumnElement[bool]) -> Select:
    query = select(trends).join(terms, terms.c.id == trends.c.term_id)
    return query.where(trends.c.direction == direction, IS_IN_USE, *conditions)


def _list_trends(db: Connection, query: Select) -> list[Trend]:
    return [Trend(**row._mapping) for row in db.execute(query)]


def get_episode_examples(db: Connection, episodes: Sequence[Trend]) -> dict[tuple[int, int], Row]:
    """Return a use from the sample of each of `episodes`, with its post, by term id and the sample's first post id."""
    rows = [
        {"term_id": episode.term_id, "post_ids": [*ids[:MAX_EXAMPLE_POSTS], *ids[-MAX_EXAMPLE_POSTS:]]}
        for episode, ids in ((episode, episode.post_ids) for episode in episodes)
    ]
    requested = build_recordset(trends, rows)
    word_term_id = select(words.c.term_id).where(words.c.id == uses.c.word_id).scalar_subquery()
    scans = (
        select(*table.c[LOCATION_COLUMNS])
        .where(table.c.post_id == any_(requested.c.post_ids), term_id == requested.c.term_id)
        .correlate(requested)
        for table, term_id in ((uses, word_term_id), (phrase_uses, phrase_uses.c.term_id))
    )
    use = union_all(*scans).limit(1).lateral()
    query = select(requested.c.term_id, requested.c.post_ids[1].label("first_post_id"), use, *POST_COLUMNS)
    query = query.select_from(requested).join(use, true()).join(posts, posts.c.id == use.c.post_id)
    return {(row.term_id, row.first_post_id): row for row in db.execute(query)}


def get_term_texts(db: Connection, term_ids: Collection[int]) -> dict[int, str]:
    """Return the spelling of each of `term_ids`."""
    return dict(db.execute(select(terms.c.id, terms.c.term).where(build_any_condition(terms.c.id, term_ids))).all())


def get_word_texts(db: Connection, word_ids: Collection[int]) -> dict[int, str]:
    """Return the spelling of each of `word_ids` that still exists."""
    return dict(db.execute(select(words.c.id, words.c.word).where(build_any_condition(words.c.id, word_ids))).all())
