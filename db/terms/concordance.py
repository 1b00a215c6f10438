"""Query a term's concordance and collocates. Each query reads a bounded sample of the term's uses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from sqlalchemy import (
    REAL,
    ColumnElement,
    Connection,
    Row,
    Select,
    Subquery,
    Table,
    exists,
    false,
    func,
    literal,
    null,
    select,
    true,
    union_all,
)

from kelma.db.senses.storage import IS_OVERRULED
from kelma.db.tables.posts import posts, totals
from kelma.db.tables.reviews import examples
from kelma.db.tables.terms import build_use_join, phrase_uses, uses, words
from kelma.db.taggers.tags import TagFilter, build_post_tag_condition, build_word_tag_condition
from kelma.db.terms.queries import Term

MAX_SAMPLE_USES = 1000
MAX_ARABIZI_SPELLINGS = 20
MAX_COLLOCATES = 8  # on each side
MAX_TAG_SCAN_USES = 10_000  # per spelling
Period = Literal["stream", "window", "reference"]
Order = Literal["newest", "before", "after", "fit"]
COUNTER_BY_PERIOD = {"stream": "uses", "window": "window_uses", "reference": "reference_uses"}
LOCATION_COLUMNS = ("post_id", "position", "start", "end")
NEIGHBOUR_COLUMNS = ("previous_id", "next_id")
POST_COLUMNS = posts.c["text", "source", "author", "url", "created_at", "dated", "baseline"]


@dataclass(frozen=True, slots=True)
class UseFilter:
    """Restricts a term's uses to a period, a variant, a sense or a tag."""

    period: Period | None = "stream"  # None includes the baseline
    variant: str | None = None
    sense_id: int | None = None
    tag: TagFilter | None = None


def list_concordance_lines(
    db: Connection, term: Term, use_filter: UseFilter, order: Order = "newest", limit: int = 50, offset: int = 0
) -> Sequence[Row]:
    """Return a page of the concordance of `term`, restricted by `use_filter` and sorted by `order`.

    Posts with the same text form one row, whose `copies` counts them. Each row's `lines` is the total row count.
    """
    sampled_uses = _select_use_sample(term, use_filter)
    duplicate_key = (func.md5(posts.c.text), sampled_uses.c.start)
    is_picked = exists().where(
        examples.c.term_id == term.id, *(examples.c[key] == sampled_uses.c[key] for key in LOCATION_COLUMNS[:2])
    )
    ranked = (
        select(sampled_uses, *POST_COLUMNS, is_picked.label("picked"))
        .add_columns(func.count().over(partition_by=duplicate_key).label("copies"))
        .add_columns(
            func.row_number().over(partition_by=duplicate_key, order_by=(is_picked.desc(), posts.c.id)).label("copy")
        )
        .join_from(sampled_uses, posts, posts.c.id == sampled_uses.c.post_id)
        .subquery()
    )
    previous_word, next_word = (
        select(words.c.normalized).where(words.c.id == ranked.c[side]).scalar_subquery() for side in NEIGHBOUR_COLUMNS
    )
    sort_keys: dict[Order, list[Any]] = {
        "newest": [],
        "before": [previous_word],
        "after": [next_word],
        "fit": [ranked.c.relevance],
    }
    query = select(ranked, func.count().over().label("lines")).where(ranked.c.copy == 1)
    query = query.order_by(*sort_keys[order], ranked.c.created_at.desc(), ranked.c.post_id.desc(), ranked.c.position)
    return db.execute(query.limit(limit).offset(offset)).all()


def list_collocates(db: Connection, term: Term, period: Period) -> list[list[Row]]:
    """Return the left and the right collocates of `term` in `period`, by descending logDice (Rychlý 2008).

    A collocate must be adjacent to the term at least twice.
    """
    neighbours = select(_select_use_sample(term, UseFilter(period))).cte()
    pair_counts = union_all(
        *(
            select(literal(side).label("side"), neighbours.c[side].label("id"), func.count().label("together"))
            .group_by(neighbours.c[side])
            .having(func.count() > 1)
            for side in NEIGHBOUR_COLUMNS
        )
    ).subquery()
    counter_name = COUNTER_BY_PERIOD[period]
    dice_score = pair_counts.c.together * 1.0 / (words.c[counter_name] + getattr(term, counter_name) + 1)
    query = select(words.c.word, words.c.term_id, pair_counts).join_from(
        pair_counts, words, words.c.id == pair_counts.c.id
    )
    rows = db.execute(query.order_by(dice_score.desc(), words.c.word)).all()
    return [[row for row in rows if row.side == side][:MAX_COLLOCATES] for side in NEIGHBOUR_COLUMNS]


def count_variant_uses(db: Connection, term_id: int) -> Sequence[Row]:
    """Return each spelling of `term_id` with its stream and baseline uses, most frequent first."""
    query = select(words.c.word, (words.c.uses + words.c.baseline_uses).label("uses")).where(words.c.term_id == term_id)
    return db.execute(query.order_by(query.selected_columns.uses.desc(), words.c.word).limit(MAX_SAMPLE_USES)).all()


def list_arabizi_spellings(db: Connection, term: Term) -> Sequence[str]:
    """Return the spellings in Latin letters among the latest uses of the word `term`, most frequent first."""
    sample = _select_use_sample(term, UseFilter(period=None))
    surface_forms = (
        select(func.lower(func.substr(posts.c.text, sample.c.start + 1, sample.c.end - sample.c.start)).label("text"))
        .join_from(sample, posts, posts.c.id == sample.c.post_id)
        .subquery()
    )
    spelling = surface_forms.c.text
    query = select(spelling).where(spelling.regexp_match("^[a-z0-9]")).group_by(spelling)
    return db.scalars(query.order_by(func.count().desc(), spelling).limit(MAX_ARABIZI_SPELLINGS)).all()


def _select_use_sample(term: Term, use_filter: UseFilter) -> Subquery:
    """Select the latest uses of `term` that match `use_filter`.

    For the reference it selects the earliest, which avoids scanning the window.
    """
    candidates = (
        _select_word_uses(term, use_filter) if term.kind == "word" else _select_phrase_uses(term, use_filter)
    ).subquery()
    return (
        select(candidates)
        .order_by(*_build_scan_order(use_filter, candidates.c.post_id))
        .limit(MAX_SAMPLE_USES)
        .subquery()
    )


def _select_word_uses(term: Term, use_filter: UseFilter) -> Select:
    """Select the uses of the word `term`, with one index scan per variant and corpus (stream or baseline)."""
    use_query = select(*uses.c[(*LOCATION_COLUMNS, *NEIGHBOUR_COLUMNS, "relevance")])
    if use_filter.sense_id:
        use_query = use_query.where(uses.c.sense_id.between(use_filter.sense_id, use_filter.sense_id), ~IS_OVERRULED)
        return _restrict_to_sample(use_query, use_filter, uses.c.sense_id, uses.c.post_id)
    corpus = select(totals.c.baseline).where(_build_period_condition(totals, use_filter)).distinct().subquery()
    use_query = use_query.where(
        uses.c.word_id == words.c.id, uses.c.baseline.between(corpus.c.baseline, corpus.c.baseline)
    )
    # The `baseline` flag already restricts the query to the stream.
    remaining_filter = replace(use_filter, period=None) if use_filter.period == "stream" else use_filter
    variant_uses = _restrict_to_sample(use_query, remaining_filter, uses.c.baseline, uses.c.post_id).lateral()
    query = (
        select(variant_uses)
        .select_from(words)
        .join(corpus, true())
        .join(variant_uses, true())
        .where(words.c.term_id == term.id)
    )
    if use_filter.period:
        query = query.where(words.c[COUNTER_BY_PERIOD[use_filter.period]] > 0)
    if use_filter.tag:
        query = query.where(build_word_tag_condition(words.c.id, use_filter.tag))
    return query.where(words.c.word == use_filter.variant) if use_filter.variant else query


def _select_phrase_uses(term: Term, use_filter: UseFilter) -> Select:
    """Select the uses of the phrase `term`, with the neighbours of its first and last words."""
    post_words = select().where(uses.c.post_id == phrase_uses.c.post_id).limit(1)
    previous_id = post_words.add_columns(uses.c.previous_id).where(build_use_join(phrase_uses))
    next_id = post_words.add_columns(uses.c.next_id).where(uses.c.end == phrase_uses.c.end)
    neighbours = previous_id.label("previous_id"), next_id.label("next_id"), null().cast(REAL).label("relevance")
    query = select(*phrase_uses.c[LOCATION_COLUMNS], *neighbours).where(phrase_uses.c.term_id == term.id)
    if use_filter.period and not getattr(term, COUNTER_BY_PERIOD[use_filter.period]):
        query = query.where(false())
    return _restrict_to_sample(query, use_filter, phrase_uses.c.post_id)


def _restrict_to_sample(query: Select, use_filter: UseFilter, *index_columns: ColumnElement[Any]) -> Select:
    """Filter `query` by period and tag, sort it by `index_columns`, and limit it to the sample size.

    The last of `index_columns` is the post id. Callers fix the others to one value with BETWEEN. Given =, the planner
    drops the column from the sort key, and may scan all uses by post id, expecting an early match.
    """
    if use_filter.period:
        # A scalar subquery is evaluated row by row, so the scan stops at the limit.
        query = query.where(
            select(_build_period_condition(posts, use_filter)).where(posts.c.id == index_columns[-1]).scalar_subquery()
        )
    query = query.order_by(*_build_scan_order(use_filter, *index_columns))
    if not use_filter.tag:
        return query.limit(MAX_SAMPLE_USES)
    scanned = query.limit(MAX_TAG_SCAN_USES).correlate_except(uses, phrase_uses).subquery()
    return select(scanned).where(build_post_tag_condition(scanned.c.post_id, use_filter.tag)).limit(MAX_SAMPLE_USES)


def _build_period_condition(table: Table, use_filter: UseFilter) -> ColumnElement[bool]:
    """Return the condition that a row of `table` is in the period of `use_filter`."""
    if use_filter.period == "stream":
        return ~table.c.baseline
    return table.c.period == use_filter.period if use_filter.period else true()


def _build_scan_order(use_filter: UseFilter, *columns: ColumnElement[Any]) -> list[ColumnElement[Any]]:
    """Return a sort on `columns`: ascending for the reference, and descending otherwise."""
    return [column.asc() if use_filter.period == "reference" else column.desc() for column in columns]
