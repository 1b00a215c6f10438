"""A report's period, the period before it, and its bins."""

import itertools
import random
from datetime import date

import pytest

from kelma.errors import KelmaError
from kelma.rendering.time_axis import TimeAxis
from kelma.terms.reports.periods import Period, add_days, build_bins, get_previous_period, resolve_period, sum_by_bin

STREAM = Period(date(2022, 3, 8), date(2025, 12, 3))


def parse_period(text):
    return Period(*map(date.fromisoformat, text.split()))


@pytest.mark.parametrize(
    ("period", "expected"),
    [
        ("2025-03-01 2025-04-30", "2025-01-01 2025-02-28"),
        ("2025-03-10 2025-03-16", "2025-03-03 2025-03-09"),
        ("0001-02-01 9999-12-31", "0001-01-01 0001-01-31"),
    ],
)
def test_previous_period_has_as_many_days_or_whole_months(period, expected):
    assert get_previous_period(parse_period(period)) == parse_period(expected)


@pytest.mark.parametrize(
    ("since", "until", "day_count", "expected"),
    [
        (None, None, None, "2022-03-08 2025-12-03"),
        (None, None, 7, "2025-11-27 2025-12-03"),
        (date(2025, 1, 1), None, 7, "2025-01-01 2025-12-03"),
        (date(2030, 1, 1), None, None, "2030-01-01 2030-01-01"),
        (None, date(2020, 1, 1), None, "2020-01-01 2020-01-01"),
    ],
)
def test_missing_dates_come_from_the_stream(since, until, day_count, expected):
    assert resolve_period(since, until, STREAM, day_count) == parse_period(expected)


def test_reversed_period_is_rejected():
    with pytest.raises(KelmaError, match="ends before it starts"):
        resolve_period(date(2025, 2, 1), date(2025, 1, 1), STREAM, None)


def test_bins_are_consecutive_fit_the_axis_and_sum_to_the_period():
    rng = random.Random(0)
    for _ in range(30):
        first_day = add_days(STREAM.first_day, rng.randrange(STREAM.day_count))
        period = Period(first_day, add_days(first_day, int(2000 ** rng.random()) - 1))
        bins, covered = build_bins(period, STREAM), period.intersect(STREAM)
        sums = sum_by_bin({add_days(STREAM.first_day, offset): 1 for offset in range(STREAM.day_count)}, bins)
        slots = TimeAxis(bins, period).slots
        assert all(add_days(left.last_day, 1) == right.first_day for left, right in itertools.pairwise(bins))
        assert sum(count for count, slot in zip(sums, slots, strict=True) if slot.is_in_period) == covered.day_count
        assert len(bins) <= 130 and all(0 <= slot.x < slot.x + slot.width <= 100.01 for slot in slots)
