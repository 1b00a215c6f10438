from datetime import UTC, date, datetime, timedelta

import pytest

from kelma.terms.ranking.term_statistics import CorpusSizes, Occurrence
from kelma.terms.trends.detection import (
    Candidate,
    TermUsage,
    can_trend,
    find_candidates,
    select_takeoff_time,
    verify_candidate,
)
from kelma.terms.trends.episodes import Timeline
from kelma.terms.trends.records import Contrast, Usage

DAY = date(2024, 1, 1)
EVENING = datetime(2024, 1, 1, 18, tzinfo=UTC)


def make_sample(count, first_time):
    """Return `count` independent uses, a minute apart. They are undated if `first_time` is None."""
    return [
        Occurrence(index, True, None, first_time and first_time + timedelta(minutes=index), index.to_bytes(4), 1.0)
        for index in range(count)
    ]


@pytest.mark.parametrize(("text", "expected"), [("ف", False), ("هه", False), ("مش كده", False), ("زي الفل", True)])
def test_only_a_term_with_content_can_trend(text, expected):
    assert can_trend(text) == expected


def test_burst_within_one_day_is_dated_by_its_first_recent_use():
    term = TermUsage(1, Usage("زلزال", 12, 30, {DAY: 12}))
    (candidate,) = find_candidates(term, CorpusSizes(50_000, 100_000, EVENING, 2000), Timeline({DAY: 50_000}))
    trend = verify_candidate(candidate, make_sample(9, EVENING), DAY)
    assert (trend.scope, trend.uses, trend.other_uses, select_takeoff_time([trend])) == ("recent", 9, 33, EVENING)


def test_undated_posts_make_no_episode():
    candidate = Candidate(1, Usage("زلزال", 20, 0, {DAY: 20}), Contrast("rising", "episode", 1000, 9000, DAY, DAY))
    assert verify_candidate(candidate, make_sample(20, EVENING), DAY)
    assert not verify_candidate(candidate, make_sample(20, None), DAY)
