"""The data that a reviewer needs to decide a term: the full page, and the panel beside a queue."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection, Row

from kelma.db.alerts.watchlist import find_watch_id
from kelma.db.engine import transaction
from kelma.db.reviews.entries import Entry
from kelma.db.reviews.history import Event
from kelma.db.reviews.targets import Target
from kelma.db.reviews.votes import StoredVote
from kelma.db.system.term_backlog import has_pending_work
from kelma.db.terms import examples as examples_db
from kelma.db.terms import queries as terms_db
from kelma.db.terms.concordance import Order, Period, UseFilter, list_concordance_lines
from kelma.db.terms.queries import Term, TermFilter
from kelma.records import Queue
from kelma.services.reviews.decisions import list_current_votes
from kelma.services.reviews.entries import get_term_entries
from kelma.services.reviews.history import list_term_history
from kelma.services.reviews.reviewer_votes import get_default_correction, get_own_votes, hide_other_verdicts
from kelma.services.terms.evidence import (
    PeriodUsage,
    TermProfile,
    build_term_profile,
    compute_source_rates,
    get_usage_by_period,
)
from kelma.services.terms.queues import TermListQuery, find_next_term

PAGE_CONCORDANCE_LINES = 25
PANEL_CONCORDANCE_LINES = 15


@dataclass(frozen=True)
class ConcordanceQuery:
    use_filter: UseFilter  # A period of None selects the term's default period.
    order: Order
    offset: int


@dataclass(frozen=True)
class ReviewPanel:
    term: Term
    profile: TermProfile
    usage_by_period: dict[Period, PeriodUsage] | None
    lines: Sequence[Row]
    votes: list[StoredVote]


@dataclass(frozen=True)
class ReviewPage(ReviewPanel):
    concordance_period: Period
    next_term: Term | None
    source_rates: list[tuple[str, int, float]]
    picked_examples: Sequence[Row]
    own_vote: StoredVote | None
    own_sense_votes: dict[int, StoredVote]
    correction: str | None
    is_recounting: bool
    watch_id: int | None
    entries: dict[int | None, Entry]
    history: list[Event]


def get_review_panel(term_id: int, term_filter: TermFilter, reviewer_id: int) -> ReviewPanel | None:
    """Return the evidence for `term_id` that `reviewer_id` sees in the list `term_filter`, or None if it is missing."""
    with transaction() as db:
        term = _resolve_term(db, term_id, term_filter.queue)
        if not term:
            return None
        own_vote = get_own_votes(db, reviewer_id, [term.id]).get(Target(term.id))
        use_filter = UseFilter(_get_default_period(term), tag=term_filter.tag)
        return ReviewPanel(
            term=hide_other_verdicts(term, own_vote, term_filter),
            profile=build_term_profile(db, term),
            usage_by_period=get_usage_by_period(db, term) if term.queue == "new_meaning" else None,
            lines=list_concordance_lines(db, term, use_filter, limit=PANEL_CONCORDANCE_LINES),
            votes=[] if term_filter.not_voted_by else list_current_votes(term.id),
        )


def get_review_page(
    term_id: int, list_query: TermListQuery, concordance_query: ConcordanceQuery, reviewer_id: int, check_recount: bool
) -> ReviewPage | None:
    """Return the page of `term_id` for `reviewer_id`, or None if there is no such term.

    `list_query` is the list that the term was opened from, and `concordance_query` selects its concordance lines.
    `is_recounting` is computed only if `check_recount` is true.
    """
    with transaction() as db:
        term = _resolve_term(db, term_id, list_query.filter.queue)
        if not term:
            return None
        period = concordance_query.use_filter.period or _get_default_period(term)
        use_filter = replace(concordance_query.use_filter, period=period)
        profile = build_term_profile(db, term)
        own_votes = get_own_votes(db, reviewer_id, [term.id])
        own_vote = own_votes.get(Target(term.id))
        return ReviewPage(
            term=term,
            profile=profile,
            usage_by_period=get_usage_by_period(db, term, with_examples=not profile.senses),
            lines=list_concordance_lines(
                db, term, use_filter, concordance_query.order, PAGE_CONCORDANCE_LINES, concordance_query.offset
            ),
            votes=list_current_votes(term.id),
            concordance_period=period,
            next_term=find_next_term(db, term.id, list_query),
            source_rates=compute_source_rates(db, term),
            picked_examples=examples_db.list_picked_examples(db, term.id),
            own_vote=own_vote,
            own_sense_votes={target.sense_id: vote for target, vote in own_votes.items() if target.sense_id},
            correction=get_default_correction(term, own_vote),
            is_recounting=check_recount and has_pending_work(db, term.id),
            watch_id=find_watch_id(db, term.id),
            entries=get_term_entries(term.id),
            history=list_term_history(term.id),
        )


def _resolve_term(db: Connection, term_id: int, queue: Queue | None) -> Term | None:
    """Return the term `term_id`, or the one that it was merged into, with its ranking in `queue`."""
    term = terms_db.get_term(db, term_id, queue)
    return _resolve_term(db, term.merged_into, queue) if term and term.merged_into else term


def _get_default_period(term: Term) -> Period:
    """Return the stream if `term` has uses in it, and otherwise the reference."""
    return "stream" if term.uses else "reference"
