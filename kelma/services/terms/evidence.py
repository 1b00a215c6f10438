"""The evidence for one term: its trend, variants, senses, tags, collocates and sources."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from sqlalchemy import Connection, Row

from kelma.db.taggers.tags import get_stream_tag_shares, get_term_tag_shares
from kelma.db.terms import trends
from kelma.db.terms.concordance import (
    Period,
    UseFilter,
    count_variant_uses,
    list_arabizi_spellings,
    list_collocates,
    list_concordance_lines,
)
from kelma.db.terms.examples import list_term_senses
from kelma.db.terms.queries import Term
from kelma.db.trends.queues import find_story_lead
from kelma.records import TagShare
from kelma.services.terms.timeline import Bar, build_bars, group_days_into_bins

MAX_TERM_CHART_BARS = 60
MAX_SENSE_CHART_BARS = 20
MAX_EXAMPLES = 4
MAX_SOURCES = 10


@dataclass(frozen=True)
class SenseEvidence:
    row: Row
    examples: Sequence[Row]
    trend: list[Bar]  # relative to the uses of all the term's senses


@dataclass(frozen=True)
class PeriodUsage:
    """The examples and collocates of a term in one period."""

    examples: Sequence[Row] | None  # None if they were not requested
    preceding_collocates: Sequence[Row]
    following_collocates: Sequence[Row]


@dataclass(frozen=True)
class TermProfile:
    trend: list[Bar]
    story_lead: Row | None  # the term that it is listed under
    variants: Sequence[Row]
    arabizi_spellings: Sequence[str]
    senses: list[SenseEvidence]
    tags: list[TagShare]
    stream_tag_fractions: dict[tuple[str, str], float]  # by tagger and label


def build_term_profile(db: Connection, term: Term) -> TermProfile:
    """Return the trend, variants, senses and tags of `term`."""
    word_counts = trends.count_words_by_day(db)
    use_counts = trends.count_uses_by_day(db, [term.id])[term.id]
    return TermProfile(
        trend=build_bars(group_days_into_bins(word_counts, MAX_TERM_CHART_BARS), use_counts, word_counts),
        story_lead=None if term.queue else find_story_lead(db, term.id),
        variants=count_variant_uses(db, term.id),
        arabizi_spellings=list_arabizi_spellings(db, term) if term.kind == "word" else (),
        senses=_build_sense_evidence(db, term, group_days_into_bins(word_counts, MAX_SENSE_CHART_BARS)),
        tags=get_term_tag_shares(db, term.id),
        stream_tag_fractions={(tag.tagger, tag.label): tag.share for tag in get_stream_tag_shares(db)},
    )


def _build_sense_evidence(db: Connection, term: Term, bins: list[list[date]]) -> list[SenseEvidence]:
    """Return each sense of `term` with its examples and its trend over `bins`."""
    rows = list_term_senses(db, term.id)
    use_counts = trends.count_sense_uses_by_day(db, [row.id for row in rows])
    totals = sum(use_counts.values(), Counter())
    return [
        SenseEvidence(row, _list_sense_examples(db, term, row), build_bars(bins, use_counts[row.id], totals))
        for row in rows
    ]


def _list_sense_examples(db: Connection, term: Term, sense: Row) -> Sequence[Row]:
    """Return examples of `sense`: from the reference if it is a known sense, and otherwise from the window."""
    use_filter = UseFilter("reference" if sense.reference_share and not sense.is_new else "window", sense_id=sense.id)
    return list_concordance_lines(db, term, use_filter, limit=MAX_EXAMPLES)


def get_usage_by_period(db: Connection, term: Term, with_examples: bool = True) -> dict[Period, PeriodUsage]:
    """Return the collocates of `term` in the reference and in the window, and its examples if `with_examples`."""
    periods: tuple[Period, ...] = ("reference", "window")
    return {
        period: PeriodUsage(
            list_concordance_lines(db, term, UseFilter(period), limit=MAX_EXAMPLES) if with_examples else None,
            *list_collocates(db, term, period),
        )
        for period in periods
    }


def compute_source_rates(db: Connection, term: Term) -> list[tuple[str, int, float]]:
    """Return the sources with the most uses of `term`, each with its use count and relative frequency."""
    word_counts = trends.count_words_by_source(db)
    use_counts = trends.count_uses_by_source(db, term.id).most_common(MAX_SOURCES)
    return [
        (source, count, count / word_counts[source]) for source, count in use_counts if count and source in word_counts
    ]
