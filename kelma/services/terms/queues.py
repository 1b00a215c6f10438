"""Pages of a term list, and the rows of a queue as one reviewer sees them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from kelma.db.engine import snapshot, transaction
from kelma.db.reviews.targets import Target
from kelma.db.terms import pagination, trends
from kelma.db.terms import queries as terms_db
from kelma.db.terms.pagination import TermPage
from kelma.db.terms.queries import Term, TermFilter
from kelma.records import Queue
from kelma.services.reviews.reviewer_votes import get_default_correction, get_own_votes, hide_other_verdicts
from kelma.services.taggers.registry import list_tag_choices
from kelma.services.terms.phrases import find_untracked_phrase
from kelma.services.terms.series import DEFAULT_SERIES_BINS, add_series
from kelma.services.terms.summaries import TermSummary, build_term_summaries

PAGE_SIZE_TERMS = 50
MAX_ORDERED_IDS = 500  # A term's neighbours in a list are searched for among this many of its first terms.


@dataclass(frozen=True)
class TermListQuery:
    filter: TermFilter
    sort: str
    offset: int


@dataclass(frozen=True)
class QueueRow:
    summary: TermSummary
    correction: str | None  # saved with the verdict "misspelled" unless the reviewer edits it


@dataclass(frozen=True)
class QueuePage:
    rows: list[QueueRow]
    page: TermPage
    counts: dict[Queue, int]  # of undecided terms
    sources: list[str]
    tags: list[tuple[str, str]]  # tagger and label


@dataclass(frozen=True)
class QueueUpdate:
    """The parts of a queue's page that a vote or an undo changes."""

    rows: list[QueueRow]
    page: TermPage
    counts: dict[Queue, int]
    ordered_ids: list[int]


def list_terms(query: TermListQuery, limit: int, max_bins: int = DEFAULT_SERIES_BINS) -> TermPage:
    """Return up to `limit` terms that match `query`, each with a series of up to `max_bins`, and their total count.

    A search with no other filter also finds a phrase that is not tracked, and lists it first.
    """
    search, offset = query.filter.search, query.offset
    with snapshot() as db:
        match = search and query.filter == TermFilter(search=search) and find_untracked_phrase(db, search, max_bins)
        extra_terms = [match.term] if match and not offset else []
        stored_offset = offset - 1 if match and offset else offset
        page = pagination.get_term_page(db, query.filter, query.sort, limit - len(extra_terms), stored_offset)
        terms = [*extra_terms, *add_series(db, page.terms, max_bins)]
        return TermPage(list(terms), page.total + bool(match), page.total_is_exact)


def get_queue_page(query: TermListQuery, reviewer_id: int) -> QueuePage:
    """Return one page of `query` as `reviewer_id` sees it, with the choices for its source and tag filters."""
    with transaction() as db:
        counts = terms_db.count_pending_terms(db)
        page = pagination.get_term_page(db, query.filter, query.sort, PAGE_SIZE_TERMS, query.offset, counts)
        rows = _build_queue_rows(db, page.terms, query.filter, reviewer_id)
        return QueuePage(rows, page, counts, list(trends.count_words_by_source(db)), list_tag_choices(db))


def get_queue_update(terms: Sequence[Term], query: TermListQuery, reviewer_id: int, with_order: bool) -> QueueUpdate:
    """Return the rows of `terms` as `reviewer_id` sees them, and the current counts of the list `query`.

    If `with_order` is true, the list's ordered ids are included, so that missing rows can be inserted.
    """
    with transaction() as db:
        counts = terms_db.count_pending_terms(db)
        return QueueUpdate(
            rows=_build_queue_rows(db, terms, query.filter, reviewer_id),
            page=pagination.get_term_page(db, query.filter, query.sort, PAGE_SIZE_TERMS, 0, counts),
            counts=counts,
            ordered_ids=pagination.list_term_ids(db, query.filter, query.sort, MAX_ORDERED_IDS) if with_order else [],
        )


def find_next_term(db: Connection, term_id: int, query: TermListQuery) -> Term | None:
    """Return the term after `term_id` in the queue of `query`, or the first term if `term_id` is not listed."""
    if not (query.filter.queue or query.filter.word_class):
        return None
    term_ids = pagination.list_term_ids(db, query.filter, query.sort, MAX_ORDERED_IDS)
    later_ids = term_ids[term_ids.index(term_id) + 1 :] if term_id in term_ids else term_ids
    return terms_db.get_term(db, later_ids[0], query.filter.queue) if later_ids else None


def _build_queue_rows(
    db: Connection, terms: Sequence[Term], term_filter: TermFilter, reviewer_id: int
) -> list[QueueRow]:
    """Build a row for each of `terms`, with the verdict and correction that `reviewer_id` should see."""
    own_votes = get_own_votes(db, reviewer_id, [term.id for term in terms])
    visible_terms = [hide_other_verdicts(term, own_votes.get(Target(term.id)), term_filter) for term in terms]
    return [
        QueueRow(summary, get_default_correction(summary.term, own_votes.get(Target(summary.term.id))))
        for summary in build_term_summaries(db, visible_terms)
    ]
