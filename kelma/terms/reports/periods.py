"""A report's period, the period before it, and the bins of its charts."""

import bisect
import calendar
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from dateutil.relativedelta import relativedelta

from kelma.errors import KelmaError, Message

MAX_BIN_COUNT = 100
MIN_CHART_DAYS = 28  # so that a report on one day shows the weeks before it


@dataclass(frozen=True, slots=True)
class Period:
    """The UTC days from `first_day` to `last_day`, inclusive."""

    first_day: date
    last_day: date

    @property
    def day_count(self) -> int:
        return (self.last_day - self.first_day).days + 1

    def __contains__(self, day: date | None) -> bool:
        return day is not None and self.first_day <= day <= self.last_day

    def intersect(self, other: "Period") -> "Period | None":
        """Return the days that are also in `other`, or None if there are none."""
        first_day, last_day = max(self.first_day, other.first_day), min(self.last_day, other.last_day)
        return Period(first_day, last_day) if first_day <= last_day else None

    def select_days(self, daily_counts: Mapping[date, int]) -> dict[date, int]:
        """Return those of `daily_counts` that are in this period."""
        return {day: count for day, count in daily_counts.items() if day in self}


def add_days(day: date, day_count: int) -> date:
    """Return the day `day_count` days after `day`, limited to the range of `date`."""
    return date.fromordinal(min(max(day.toordinal() + day_count, 1), date.max.toordinal()))


def resolve_period(since: date | None, until: date | None, stream: Period, default_day_count: int | None) -> Period:
    """Return the period from `since` to `until`. Each defaults to that end of `stream`.

    If both are None, `default_day_count` limits the period to the last days of `stream`.
    """
    if since and until and since > until:
        raise KelmaError(Message("The period ends before it starts. Swap its dates."))
    if default_day_count and not (since or until):
        since = max(add_days(stream.last_day, 1 - default_day_count), stream.first_day)
    first_day = since or min(stream.first_day, until or date.max)
    return Period(first_day, until or max(stream.last_day, first_day))


def get_previous_period(period: Period) -> Period | None:
    """Return as many days just before `period`, or as many months if it consists of whole calendar months."""
    start, end = period.first_day, period.last_day
    if start == date.min:
        return None
    month_count = 12 * (end.year - start.year) + end.month - start.month + 1
    is_whole_months = start.day == 1 and end.day == calendar.monthrange(end.year, end.month)[1]
    if is_whole_months and month_count < 12 * (start.year - 1):
        return Period(start - relativedelta(months=month_count), add_days(start, -1))
    return Period(add_days(start, -period.day_count), add_days(start, -1))


def build_bins(period: Period, stream: Period) -> list[Period]:
    """Divide the days of `stream` in `period` and the period before into bins of a day or of whole weeks.

    A bin starts where `period` does, so none is in both periods. The first and the last may be shorter.
    """
    if not (covered := period.intersect(stream)):
        return []
    previous = get_previous_period(period) or period
    first_day = max(min(previous.first_day, add_days(covered.last_day, 1 - MIN_CHART_DAYS)), stream.first_day)
    span = Period(first_day, covered.last_day)
    bin_days = 1 if span.day_count <= 1.3 * MAX_BIN_COUNT else 7 * math.ceil(span.day_count / 7 / MAX_BIN_COUNT)
    offsets = range(-((first_day - covered.first_day).days % bin_days), span.day_count, bin_days)
    return [
        Period(add_days(first_day, max(offset, 0)), min(add_days(first_day, offset + bin_days - 1), span.last_day))
        for offset in offsets
    ]


def sum_by_bin(daily_counts: Mapping[date, int], bins: Sequence[Period]) -> list[int]:
    """Return the sum of `daily_counts` in each of the consecutive `bins`."""
    sums, last_days = [0] * len(bins), [period.last_day for period in bins]
    for day, count in daily_counts.items():
        if bins and bins[0].first_day <= day <= last_days[-1]:
            sums[bisect.bisect_left(last_days, day)] += count
    return sums
