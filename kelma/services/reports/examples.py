"""Choose the examples of a report's items, and redact them as exports do."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from sqlalchemy import Row

from kelma.db.reports.candidates import STORY_REJECTIONS
from kelma.db.reports.examples import UseRequest, read_uses
from kelma.db.system.stored_settings import read_thresholds
from kelma.formats.redaction import find_masked_offsets
from kelma.rendering.highlight import Offsets, extract_excerpt_context
from kelma.services.exports.lexicon import ExportSelection
from kelma.services.reports.context import Finding, ReportContext
from kelma.terms.reports.periods import Period
from kelma.terms.reports.records import Excerpt

MAX_SCANNED_SPELLINGS = 2
MIN_CANDIDATE_USES = 6  # With fewer, the whole period is scanned.
IDEAL_WORD_COUNT = 14
MAX_CONTEXT_WORDS = 12  # on each side
MAX_DAY_LOOKAHEAD = 5  # A use of another day is preferred if it is among this many best ones.
MAX_WORD_OVERLAP = 0.6  # between two examples of one item


def read_candidate_uses(
    context: ReportContext,
    findings: Sequence[Finding],
    spellings: Sequence[Sequence[Row]],
    peak_days: Sequence[date | None],
) -> list[list[Row]]:
    """Return the uses that may be examples of each of `findings`. Some are from its day in `peak_days`."""
    term_filter, max_relevance = context.selection.terms, read_thresholds(context.db).meaning
    uses_by_index: defaultdict[int, list[Row]] = defaultdict(list)
    for is_first_pass in (True, False):
        requests = [
            request
            for index, (finding, peak_day) in enumerate(zip(findings, peak_days, strict=True))
            if is_first_pass or (len(uses_by_index[index]) < MIN_CANDIDATE_USES and not finding.sense_id)
            for request in _build_requests(index, finding, spellings[index], peak_day, is_first_pass)
        ]
        for use in read_uses(context.db, requests, term_filter.source, term_filter.tag, assume_order=is_first_pass):
            if _is_attestation(use, findings[use.item_index], max_relevance):
                uses_by_index[use.item_index].append(use)
    return [uses_by_index[index] for index in range(len(findings))]


def _build_requests(
    index: int, finding: Finding, spellings: Sequence[Row], peak_day: date | None, is_first_pass: bool
) -> Iterator[UseRequest]:
    period = finding.example_period
    if is_first_pass:
        yield UseRequest(index, "picked", finding.term_id, period)
    if finding.sense_id:
        yield UseRequest(index, "sense", finding.sense_id, period)
        return
    scans = [(spelling, period) for spelling in spellings[:MAX_SCANNED_SPELLINGS]]
    if is_first_pass and period and peak_day:
        # The most frequent spelling is read from `peak_day`, and the second from the first day of `period`.
        scans = [(spellings[0], Period(peak_day, period.last_day)), scans[-1]]
    for spelling, days in scans:
        yield UseRequest(index, "word" if spelling.word_id else "phrase", spelling.word_id or finding.term_id, days)


def _is_attestation(use: Row, finding: Finding, max_relevance: float) -> bool:
    """Return whether `use` shows what `finding` says, given the verdict on that use and its sense."""
    if finding.section in ("rising", "falling"):
        return use.verdict not in STORY_REJECTIONS
    if use.verdict or finding.section == "novel":
        return use.verdict in (None, finding.section)
    if use.kind == "word":  # of a meaning that has no sense
        return use.relevance is not None and use.relevance < max_relevance
    return use.sense_id in (None, finding.sense_id) or not finding.sense_id


def select_examples(
    uses: Sequence[Row], count: int, related_terms: Sequence[str], selection: ExportSelection, shown_ids: set[int]
) -> list[Excerpt]:
    """Return `count` of `uses` with different authors and wording, and add their post ids to `shown_ids`.

    Reviewers' picks come first, then posts that the report has not shown, that have `related_terms` and a good length.
    """

    def get_sort_key(use: Row) -> tuple[bool, bool, float, int]:
        related_count = min(sum(term in use.text for term in related_terms), 2)
        length_error = abs(len(use.text.split()) - IDEAL_WORD_COUNT) / IDEAL_WORD_COUNT
        return use.kind != "picked", use.post_id in shown_ids, length_error - related_count / 2, use.post_id

    selected: list[Row] = []
    remaining = sorted(uses, key=get_sort_key)
    while remaining and len(selected) < count:
        shown_days = {other.created_at.date() for other in selected}
        use = min(
            remaining[:MAX_DAY_LOOKAHEAD], key=lambda use: use.kind != "picked" and use.created_at.date() in shown_days
        )
        remaining.remove(use)
        is_masked = not selection.unmasked and not find_masked_offsets(use.text).isdisjoint(range(use.start, use.end))
        if not is_masked and not any(_is_repetition(use, other) for other in selected):
            selected.append(use)
    shown_ids.update(use.post_id for use in selected)
    return [_build_excerpt(use, selection) for use in sorted(selected, key=lambda use: use.created_at)]


def _is_repetition(use: Row, other: Row) -> bool:
    words, other_words = set(use.text.split()), set(other.text.split())
    overlap = len(words & other_words) / len(words | other_words)
    return overlap > MAX_WORD_OVERLAP or bool(use.author and use.author == other.author)


def _build_excerpt(use: Row, selection: ExportSelection) -> Excerpt:
    """Build the excerpt of `use`. The text is masked before it is truncated, which could split a phone number."""
    before, word, after = map(
        selection.redact_text, (use.text[: use.start], use.text[use.start : use.end], use.text[use.end :])
    )
    span = Offsets(len(before), len(before + word))
    before, after = extract_excerpt_context(before + word + after, span, MAX_CONTEXT_WORDS)
    return Excerpt(
        before=before,
        word=word,
        after=after,
        day=use.created_at.date() if use.dated else None,
        source=use.source,
        author=use.author if selection.authors else None,
        url=selection.get_post_url(use),
    )
