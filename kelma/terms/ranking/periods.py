"""Define the window, in which terms are detected, and the reference, which they are compared with."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from kelma.errors import Conflict, Message

MAX_WINDOW_DURATION = timedelta(days=30)
MAX_DATE_OUTLIERS = 20

# A post's date, with its id to break ties.
StreamPosition = tuple[datetime, int]


@dataclass(frozen=True, slots=True)
class PeriodDates:
    """The dates that the user set, as inclusive UTC days. Those that are None are chosen automatically."""

    window_start: date | None = None
    window_end: date | None = None
    reference_start: date | None = None
    reference_end: date | None = None


@dataclass(frozen=True, slots=True)
class DateRange:
    """A half-open range from `start` to `end`. None is unbounded."""

    start: StreamPosition | None = None
    end: StreamPosition | None = None


@dataclass(frozen=True, slots=True)
class Periods:
    window: DateRange  # of the stream
    reference: DateRange | None  # of every dated post that is not in the window; None: the whole baseline


def plan_periods(dates: PeriodDates, has_baseline: bool, newest_quarter: StreamPosition | None) -> Periods:
    """Return the window and the reference for the user's `dates`, defaulting the window to `newest_quarter`."""
    window = _build_date_range(dates.window_start, dates.window_end)
    reference = _build_date_range(dates.reference_start, dates.reference_end)
    if has_baseline and reference == DateRange():
        return Periods(window, None)
    if window == DateRange():
        window = DateRange(reference.end or newest_quarter)
    return Periods(window, DateRange(reference.start, reference.end or window.start))


def _build_date_range(first: date | None, last: date | None) -> DateRange:
    """Return the range from the start of day `first` to the end of day `last`."""
    return DateRange(
        (datetime.combine(first, time.min, UTC), 0) if first else None,
        (datetime.combine(last, time.max, UTC), 2**62) if last else None,
    )


def validate_dates(dates: PeriodDates) -> None:
    """Raise `Conflict` if `dates` has a reversed period or overlapping periods."""
    window = (dates.window_start or date.min, dates.window_end or date.max)
    reference = (dates.reference_start or date.min, dates.reference_end or date.max)
    for name, (start, end) in {"window": window, "reference": reference}.items():
        if start > end:
            raise Conflict(f"The {name} ends before it starts. Swap its dates.")
    # A reference with no end stops where the window starts.
    reference_end = dates.reference_end or dates.reference_start
    window_is_set = dates.window_start or dates.window_end
    if window_is_set and reference_end and window[0] <= reference_end and reference[0] <= window[1]:
        raise Conflict(Message("The window and the reference overlap. End the reference before the window starts."))


def count_date_outliers(post_count: int) -> int:
    """Return how many of the newest posts to skip when reading the stream's time, so that a wrong date is ignored."""
    return min(MAX_DATE_OUTLIERS, post_count // 10)


def compute_window_start(newest_quarter: StreamPosition, stream_time: datetime) -> StreamPosition:
    """Return the later of `newest_quarter` and `MAX_WINDOW_DURATION` before `stream_time`."""
    return max(newest_quarter, (stream_time - MAX_WINDOW_DURATION, 0))


def has_drifted(previous: int, current: int, fraction: float) -> bool:
    """Return whether `current` differs from `previous` by more than `fraction` of it.

    Work that is repeated only then has a constant amortized cost per post.
    """
    return abs(current - previous) > fraction * previous
