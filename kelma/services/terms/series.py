"""Attach to terms their uses over time."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from kelma.db.terms import trends
from kelma.db.terms.queries import Term
from kelma.services.terms.timeline import Bar, build_bars, group_days_into_bins

DEFAULT_SERIES_BINS = 14
MAX_SERIES_BINS = 366


@dataclass(frozen=True, slots=True, kw_only=True)
class TermWithSeries(Term):
    series: list[Bar]


def add_series(db: Connection, terms: Sequence[Term], max_bins: int) -> list[TermWithSeries]:
    """Return each of `terms` with its stream uses in up to `max_bins` bins, which are the same for all."""
    word_counts = trends.count_words_by_day(db)
    bins = group_days_into_bins(word_counts, max_bins)
    use_counts = trends.count_uses_by_day(db, [term.id for term in terms] if bins else [])
    return [
        TermWithSeries(
            **{name: getattr(term, name) for name in Term.__dataclass_fields__},
            series=build_bars(bins, use_counts[term.id], word_counts),
        )
        for term in terms
    ]
