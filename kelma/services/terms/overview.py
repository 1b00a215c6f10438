"""The Overview page: the live report, with the work that waits for reviewers."""

from dataclasses import dataclass

from kelma.db.engine import transaction
from kelma.db.terms.queries import count_pending_terms
from kelma.db.terms.trends import count_words_by_source
from kelma.records import Queue
from kelma.services.exports.lexicon import ExportSelection
from kelma.services.reports.builder import build_report
from kelma.services.system.status import Status, get_status
from kelma.services.taggers.registry import list_tag_choices
from kelma.terms.reports.periods import Period, resolve_period
from kelma.terms.reports.records import Report

DEFAULT_DAY_COUNT = 7
PRESET_DAY_COUNTS = (DEFAULT_DAY_COUNT, 30, None)


@dataclass(frozen=True)
class Overview:
    report: Report
    presets: dict[int | None, Period]  # the stream's last days, by their number; None is the whole stream
    undecided_counts: dict[Queue, int]
    sources: list[str]
    tags: list[tuple[str, str]]  # tagger and label
    status: Status


def get_overview(selection: ExportSelection, limit: int) -> Overview:
    """Return the report on `selection`, by default on the stream's last week, so that an old archive has one too."""
    report, status = build_report(selection, limit, DEFAULT_DAY_COUNT), get_status()
    presets = {count: resolve_period(None, None, report.stream or report.period, count) for count in PRESET_DAY_COUNTS}
    with transaction() as db:
        sources = list(count_words_by_source(db))
        return Overview(report, presets, count_pending_terms(db), sources, list_tag_choices(db), status)
