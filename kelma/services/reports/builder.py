"""Build the report on a period from one database snapshot, and export it as a file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime

from sqlalchemy import Connection, Row

from kelma.db.engine import snapshot
from kelma.db.reports import volumes
from kelma.db.taggers.versions import list_enabled_taggers
from kelma.records import Queue
from kelma.rendering.documents import HTML_MEDIA_TYPE, render_document
from kelma.services.exports.lexicon import ExportSelection
from kelma.services.exports.streaming import Export
from kelma.services.reports import sections
from kelma.services.reports.context import ReportContext
from kelma.services.reports.items import build_items
from kelma.services.system.status import get_status
from kelma.terms.reports.periods import Period, build_bins, get_previous_period, resolve_period, sum_by_bin
from kelma.terms.reports.records import Report, ReportItem, Volume
from kelma.terms.reports.selection import select_comparison

DEFAULT_ITEM_COUNT = 10
MAX_ITEM_COUNT = 50
SECTIONS: tuple[Queue, ...] = ("rising", "novel", "new_meaning", "falling")


def build_report(
    selection: ExportSelection, limit: int = DEFAULT_ITEM_COUNT, default_day_count: int | None = None
) -> Report:
    """Return the report on the dates of `selection`, with up to `limit` items in each section.

    With no dates it covers the whole stream, or its last `default_day_count` days.
    """
    term_filter, now = selection.terms, datetime.now(UTC)
    with snapshot() as db:
        totals = volumes.list_daily_totals(db, term_filter.source)
        stream = Period(min(row.day for row in totals), max(row.day for row in totals)) if totals else None
        today = Period(now.date(), now.date())
        period = resolve_period(term_filter.since, term_filter.until, stream or today, default_day_count)
        previous = get_previous_period(period)
        previous = previous and stream and previous.intersect(stream)
        volume, baseline = _sum_volume(totals, period), Volume(None, *volumes.get_baseline_totals(db))
        comparison = select_comparison(volume, _sum_volume(totals, previous) if previous else None, baseline)
        bins = build_bins(period, stream) if stream else []
        items: dict[Queue, list[ReportItem]] = {}
        if stream and volume.words:
            selection = replace(selection, terms=replace(term_filter, since=period.first_day, until=period.last_day))
            items = _build_sections(ReportContext(db, selection, limit, stream, period, volume, comparison), bins)
        filters = _describe_filters(db, selection)
    daily_posts: Counter[date] = Counter()
    daily_words: Counter[date] = Counter()
    posts_by_source: Counter[str] = Counter()
    for row in totals:
        daily_posts[row.day] += row.posts
        daily_words[row.day] += row.words
        posts_by_source[row.source] += row.posts if row.day in period else 0
    return Report(
        period=period,
        stream=stream,
        volume=volume,
        comparison=comparison,
        bins=bins,
        post_series=sum_by_bin(daily_posts, bins),
        word_series=sum_by_bin(daily_words, bins),
        posts_by_source=dict((+posts_by_source).most_common()),
        sections={section: items.get(section, []) for section in SECTIONS},
        filters=filters,
        is_masked=not selection.unmasked,
        created_at=now,
    )


def export_report(
    selection: ExportSelection, language: str = "en", limit: int = DEFAULT_ITEM_COUNT, title: str | None = None
) -> Export:
    """Return the report on `selection` as one self-contained HTML file in `language`, headed `title`."""
    report, backlog = build_report(selection, limit), get_status().queued
    html = render_document("report.html", language, report=report, title=title, backlog=backlog)
    filename = f"kelma-report-{report.period.first_day}-{report.period.last_day}-{language}.html"
    return Export(filename, HTML_MEDIA_TYPE, iter([html.encode()]), backlog, report.created_at)


def _sum_volume(totals: Sequence[Row], period: Period) -> Volume:
    rows = [row for row in totals if row.day in period]
    return Volume(period, sum(row.posts for row in rows), sum(row.words for row in rows))


def _build_sections(context: ReportContext, bins: Sequence[Period]) -> dict[Queue, list[ReportItem]]:
    findings = [
        *sections.find_stories(context, "rising"),
        *sections.find_new_words(context),
        *sections.find_new_meanings(context),
        *sections.find_stories(context, "falling"),
    ]
    return build_items(context, findings, bins)


def _describe_filters(db: Connection, selection: ExportSelection) -> dict[str, str | float]:
    """Return the filters of `selection` that are in effect, other than its dates."""
    term_filter, tag = selection.terms, selection.terms.tag
    filters = {name: getattr(term_filter, name) for name in ("source", "search", "min_egyptian", "min_tag_share")}
    if tag:
        tagger_names = {tagger.id: tagger.name for tagger in list_enabled_taggers(db)}
        filters["tag"] = f"{tagger_names.get(tag.tagging_id, '')}:{tag.label}"
    return {name: value for name, value in (filters | {"accepted": selection.accepted}).items() if value}
