"""The one-line summary of a term that lists display."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, Row

from kelma.db.terms import trends
from kelma.db.terms.examples import get_best_examples
from kelma.db.terms.queries import Term
from kelma.services.terms.timeline import Bar, build_bars, group_days_into_bins

MAX_SPARKLINE_BARS = 14


@dataclass(frozen=True)
class TermSummary:
    term: Term
    trend: list[Bar]
    example: Row | None


def build_term_summaries(db: Connection, terms: Sequence[Term]) -> list[TermSummary]:
    """Return each of `terms` with its sparkline and one example."""
    term_ids = [term.id for term in terms]
    word_counts = trends.count_words_by_day(db)
    use_counts = trends.count_uses_by_day(db, term_ids)
    examples = get_best_examples(db, term_ids)
    bins = group_days_into_bins(word_counts, MAX_SPARKLINE_BARS)
    return [
        TermSummary(term, build_bars(bins, use_counts[term.id], word_counts), examples.get(term.id)) for term in terms
    ]
