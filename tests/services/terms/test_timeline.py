"""Binning daily counts into chart bars."""

from datetime import date, timedelta

from hypothesis import given
from hypothesis import strategies as st

from kelma.services.terms.timeline import build_bars, group_days_into_bins


@given(st.dictionaries(st.dates(), st.integers(1, 10**6)), st.integers(1, 20))
def test_bins_partition_days_in_order(word_counts, max_bins):
    bins = group_days_into_bins(word_counts, max_bins)
    assert len(bins) <= max_bins
    assert [day for days in bins for day in days] == sorted(word_counts)


def test_sparse_day_is_merged_into_adjacent_bin():
    outlier_day = date(1970, 1, 1)
    word_counts = {outlier_day: 10} | {date(2026, 1, 1) + timedelta(offset): 5000 for offset in range(10)}
    chart_bars = build_bars(group_days_into_bins(word_counts, 60), {outlier_day: 1}, word_counts)
    assert (len(chart_bars), chart_bars[0].relative_frequency) == (10, 1 / 5010)
