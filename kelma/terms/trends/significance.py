"""Separate real changes of rate from chance, and from a difference of style between the periods."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, ndtr, ndtri

from kelma.terms.ranking.rate_ratio import compute_rate_ratio
from kelma.terms.trends.records import CONFIG, Counts, Trend

MIN_P_VALUE = 1e-300
MIN_CONTROL_USES = 30
MIN_CONTROL_WORDS = 20
# The median of chi-squared with one degree of freedom is 0.455. The margin ignores the sample median's own noise.
MAX_NULL_MEDIAN = 0.7
DISPERSION_GRID = np.linspace(0, 2, 201) ** 2


@dataclass(frozen=True, slots=True)
class NullModel:
    """How far rates differ between the window and the reference when no term has a trend."""

    dispersion: float  # the variance of the log rate ratio that style adds to sampling error
    tested_counts: Sequence[int]  # the number of terms in each of `TrendConfig.band_min_uses`


def compute_z_score(counts: Counts) -> float:
    """Return the z-score of the one-sided mid-p binomial test that the first rate of `counts` is the higher."""
    uses, words, other_uses, other_words = counts
    if min(uses, words, other_words) <= 0:
        return 0.0
    fraction = words / (words + other_words)
    exceeding_probability = betainc(uses + 1, other_uses, fraction) if other_uses else 0.0
    p_value = (betainc(uses, other_uses + 1, fraction) + exceeding_probability) / 2
    return -float(ndtri(min(max(p_value, MIN_P_VALUE), 1 - 1e-15)))


def _compute_null_variance(counts: Counts) -> float:
    """Return the sampling variance of the log rate ratio of `counts`, if both rates are equal."""
    fraction = counts.words / (counts.words + counts.other_words)
    return 1 / ((counts.uses + counts.other_uses) * fraction * (1 - fraction))


def estimate_dispersion(controls: Sequence[Counts]) -> float:
    """Return the excess variance of the log rate ratios of `controls`, which are words that have no topic."""
    controls = [
        counts
        for counts in controls
        if counts.uses + counts.other_uses >= MIN_CONTROL_USES and counts.words and counts.other_words
    ]
    if len(controls) < MIN_CONTROL_WORDS:
        return 0.0
    squared_z = np.array([compute_z_score(counts) ** 2 if counts.uses else math.inf for counts in controls])
    variances = np.array([_compute_null_variance(counts) for counts in controls])
    medians = np.median(squared_z / (1 + DISPERSION_GRID[:, None] / variances), axis=1)
    return float(DISPERSION_GRID[min(int(np.sum(medians > MAX_NULL_MEDIAN)), len(DISPERSION_GRID) - 1)])


def select_significant_trends(trends: Sequence[Trend], null_model: NullModel) -> list[Trend]:
    """Return the `trends` of one direction that pass the Benjamini-Hochberg procedure in their band of uses.

    An episode was tested against a fixed threshold already, and always passes.
    """
    selected = [trend for trend in trends if trend.scope == "episode"]
    bands: list[list[tuple[float, Trend]]] = [[] for _ in CONFIG.band_min_uses]
    for trend in trends:
        if trend.scope != "episode":
            band_index = max(bisect.bisect_right(CONFIG.band_min_uses, trend.uses + trend.other_uses) - 1, 0)
            bands[band_index].append((_compute_p_value(trend, null_model.dispersion), trend))
    for band, tested_count in zip(bands, null_model.tested_counts, strict=True):
        p_values = sorted({trend.term_id: p for p, trend in sorted(band, key=lambda test: -test[0])}.values())
        is_common_rise = band is bands[-1] and all(trend.direction == "rising" for _, trend in band)
        rate = CONFIG.common_rise_false_discovery_rate if is_common_rise else CONFIG.false_discovery_rate
        step = rate / max(tested_count, len(p_values), 1)
        max_p_value = max((p for rank, p in enumerate(p_values, 1) if p <= rank * step), default=-1.0)
        selected += [trend for p, trend in band if p <= max_p_value]
    return selected


def _compute_p_value(trend: Trend, dispersion: float) -> float:
    """Return the p-value of `trend`, with `dispersion` added to the variance of its log rate ratio."""
    sampling_variance = (math.log(compute_rate_ratio(*trend.counts)) / trend.z_score) ** 2
    z_score = (
        trend.z_score * math.sqrt(sampling_variance / (sampling_variance + dispersion)) if dispersion else trend.z_score
    )
    return float(ndtr(-z_score)) * (CONFIG.recent_test_count if trend.scope == "recent" else 1)
