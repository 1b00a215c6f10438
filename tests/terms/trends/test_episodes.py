from datetime import date, timedelta

import numpy as np

from kelma.terms.trends.episodes import Timeline
from kelma.terms.trends.records import CONFIG

DAYS = [date(2022, 1, 1) + timedelta(offset) for offset in range(400)]


def find_day_ranges(use_counts, direction="rising", word_counts=(1000,) * 400):
    """Return the first and last day index of each episode of `use_counts`, strongest first."""
    timeline = Timeline(dict(zip(DAYS, word_counts, strict=True)))
    episodes = timeline.find_episodes(dict(zip(DAYS, use_counts, strict=True)), direction, CONFIG.min_episode_z)
    return [(DAYS.index(episode.first_day), DAYS.index(episode.last_day)) for episode in episodes]


def test_burst_is_dated_to_its_first_day():
    assert find_day_ranges([1] * 200 + [20] * 5 + [1] * 195) == [(200, 204)]


def test_tail_of_a_burst_is_not_a_second_episode():
    assert [start for start, _ in find_day_ranges([0] * 200 + [90] * 5 + [4] * 60 + [0] * 135)] == [200]


def test_separate_bursts_are_separate_episodes():
    assert find_day_ranges([1] * 100 + [15] * 3 + [1] * 197 + [40] * 3 + [1] * 97) == [(300, 302), (100, 102)]


def test_term_that_declines_fades_and_does_not_take_off():
    use_counts = [5] * 30 + [0] * 370
    assert (find_day_ranges(use_counts), find_day_ranges(use_counts, "falling")) == ([], [(0, 29)])


def test_busy_days_at_a_constant_rate_are_not_episodes():
    rng = np.random.default_rng(0)
    word_counts = rng.lognormal(6, 1.2, len(DAYS)).astype(int) + 1
    for rate in np.geomspace(1e-4, 0.05, 100):
        assert not find_day_ranges(rng.poisson(rate * word_counts), word_counts=word_counts)
