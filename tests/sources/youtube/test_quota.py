from datetime import UTC, datetime

import pytest

from kelma.sources.youtube.quota import PacedQuota

MIDNIGHT = datetime(2026, 1, 15, 8, tzinfo=UTC).timestamp()  # in Pacific Standard Time


def use_available_units(path, now):
    quota, unit_count = PacedQuota(path / "usage.json", 48, lambda: now), 0
    while quota.has_available_unit():
        quota.increment_count()
        unit_count += 1
    return unit_count


def test_quota_is_spread_over_the_day_across_restarts(tmp_path):
    hourly_counts = [use_available_units(tmp_path, MIDNIGHT + hour * 3600 - 1) for hour in range(1, 25)]
    assert (sum(hourly_counts), min(hourly_counts), max(hourly_counts)) == (48, 1, 3)


def test_quota_resets_at_pacific_midnight(tmp_path):
    assert [use_available_units(tmp_path, MIDNIGHT + offset) for offset in (-2, -1, 0)] == [48, 0, 1]


@pytest.mark.parametrize(("midnight", "hour_count"), [("2026-03-08T08:00Z", 23), ("2026-11-01T07:00Z", 25)])
def test_day_length_follows_daylight_saving_time(tmp_path, midnight, hour_count):
    quota = PacedQuota(tmp_path / "usage.json", 48, datetime.fromisoformat(midnight).timestamp)
    assert (quota.get_elapsed_fraction(), quota.get_seconds_until_reset()) == (0, hour_count * 3600)
