"""Paginate and count lists of terms. Only the terms on the page are loaded in full."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

from sqlalchemy import ColumnElement, Connection, FromClause, Select, and_, any_, func, literal, select, true, union

from kelma.db.tables.posts import posts, totals
from kelma.db.tables.terms import phrase_uses, terms, uses, words
from kelma.db.terms.queries import (
    Term,
    TermFilter,
    add_variants_column,
    apply_sort,
    build_lookup_conditions,
    build_term,
    count_pending_terms,
    select_matching_terms,
    select_with_first_queue,
)
from kelma.records import Queue

MAX_COUNTED_TERMS = 2000  # examined to compute a total
MAX_POSTS_TO_SCAN = 1500


@dataclass(frozen=True)
class TermPage:
    """One page of terms, with the length of the whole list."""

    terms: list[Term]
    total: int
    # If false, `total` is a lower bound, which exceeds the page's end whenever the list does.
    total_is_exact: bool


def get_term_page(
    db: Connection,
    term_filter: TermFilter,
    sort: str,
    limit: int,
    offset: int,
    queue_sizes: Mapping[Queue, int] | None = None,
) -> TermPage:
    """Return `limit` terms that match `term_filter`, from `offset` in `sort` order, with their total.

    `queue_sizes` is the result of `count_pending_terms`, if the caller already has it.
    """
    page_terms = list_terms(db, term_filter, sort, limit + 1, offset)
    min_total = offset + len(page_terms) if page_terms else 0
    if len(page_terms) <= limit and (page_terms or not offset):
        return TermPage(page_terms, min_total, True)
    if term_filter.queue and term_filter == TermFilter(term_filter.queue, undecided=True):
        total, is_exact = (queue_sizes or count_pending_terms(db))[term_filter.queue], True
    else:
        total, is_exact = _count_terms_bounded(db, term_filter)
    return TermPage(page_terms[:limit], max(total, min_total), is_exact)


def list_terms(
    db: Connection, term_filter: TermFilter, sort: str = "score", limit: int = 50, offset: int = 0
) -> list[Term]:
    """Return `limit` terms that match `term_filter`, from `offset` in `sort` order."""
    ids = _select_sorted_ids(db, term_filter, sort).limit(limit).offset(offset).scalar_subquery()
    page = func.unnest(func.array(ids)).table_valued("id", with_ordinality="ordinal").render_derived()
    query = add_variants_column(select_with_first_queue(term_filter.queue)).join(page, page.c.id == terms.c.id)
    return [build_term(row) for row in db.execute(query.order_by(page.c.ordinal))]


def list_term_ids(db: Connection, term_filter: TermFilter, sort: str, limit: int) -> list[int]:
    """Return the ids of the first `limit` terms that match `term_filter`, in `sort` order."""
    return list(db.scalars(_select_sorted_ids(db, term_filter, sort).limit(limit)))


def _select_sorted_ids(db: Connection, term_filter: TermFilter, sort: str) -> Select:
    """Select the ids of the terms that match `term_filter`, in `sort` order."""
    query, remaining_filter = _plan_candidate_query(db, term_filter)
    # OFFSET 0 makes Postgres sort first, so that the per-term lookups stop when the page is full.
    candidate_terms = (
        apply_sort(query, term_filter, sort)
        .with_only_columns(terms.c.id, terms.c.kind)
        .offset(0)
        .correlate(None)
        .subquery()
    )
    return select(candidate_terms.c.id).where(*build_lookup_conditions(remaining_filter, candidate_terms))


def _count_terms_bounded(db: Connection, term_filter: TermFilter) -> tuple[int, bool]:
    """Return the matches of `term_filter` among `MAX_COUNTED_TERMS` candidates, and whether that count is exact."""
    query, remaining_filter = _plan_candidate_query(db, term_filter)
    candidate_terms = query.with_only_columns(terms.c.id, terms.c.kind).limit(MAX_COUNTED_TERMS).subquery()
    match_count = func.count().filter(and_(true(), *build_lookup_conditions(remaining_filter, candidate_terms)))
    count, examined_count = db.execute(select(match_count, func.count()).select_from(candidate_terms)).one()
    return count, examined_count < MAX_COUNTED_TERMS


def _plan_candidate_query(db: Connection, term_filter: TermFilter) -> tuple[Select, TermFilter]:
    """Return a query for the terms that may match `term_filter`, and the filter still to be checked for each."""
    undated_filter = replace(term_filter, since=None, until=None, source=None)
    query = select_matching_terms(replace(undated_filter, tag=None, min_tag_share=None))
    if term_filter == undated_filter:
        return query, term_filter
    count_query = select(func.coalesce(func.sum(totals.c.posts), 0), func.bool_or(totals.c.period == "pruned"))
    slice_conditions = _build_slice_conditions(term_filter, totals, totals.c.day)
    post_count, has_pruned_posts = db.execute(count_query.where(*slice_conditions)).one()
    if post_count > MAX_POSTS_TO_SCAN or has_pruned_posts:
        return query, term_filter
    # So few posts match that starting from them is faster than a lookup per term.
    post_query = select(posts.c.id).where(
        posts.c.state == "done", *_build_slice_conditions(term_filter, posts, posts.c.created_at)
    )
    return query.where(terms.c.id.in_(_select_term_ids_in_posts(post_query))), undated_filter


def _build_slice_conditions(
    term_filter: TermFilter, table: FromClause, date_column: ColumnElement[date]
) -> list[ColumnElement[bool]]:
    """Return the conditions that a row of `table` is in the stream, with the dates and source of `term_filter`."""
    date_conditions = [
        date_column >= literal(term_filter.since or date.min),
        date_column < literal(term_filter.until or date.max).op("+")(1),
    ]
    return [
        ~table.c.baseline,
        *date_conditions,
        *([table.c.source == term_filter.source] if term_filter.source else []),
    ]


def _select_term_ids_in_posts(post_query: Select) -> Select:
    """Select the ids of the terms used in the posts of `post_query`. Arrays force an index scan on each table."""
    post_ids = any_(func.array(post_query.scalar_subquery()))
    word_ids = any_(func.array(select(uses.c.word_id).where(uses.c.post_id == post_ids).scalar_subquery()))
    phrase_term_ids = select(phrase_uses.c.term_id).where(phrase_uses.c.post_id == post_ids)
    return select(union(select(words.c.term_id).where(words.c.id == word_ids), phrase_term_ids).subquery())
