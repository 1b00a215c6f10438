"""The forms of the settings page."""

from datetime import date

from kelma.records import Thresholds
from kelma.services.system.thresholds import get_dates, get_thresholds


def test_thresholds_form_stores_values(make_client):
    make_client().post("/settings/thresholds", novel="0.7", meaning="0.2")
    assert get_thresholds() == Thresholds(0.7, 0.2)


def test_periods_form_stores_dates(make_client):
    make_client().post("/settings/periods", window_start="2021-02-01", window_end="")
    assert get_dates().window_start == date(2021, 2, 1)
