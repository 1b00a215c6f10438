"""Give each finding of a report its counts, series, entry and examples."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

from sqlalchemy import Row

from kelma.db.reports import candidates, volumes
from kelma.db.reports.examples import UseRequest, read_uses
from kelma.db.reviews.entries import read_entries_by_sense, resolve_entry
from kelma.db.terms.examples import list_term_senses
from kelma.records import Queue
from kelma.services.reports.context import Finding, ReportContext
from kelma.services.reports.examples import read_candidate_uses, select_examples
from kelma.terms.reports.periods import Period, sum_by_bin
from kelma.terms.reports.records import Meaning, RelatedTerm, ReportItem

DEFAULT_EXAMPLE_COUNT = 2
MAX_EXAMPLE_COUNT = 5
MAX_VARIANTS = 4


def build_items(
    context: ReportContext, findings: Sequence[Finding], bins: Sequence[Period]
) -> dict[Queue, list[ReportItem]]:
    """Return the items of `findings` by section, each with its uses in `bins`."""
    db, selection, source = context.db, context.selection, context.selection.terms.source
    term_ids, span = {finding.term_id for finding in findings}, Period(bins[0].first_day, bins[-1].last_day)
    terms = candidates.get_terms(db, term_ids.union(*(finding.related_ids for finding in findings)))
    counts, daily_uses = context.count_uses(term_ids), volumes.count_daily_uses(db, term_ids, span, source)
    spellings = _read_spellings(context, findings, span)
    peaks = [_find_peak(daily_uses[finding.term_id], finding.example_period) for finding in findings]
    candidate_uses = read_candidate_uses(context, findings, spellings, [peak[0] if peak else None for peak in peaks])
    example_count = DEFAULT_EXAMPLE_COUNT if selection.examples is None else selection.examples
    meanings = _build_meanings(context, findings, min(example_count, 1))
    sections: defaultdict[Queue, list[ReportItem]] = defaultdict(list)
    shown_post_ids: set[int] = set()
    for finding, peak, uses, words in zip(findings, peaks, candidate_uses, spellings, strict=True):
        if len(sections[finding.section]) == context.limit or (finding.needs_example and not uses):
            continue
        term, term_counts = terms[finding.term_id], counts[finding.term_id]
        related = [RelatedTerm(term_id, selection.redact_text(terms[term_id].term)) for term_id in finding.related_ids]
        variants = [selection.redact_text(row.word) for row in words if row.word not in (None, term.term)]
        item = ReportItem(
            term_id=term.id,
            term=selection.redact_text(term.term),
            verdict=finding.sense_verdict if finding.section == "new_meaning" else term.verdict,
            uses=int(term_counts.uses),
            earlier_uses=int(term_counts.other_uses) if context.comparison else None,
            rate_ratio=term_counts.uses / term_counts.expected_uses if term_counts.other_uses else None,
            series=sum_by_bin(daily_uses[term.id], bins),
            peak=peak,
            first_seen=term.first_day,
            examples=select_examples(uses, example_count, [text for _, text in related], selection, shown_post_ids),
            variants=variants[:MAX_VARIANTS],
            related=related,
            episodes=finding.episodes,
            meaning=meanings.get(finding.sense_id),
        )
        sections[finding.section].append(_add_entry(context, item, finding.sense_id) if item.is_confirmed else item)
    return sections


def _read_spellings(context: ReportContext, findings: Sequence[Finding], span: Period) -> list[list[Row]]:
    """Return the spellings of each of `findings` in `span`, or in the baseline if its examples come from there."""
    stream_ids = {finding.term_id for finding in findings if finding.example_period and not finding.sense_id}
    stream_rows = volumes.list_spellings(context.db, stream_ids, span, context.selection.terms.source)
    baseline_ids = {finding.term_id for finding in findings if not finding.example_period}
    baseline_rows = volumes.list_baseline_spellings(context.db, baseline_ids)
    rows_by_key: defaultdict[tuple[int, bool], list[Row]] = defaultdict(list)
    for in_stream, rows in ((True, stream_rows), (False, baseline_rows)):
        for row in rows:
            rows_by_key[row.term_id, in_stream].append(row)
    return [rows_by_key[finding.term_id, bool(finding.example_period)] for finding in findings]


def _find_peak(daily_uses: Mapping[date, int], period: Period | None) -> tuple[date, int] | None:
    """Return the first day of `period` with the most uses, and their number."""
    counts = period.select_days(daily_uses) if period else {}
    return max(sorted(counts.items()), key=lambda day_count: day_count[1], default=None)


def _build_meanings(
    context: ReportContext, findings: Sequence[Finding], example_count: int
) -> dict[int | None, Meaning]:
    """Describe the sense of each of `findings` that has one, beside its term's commonest known sense, by sense id."""
    term_ids_by_sense = {finding.sense_id: finding.term_id for finding in findings if finding.sense_id}
    if not term_ids_by_sense:
        return {}
    senses = list_term_senses(context.db, *term_ids_by_sense.values())
    new_senses = [sense for sense in senses if sense.id in term_ids_by_sense]
    known_ids = {sense.term_id: sense.id for sense in reversed(senses) if not sense.is_new and sense not in new_senses}
    requests = [UseRequest(term_id, "sense", sense_id, None) for term_id, sense_id in known_ids.items()]
    known_uses: defaultdict[int, list[Row]] = defaultdict(list)
    for use in read_uses(context.db, requests, None, None, assume_order=False):
        known_uses[use.item_index] += [] if use.verdict else [use]
    return {
        sense.id: Meaning(
            window_share=sense.window_share,
            known_examples=select_examples(known_uses[sense.term_id], example_count, (), context.selection, set()),
        )
        for sense in new_senses
    }


def _add_entry(context: ReportContext, item: ReportItem, sense_id: int | None) -> ReportItem:
    """Return `item` with the definition and gloss that reviewers wrote for `sense_id`, or else for its term."""
    entry = resolve_entry(read_entries_by_sense(context.db, item.term_id), sense_id)
    return replace(item, definition=entry.definition, gloss=entry.gloss)
