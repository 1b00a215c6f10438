"""Aggregate daily counts into the bars of a chart."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

MIN_BIN_FRACTION = 0.05  # of the mean word count of a bin
MAX_DAILY_SPAN = timedelta(days=92)


@dataclass(frozen=True, slots=True)
class Bar:
    """The `count` of uses from `first_day` to `last_day`, and the `total` that it is relative to."""

    first_day: date
    last_day: date
    count: int
    total: int

    @property
    def relative_frequency(self) -> float:
        return self.count / self.total if self.total else 0.0


def group_days_into_bins(word_counts: Mapping[date, int], max_bins: int) -> list[list[date]]:
    """Partition the days of `word_counts` into at most `max_bins` consecutive bins.

    A bin with very few words is merged into its neighbour, since one use in it would dominate the chart's scale.
    """
    if not max_bins:
        return []
    days = sorted(word_counts)
    days_per_bin = math.ceil(len(days) / max_bins) or 1
    min_word_count = MIN_BIN_FRACTION * sum(word_counts.values()) * days_per_bin / (len(days) or 1)
    bins: list[list[date]] = []
    for start in range(0, len(days), days_per_bin):
        bin_days = days[start : start + days_per_bin]
        if bins and min(_sum_counts(word_counts, bin_days), _sum_counts(word_counts, bins[-1])) < min_word_count:
            bins[-1] += bin_days
        else:
            bins.append(bin_days)
    return bins


def build_bars(bins: Sequence[Sequence[date]], counts: Mapping[date, int], totals: Mapping[date, int]) -> list[Bar]:
    """Build one bar for each of `bins`, summing the daily `counts` and `totals`."""
    return [Bar(days[0], days[-1], _sum_counts(counts, days), _sum_counts(totals, days)) for days in bins]


def sum_by_calendar_period(counts: Mapping[date, int]) -> dict[str, int]:
    """Return the daily `counts` by ISO day, oldest first, or by ISO month if they span over `MAX_DAILY_SPAN`.

    The result depends on no other term, so an incremental export stays correct.
    """
    is_monthly = counts and max(counts) - min(counts) > MAX_DAILY_SPAN
    sums: Counter[str] = Counter()
    for day in sorted(counts):
        sums[day.isoformat()[: 7 if is_monthly else None]] += counts[day]
    return dict(sums)


def _sum_counts(counts: Mapping[date, int], days: Sequence[date]) -> int:
    """Return the sum of `counts` over `days`."""
    return sum(counts.get(day, 0) for day in days)
