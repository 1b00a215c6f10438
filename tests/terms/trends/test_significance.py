import numpy as np
import pytest

from kelma.terms.trends.records import Counts
from kelma.terms.trends.significance import NullModel, compute_z_score, estimate_dispersion, select_significant_trends
from tests.support.trends import WORD_COUNT, make_trend

TERM_COUNT = 600


def draw_counts(dispersion, seed=0):
    """Return the counts of terms whose log rate ratios have the variance `dispersion`."""
    rng = np.random.default_rng(seed)
    ratios = rng.lognormal(0, dispersion**0.5, TERM_COUNT)
    return [Counts(int(rng.poisson(60 * ratio)), WORD_COUNT, int(rng.poisson(60)), WORD_COUNT) for ratio in ratios]


def select_term_ids(all_counts, dispersion):
    trends = [make_trend(index, counts.uses, counts.other_uses) for index, counts in enumerate(all_counts)]
    candidates = [trend for trend in trends if trend.z_score > 2]
    null_model = NullModel(dispersion, (0, 0, len(all_counts)))
    return {trend.term_id for trend in select_significant_trends(candidates, null_model)}


def test_z_score_is_the_exact_mid_p_value():
    assert compute_z_score(Counts(6, 100, 0, 100)) == pytest.approx(2.4176, abs=1e-3)  # p = 0.5⁶ / 2


def test_chance_alone_selects_almost_nothing():
    assert sum(len(select_term_ids(draw_counts(0, seed), 0)) for seed in range(5)) <= 5


@pytest.mark.parametrize("dispersion", [0, 0.3])
def test_dispersion_is_estimated_from_controls(dispersion):
    assert estimate_dispersion(draw_counts(dispersion)) == pytest.approx(dispersion, abs=0.15)


def test_only_a_rise_beyond_the_difference_of_style_is_selected():
    all_counts = [Counts(900, WORD_COUNT, 30, WORD_COUNT), *draw_counts(0.3)]
    selected = select_term_ids(all_counts, 0.3)
    assert 0 in selected and len(selected) <= 3 < 50 < len(select_term_ids(all_counts, 0))
