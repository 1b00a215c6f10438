"""The assignment of posts to the window and the reference."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta

import pytest

from kelma.db.ranking import periods
from kelma.db.tables.posts import posts
from kelma.errors import KelmaError
from kelma.records import Post
from kelma.services.system.settings import set_period_dates
from kelma.services.system.status import describe_queue_shortfall, get_status
from kelma.terms.ranking.periods import PeriodDates, validate_dates
from kelma.terms.ranking.reasons import SHORTFALLS
from tests.support.factories import add_labelled_posts, update_rankings
from tests.support.queries import find_stored_post, get_stored_term, select_column

START = datetime(2019, 1, 1, tzinfo=UTC)


def build_dated_posts(post_count, interval, first_index=0):
    return [
        Post("كلام", str(index), created_at=START + index * interval)
        for index in range(first_index, first_index + post_count)
    ]


def count_posts_by_period():
    return Counter(select_column(posts.c.period))


def test_window_tracks_newest_quarter_without_baseline(database):
    add_labelled_posts(build_dated_posts(40, timedelta(minutes=1)))
    assert (find_stored_post("29").period, find_stored_post("30").period) == ("reference", "window")
    add_labelled_posts(build_dated_posts(40, timedelta(minutes=1), first_index=40))
    assert (get_stored_term("كلام").window_uses, get_stored_term("كلام").reference_uses) == (20, 60)


def test_posts_with_equal_dates_are_split_by_id(database):
    add_labelled_posts(build_dated_posts(40, timedelta(0)))
    assert count_posts_by_period() == {"window": 10, "reference": 30}


def test_window_is_capped_near_thirty_days(database):
    add_labelled_posts(build_dated_posts(400, timedelta(days=1)))
    assert 30 <= count_posts_by_period()["window"] <= 60


def test_outlier_dates_do_not_change_period_sizes(database):
    add_labelled_posts(
        [
            *build_dated_posts(38, timedelta(hours=1)),
            Post("النهارده"),
            Post("زمان", created_at=START.replace(year=1970)),
        ]
    )
    assert count_posts_by_period() == {"window": 10, "reference": 30}


def test_window_is_whole_stream_with_baseline(database):
    add_labelled_posts(build_dated_posts(40, timedelta(hours=1)))
    add_labelled_posts(["كلام قديم"], baseline=True)
    assert count_posts_by_period() == {"window": 40, "reference": 1}


@pytest.fixture
def custom_period_dates(database, monkeypatch):
    """A baseline and 30 daily posts, with period dates that are set but not applied yet."""
    monkeypatch.setattr(periods, "MOVE_BATCH_SIZE_POSTS", 4)
    add_labelled_posts(["كلام قديم"], baseline=True)
    add_labelled_posts(build_dated_posts(30, timedelta(days=1)))
    set_period_dates(PeriodDates(date(2019, 1, 21), date(2019, 1, 25), date(2019, 1, 1), date(2019, 1, 10)))


def test_custom_dates_reassign_posts_in_batches(custom_period_dates):
    assert not get_status().idle
    update_rankings()
    assert count_posts_by_period() == {"window": 5, "reference": 10, "outside": 16}


def test_clearing_dates_restores_default_periods(custom_period_dates):
    update_rankings()
    set_period_dates(PeriodDates())
    update_rankings()
    assert count_posts_by_period() == {"window": 30, "reference": 1}


@pytest.mark.parametrize(
    "dates",
    [
        PeriodDates(date(2020, 2, 1), date(2020, 1, 1)),
        PeriodDates(date(2020, 2, 1), None, None, date(2020, 2, 1)),
        PeriodDates(date(2020, 2, 1), None, date(2020, 3, 1), None),
    ],
)
def test_reversed_or_overlapping_dates_are_rejected(dates):
    with pytest.raises(KelmaError):
        validate_dates(dates)


def test_queue_reports_no_posts(database):
    assert describe_queue_shortfall("novel") == SHORTFALLS["no_posts"]


def test_only_rising_queue_reports_small_reference(database):
    add_labelled_posts(build_dated_posts(120, timedelta(hours=1)))
    assert describe_queue_shortfall("novel") is None
    assert describe_queue_shortfall("rising") == SHORTFALLS["small_reference"]


def test_rising_queue_reports_empty_window(database):
    add_labelled_posts(build_dated_posts(120, timedelta(hours=1)))
    set_period_dates(PeriodDates(date(2030, 1, 1)))
    update_rankings()
    assert describe_queue_shortfall("rising") == SHORTFALLS["empty_window"]
