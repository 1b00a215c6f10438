from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kelma.errors import KelmaError
from kelma.formats.dates import parse_date
from tests.support.post_files import make_csv, parse_file, parse_posts

EXPECTED_TIMESTAMP = datetime(2024, 1, 31, 18, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "value",
    [
        "2024-01-31T18:30:00Z",
        "2024-01-31 20:30+02:00",
        "2024/01/31 18:30",
        "31/01/2024 18:30",
        "1/31/24 6:30 PM",
        "31.01.2024 18:30",
        "Wed Jan 31 18:30:00 +0000 2024",
        "Wed Jan 31 2024 20:30:00 GMT+0200 (Eastern European Standard Time)",
        "2024-01-31 20:30:00 EET",
        "Jan 31, 2024 · 6:30 PM UTC",
        "٣١ يناير ٢٠٢٤، ٦:٣٠ م",
        "٣١\u200f/١\u200f/٢٠٢٤ ٦:٣٠ مساءً",
        1706725800,
        "1706725800000",
        45322.770833333336,
        datetime(2024, 1, 31, 18, 30),
    ],
)
def test_common_date_formats_are_parsed(value):
    assert parse_date(value) == EXPECTED_TIMESTAMP


def test_partial_date_defaults_to_period_start():
    assert parse_date("2021") == datetime(2021, 1, 1, tzinfo=UTC)
    assert parse_date("2021-06") == datetime(2021, 6, 1, tzinfo=UTC)
    assert parse_date(date(2024, 1, 31)) == parse_date(20240131) == datetime(2024, 1, 31, tzinfo=UTC)


@pytest.mark.parametrize(
    "value", ["10:30", "5 March", "3h", "17", "2024-13-01", "2024-01-31 10:00 XYZ", True, "9" * 90]
)
def test_incomplete_or_invalid_date_is_rejected(value):
    with pytest.raises(KelmaError, match="is not a date"):
        parse_date(value)


@given(st.dates(date(1980, 1, 1), date(2060, 1, 1)), st.sampled_from(["/", "-", ".", " "]))
def test_day_and_month_are_never_swapped(day, separator):
    for order, date_format in (("dmy", f"%d{separator}%m{separator}%Y"), ("mdy", f"%m{separator}%d{separator}%Y")):
        assert parse_date(day.strftime(date_format), order).date() == day
        try:
            assert parse_date(day.strftime(date_format)).date() == day
        except KelmaError:
            assert day.day <= 12


def build_dated_csv(*dates):
    return make_csv([["text", "date"], *([f"كلام {index}", value] for index, value in enumerate(dates))])


def test_date_order_is_inferred_from_later_row():
    assert parse_posts("p.csv", build_dated_csv("01/02/2024", "25/02/2024"))[0].created_at.month == 2
    assert parse_posts("p.csv", build_dated_csv("01/02/2024", "02/25/2024"))[0].created_at.month == 1


@pytest.mark.parametrize("dates", [["01/02/2024"], ["01/02/2024", "25/02/2024", "02/25/2024"]])
def test_ambiguous_file_requires_date_order_option(dates):
    posts, (problem,) = parse_file("p.csv", build_dated_csv(*dates))
    assert posts == [] and "line 2, '01/02/2024'" in problem and "--date-order" in problem
    assert parse_file("p.csv", build_dated_csv(*dates), date_order="dmy")[0][0].created_at.month == 2
