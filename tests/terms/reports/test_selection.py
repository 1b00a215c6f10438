"""Which trends and new words belong to a period."""

from dataclasses import replace
from datetime import date

import pytest

from kelma.terms.reports.periods import Period
from kelma.terms.reports.records import NewWord, Volume
from kelma.terms.reports.selection import (
    compute_strength,
    drop_repeated_terms,
    is_continuation,
    select_comparison,
    select_new_words,
)
from kelma.terms.trends.records import Counts
from tests.support.trends import WORD_COUNT, make_trend

MARCH = Period(date(2025, 3, 1), date(2025, 3, 31))
FEBRUARY = Volume(Period(date(2025, 2, 1), date(2025, 2, 28)), 1000, WORD_COUNT)


def make_counts(uses, earlier_uses):
    return Counts(uses, WORD_COUNT, earlier_uses, WORD_COUNT)


@pytest.mark.parametrize(
    ("direction", "first_month", "last_month", "uses", "earlier_uses", "is_listed"),
    [
        ("rising", 3, 3, 50, 90, True),
        ("rising", 2, 3, 50, 50, True),
        ("rising", 1, 3, 50, 50, False),
        ("rising", 1, 3, 50, 5, True),
        ("rising", 3, 4, 2, 0, False),
        ("falling", 1, 2, 2, 50, True),
        ("falling", 1, 3, 45, 50, False),
    ],
)
def test_episode_is_listed_by_its_dates_or_by_the_counts(
    direction, first_month, last_month, uses, earlier_uses, is_listed
):
    days = {"first_day": date(2025, first_month, 5), "last_day": date(2025, last_month, 25)}
    trend = replace(make_trend(1, 100), direction=direction, scope="episode", **days)
    assert bool(compute_strength(trend, make_counts(uses, earlier_uses), MARCH, FEBRUARY)) == is_listed


@pytest.mark.parametrize(("first_month", "earlier_uses", "expected"), [(2, 80, True), (2, 10, False), (3, 80, False)])
def test_continuation_has_an_earlier_takeoff_and_no_rise(first_month, earlier_uses, expected):
    days = {"first_day": date(2025, first_month, 5), "last_day": date(2025, 3, 25)}
    trend = replace(make_trend(1, 100), direction="rising", scope="episode", **days)
    assert is_continuation(trend, make_counts(90, earlier_uses), MARCH) == expected


@pytest.mark.parametrize(("uses", "is_listed"), [(120, True), (2000, False)])
def test_end_of_a_steady_terms_peak_is_no_fade(uses, is_listed):
    days = {"first_day": date(2025, 3, 5), "last_day": date(2025, 3, 7)}
    trend = replace(make_trend(1, 100), direction="falling", scope="episode", **days)
    assert bool(compute_strength(trend, make_counts(uses, 0), MARCH, None)) == is_listed


def test_tiny_previous_period_is_replaced_by_the_baseline():
    volume, baseline, tiny = Volume(MARCH, 1000, WORD_COUNT), Volume(None, 10, 100), replace(FEBRUARY, words=50)
    assert select_comparison(volume, FEBRUARY, baseline) == FEBRUARY
    assert select_comparison(volume, tiny, baseline) == baseline
    assert select_comparison(volume, tiny, Volume(None, 0, 0)) is None


def test_new_word_must_appear_or_multiply_in_the_period():
    old_day, new_day = date(2024, 1, 1), date(2025, 3, 9)
    cases = {  # id: first day, is accepted, uses, earlier uses
        1: (old_day, False, 40, 10),
        2: (old_day, True, 40, 30),
        3: (new_day, False, 1, 0),
        4: (new_day, True, 1, 0),
        5: (new_day, False, 9, 0),
    }
    words = [NewWord(term_id, *case[:2], 0.9) for term_id, case in cases.items()]
    counts = {term_id: make_counts(*case[2:]) for term_id, case in cases.items()}
    assert select_new_words(words, counts, MARCH, FEBRUARY) == [5, 4, 1]


def test_story_omits_the_parts_of_its_other_terms():
    texts = {1: "فرض", 2: "فرض الرسوم", 3: "فرض رسوم", 4: "الرسوم", 5: "عمولة"}
    assert drop_repeated_terms("رسوم", texts) == [2, 5]
    assert drop_repeated_terms("#فرض_الرسوم", texts) == [5]
