"""Lay out the calendar axis of a report's charts. Positions are percentages of the chart's width."""

import math
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from babel import dates

from kelma.rendering.i18n import format_date, get_language
from kelma.terms.reports.periods import Period, add_days

MIN_DAY_SLOTS = 10  # so that a stream of one day is not one bar of full width
MAX_TICK_COUNT = 5
MAX_DAILY_TICK_SPAN = 70  # days
MONTH_STEPS = (1, 2, 3, 6)
TICK_MARGIN = 6  # A label nearer to an edge would be clipped.
BAR_FRACTION = 0.8  # of its bin's width


class Slot(NamedTuple):
    """The position of one bin's bar."""

    x: float
    width: float
    label: str
    is_in_period: bool


class TimeAxis:
    """The positions of `bins` and of their dates, which all charts of a report on `period` share."""

    def __init__(self, bins: Sequence[Period], period: Period) -> None:
        self.span = Period(bins[0].first_day, bins[-1].last_day)
        self.bin_days = max(days.day_count for days in bins)
        self._day_width = 100 / max(self.span.day_count, MIN_DAY_SLOTS)
        self.slots = [self._build_slot(days, days.first_day in period) for days in bins]
        ticks = [(self.get_position(day), day, pattern) for day, pattern in self._list_tick_days()]
        self.ticks = [
            (x, dates.format_date(day, pattern, get_language()))
            for x, day, pattern in ticks
            if TICK_MARGIN <= x <= 100 - TICK_MARGIN
        ]

    def get_position(self, day: date) -> float:
        """Return the position of the middle of `day`."""
        return round(50 + ((day - self.span.first_day).days + 0.5 - self.span.day_count / 2) * self._day_width, 2)

    def _build_slot(self, days: Period, is_in_period: bool) -> Slot:
        middle = (self.get_position(days.first_day) + self.get_position(days.last_day)) / 2
        width = BAR_FRACTION * days.day_count * self._day_width
        label = " – ".join(map(format_date, sorted({days.first_day, days.last_day})))
        return Slot(round(middle - width / 2, 2), round(width, 2), label, is_in_period)

    def _list_tick_days(self) -> list[tuple[date, str]]:
        """Return evenly spaced days, or first days of months or years, each with the pattern of its label."""
        first_day, last_day, day_count = self.span.first_day, self.span.last_day, self.span.day_count
        if day_count <= MAX_DAILY_TICK_SPAN:
            step = math.ceil(max(day_count, MIN_DAY_SLOTS) / MAX_TICK_COUNT)
            return [
                (add_days(first_day, offset), "d MMM") for offset in range(min(step, day_count) // 2, day_count, step)
            ]
        months = range(12 * first_day.year + first_day.month - 1, 12 * last_day.year + last_day.month)
        min_step = len(months) / MAX_TICK_COUNT
        step = next((step for step in MONTH_STEPS if step >= min_step), 12 * math.ceil(min_step / 12))
        pattern = "MMM y" if step < 12 else "y"
        return [(date(month // 12, month % 12 + 1, 1), pattern) for month in months if month % step == 0]
