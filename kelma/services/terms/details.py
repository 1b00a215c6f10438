"""One term with its entry, senses, examples and votes, and its uses. A merged term's id resolves to its target."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row

from kelma.db.engine import snapshot
from kelma.db.reviews.entries import Entry, read_entries_by_sense
from kelma.db.reviews.votes import StoredVote
from kelma.db.taggers.tags import get_term_tag_shares
from kelma.db.terms import examples as examples_db
from kelma.db.terms import queries as terms_db
from kelma.db.terms.concordance import Order, UseFilter, list_concordance_lines
from kelma.db.terms.queries import Term
from kelma.records import TagShare
from kelma.services.reviews.decisions import list_current_votes
from kelma.services.reviews.targets import resolve_term
from kelma.services.terms.evidence import MAX_TERM_CHART_BARS
from kelma.services.terms.series import TermWithSeries, add_series

MAX_EXAMPLES = 5


@dataclass(frozen=True)
class TermDetails:
    term: TermWithSeries
    entry: Entry
    senses: list[dict[str, Any]]  # each sense's columns, with its `entry` and `examples`
    examples: Sequence[Row]
    picked_examples: Sequence[Row]
    tags: list[TagShare]
    votes: list[StoredVote]


def get_term(term_id: int) -> Term:
    """Return the term `term_id`, or raise `NotFound`."""
    with snapshot() as db:
        return _require_term(db, term_id)


def get_term_details(term_id: int) -> TermDetails:
    """Return the term `term_id` with its entry, senses, examples, tags and votes, or raise `NotFound`."""
    votes = list_current_votes(term_id)
    with snapshot() as db:
        term = _require_term(db, term_id)
        entries_by_sense = defaultdict(Entry, read_entries_by_sense(db, term.id))
        senses = [
            sense._asdict() | {"entry": entries_by_sense[sense.id], "examples": _list_examples(db, term, sense.id)}
            for sense in examples_db.list_term_senses(db, term.id)
        ]
        return TermDetails(
            term=add_series(db, [term], MAX_TERM_CHART_BARS)[0],
            entry=entries_by_sense[None],
            senses=senses,
            examples=_list_examples(db, term),
            picked_examples=examples_db.list_picked_examples(db, term.id),
            tags=get_term_tag_shares(db, term.id),
            votes=votes,
        )


def list_term_uses(term_id: int, use_filter: UseFilter, order: Order, limit: int, offset: int) -> Sequence[Row]:
    """Return one page of the uses of `term_id` within `use_filter`, sorted by `order`."""
    with snapshot() as db:
        return list_concordance_lines(db, _require_term(db, term_id), use_filter, order, limit, offset)


def _require_term(db: Connection, term_id: int) -> Term:
    """Return the term `term_id` or the one that it was merged into, or raise `NotFound`."""
    term = terms_db.get_term(db, resolve_term(db, term_id).id)
    assert term
    return term


def _list_examples(db: Connection, term: Term, sense_id: int | None = None) -> Sequence[Row]:
    """Return the newest uses of `term`, or only of its sense `sense_id`."""
    return list_concordance_lines(db, term, UseFilter(period=None, sense_id=sense_id), limit=MAX_EXAMPLES)
