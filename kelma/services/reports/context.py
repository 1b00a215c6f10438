"""What every section of a report is built from, and the findings that sections select."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from kelma.db.reports import candidates, volumes
from kelma.records import Queue, Verdict
from kelma.services.exports.lexicon import ExportSelection
from kelma.terms.reports.periods import Period
from kelma.terms.reports.records import Episode, Volume
from kelma.terms.trends.records import Counts


@dataclass(frozen=True)
class Finding:
    """A term that a section lists, before its counts and examples are read."""

    section: Queue
    term_id: int
    example_period: Period | None  # None is the baseline
    related_ids: Sequence[int] = ()
    episodes: Sequence[Episode] = ()
    sense_id: int | None = None
    sense_verdict: Verdict | None = None
    needs_example: bool = False  # only an example shows that it belongs to the period


@dataclass(frozen=True)
class ReportContext:
    db: Connection
    selection: ExportSelection  # its dates are those of `period`
    limit: int  # items per section
    stream: Period
    period: Period
    volume: Volume
    comparison: Volume | None

    def count_uses(self, term_ids: Collection[int]) -> dict[int, Counts]:
        """Return the uses of each of `term_ids` in the period and in the comparison, with the words of both."""
        source, comparison = self.selection.terms.source, self.comparison
        use_counts = volumes.count_uses(self.db, term_ids, self.period, source)
        earlier_counts: dict[int, int] = {}
        if comparison and comparison.period:
            earlier_counts = volumes.count_uses(self.db, term_ids, comparison.period, source)
        elif comparison:
            earlier_counts = {row.id: row.baseline_uses for row in candidates.get_terms(self.db, term_ids).values()}
        earlier_words = comparison.words if comparison else 0
        return {
            term_id: Counts(use_counts[term_id], self.volume.words, earlier_counts.get(term_id, 0), earlier_words)
            for term_id in term_ids
        }
