"""Select the trends, new words and new meanings that a report may list. None was rejected by reviewers."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date

from sqlalchemy import (
    ColumnElement,
    Connection,
    Date,
    Integer,
    Row,
    Select,
    case,
    exists,
    func,
    null,
    select,
    true,
    union_all,
)

from kelma.db.bulk import build_any_condition
from kelma.db.tables.posts import posts
from kelma.db.tables.retention import pruned_sense_days
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import rankings, terms, uses
from kelma.db.tables.trends import trends
from kelma.db.terms.queries import TermFilter, select_matching_terms
from kelma.terms.reports.periods import Period
from kelma.terms.reports.records import CONFIRMED_VERDICTS, NewWord
from kelma.terms.trends.records import Direction, Trend

# A story may be about an ordinary word or a name, so only these verdicts reject it.
STORY_REJECTIONS = ("noise", "misspelled")
IS_NOT_REJECTED = func.coalesce(terms.c.verdict, "").not_in(STORY_REJECTIONS)
# Building this query takes longer than running it.
_select_matching_terms = functools.lru_cache(32)(select_matching_terms)


def list_episodes(
    db: Connection, term_filter: TermFilter, accepted: bool, direction: Direction, period: Period, limit: int
) -> list[Trend]:
    """Return `limit` episodes in `direction` that overlap `period`, the strongest that turned in it first.

    A fade must be over by the end of `period`.
    """
    turning_day = trends.c.first_day if direction == "rising" else trends.c.last_day
    query = _select_trends(term_filter, accepted, direction)
    query = query.where(turning_day <= period.last_day, trends.c.last_day >= period.first_day)
    order = (turning_day < period.first_day, trends.c.z_score.desc(), trends.c.term_id, turning_day)
    return [Trend(**row._mapping) for row in db.execute(query.order_by(*order).limit(limit))]


def list_queued_trends(
    db: Connection, term_filter: TermFilter, accepted: bool, direction: Direction, limit: int
) -> list[Trend]:
    """Return the `limit` strongest undated trends of the terms in the queue `direction`."""
    is_queued = exists().where(rankings.c.term_id == terms.c.id, rankings.c.queue == direction)
    query = _select_trends(term_filter, accepted, direction).where(trends.c.scope != "episode", is_queued)
    query = query.order_by(trends.c.z_score.desc(), trends.c.term_id)
    return [Trend(**row._mapping) for row in db.execute(query.limit(limit))]


def list_takeoff_term_ids(db: Connection, period: Period) -> set[int]:
    """Return the ids of the terms that took off in `period`."""
    query = select(trends.c.term_id).filter_by(direction="rising")
    return set(db.scalars(query.where(_is_in_period(trends.c.first_day, period))))


def list_new_words(
    db: Connection, term_filter: TermFilter, accepted: bool, period: Period, limit: int
) -> list[NewWord]:
    """Return `limit` new words that are first seen in `period` and `limit` others, the likeliest of each.

    The class selects them, since a word leaves the queue `novel` when its posts are pruned.
    """
    is_accepted = terms.c.verdict == "novel"
    is_predicted = (terms.c.word_class == "novel") & terms.c.verdict.is_(None)
    score_query = select(rankings.c.score).where(rankings.c.queue == "novel", rankings.c.term_id == terms.c.id)
    score = func.coalesce(score_query.correlate(terms).scalar_subquery(), terms.c.class_probability)
    probability, first_day = case((is_accepted, 1.0), else_=score).label("probability"), terms.c.first_seen.cast(Date)
    query = _select_terms(term_filter, terms.c.id, first_day, terms.c.verdict.is_not(None), probability)
    query = query.where(is_accepted if accepted else is_accepted | is_predicted)
    query = query.order_by(probability.desc(), terms.c.id).limit(limit)
    is_recent = _is_in_period(first_day, period)
    return [NewWord(*row) for row in db.execute(union_all(query.where(is_recent), query.where(is_recent.is_not(True))))]


def list_new_meanings(
    db: Connection, term_filter: TermFilter, accepted: bool, period: Period, limit: int
) -> Sequence[Row]:
    """Return the `term_id`, `sense_id` and `verdict` of `limit` new meanings, accepted ones first.

    `is_dated` is true for one that was found in `period`, or had a use in it that is now pruned. Any other sense has a
    stored use in `period`. `sense_id` is null for an accepted term that has no new sense.
    """
    covering_verdict = case((senses.c.is_new & (senses.c.created_at <= terms.c.decided_at), terms.c.verdict))
    verdict = func.coalesce(senses.c.verdict, covering_verdict)
    score_query = select(rankings.c.score).where(rankings.c.term_id == terms.c.id, ~rankings.c.is_suppressed)
    score = score_query.where(rankings.c.queue == "new_meaning").correlate(terms).scalar_subquery()
    is_accepted = verdict == "new_meaning"
    is_predicted = senses.c.is_new & verdict.is_(None) & score.is_not(None) & IS_NOT_REJECTED
    has_pruned_use = exists().where(
        pruned_sense_days.c.sense_id == senses.c.id,
        _is_in_period(pruned_sense_days.c.day, period),
        pruned_sense_days.c.source == term_filter.source if term_filter.source else true(),
    )
    is_dated = _is_in_period(senses.c.created_at.cast(Date), period) | has_pruned_use
    sense_columns = (senses.c.id.label("sense_id"), verdict.label("verdict"), is_dated.label("is_dated"))
    sense_query = _select_terms(term_filter, terms.c.id.label("term_id"), score.label("score"), *sense_columns)
    sense_query = sense_query.join(senses, senses.c.term_id == terms.c.id).where(is_dated | _has_stored_use(period))
    has_new_sense = exists().where(senses.c.term_id == terms.c.id, senses.c.is_new)
    is_decided_in_period = _is_in_period(terms.c.decided_at.cast(Date), period)
    term_query = _select_terms(
        term_filter, terms.c.id, score, null().cast(Integer), terms.c.verdict, is_decided_in_period
    )
    meanings = union_all(
        sense_query.where(is_accepted if accepted else is_accepted | is_predicted),
        term_query.where(terms.c.verdict == "new_meaning", ~has_new_sense),
    ).subquery()
    order = (meanings.c.verdict.is_(None), meanings.c.score.desc().nulls_last(), *meanings.c["term_id", "sense_id"])
    return db.execute(select(meanings).order_by(*order).limit(limit)).all()


def _has_stored_use(period: Period) -> ColumnElement[bool]:
    """Build the condition that a sense has a use in `period`. As a scalar subquery, it stops at the first match."""
    post_day = select(posts.c.created_at.cast(Date)).where(posts.c.id == uses.c.post_id).scalar_subquery()
    query = select(true()).where(uses.c.sense_id == senses.c.id, ~uses.c.baseline, _is_in_period(post_day, period))
    return query.limit(1).scalar_subquery().is_not(None)


def get_terms(db: Connection, term_ids: Collection[int]) -> dict[int, Row]:
    """Return the spelling, verdict, first day and baseline count of each of `term_ids`."""
    query = select(*terms.c["id", "term", "verdict", "baseline_uses"], terms.c.first_seen.cast(Date).label("first_day"))
    return {row.id: row for row in db.execute(query.where(build_any_condition(terms.c.id, term_ids)))}


def _is_in_period(day: ColumnElement[date], period: Period) -> ColumnElement[bool]:
    return day.between(period.first_day, period.last_day)


def _select_terms(term_filter: TermFilter, *columns: ColumnElement) -> Select:
    return _select_matching_terms(term_filter).with_only_columns(*columns)


def _select_trends(term_filter: TermFilter, accepted: bool, direction: Direction) -> Select:
    """Select the trends in `direction` of the terms that match `term_filter`, whatever its dates."""
    query = _select_terms(replace(term_filter, since=None, until=None), *trends.c)
    query = query.join(trends, trends.c.term_id == terms.c.id).where(trends.c.direction == direction)
    return query.where(terms.c.verdict.in_(CONFIRMED_VERDICTS) if accepted else IS_NOT_REJECTED)
