"""Find the days on which a term took off or faded, with a scan statistic over its daily counts."""

from collections.abc import Iterator, Mapping
from datetime import date

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from kelma.terms.trends.records import CONFIG, Contrast, Direction

FloatArray = NDArray[np.float64]

# The numbers of days with a use that an episode may have. Geometric steps keep the scan at O(n log n).
EPISODE_LENGTHS = np.unique(np.geomspace(1, 10_000, 60).astype(int))
# An episode must also stand out from this multiple of its own words just before it, or its tail would be a second one.
LOCAL_CONTEXT_FACTOR = 4
MIN_LOCAL_RATIO = 2


class Timeline:
    """The stream's days that have posts, with their word counts.

    Days up to `after` are left out, for a term whose uses on those days are unknown.
    """

    def __init__(self, daily_words: Mapping[date, int], after: date | None = None) -> None:
        self.days = sorted(day for day in daily_words if not after or day > after)
        self._index_by_day = {day: index for index, day in enumerate(self.days)}
        self._word_counts = np.array([daily_words[day] for day in self.days], np.float64)

    def find_episodes(self, daily_uses: Mapping[date, int], direction: Direction, min_z: float) -> list[Contrast]:
        """Return the disjoint runs of days on which `daily_uses` has a far higher rate, strongest first.

        The rate is compared with all earlier days for the `direction` rising, and with all later days for falling.
        """
        if len(self.days) < 2 or sum(daily_uses.values()) < CONFIG.min_posts:
            return []
        use_counts = np.zeros(len(self.days))
        for day, count in daily_uses.items():
            if day in self._index_by_day:
                use_counts[self._index_by_day[day]] = count
        # A fade is a takeoff in reversed time.
        order = slice(None, None, 1 if direction == "rising" else -1)
        word_counts, episodes = self._word_counts[order], []
        for start, end in _scan_intervals(use_counts[order], word_counts, min_z):
            days = self.days[order][start:end]
            words, other_words = int(word_counts[start:end].sum()), int(word_counts[:start].sum())
            episodes.append(Contrast(direction, "episode", words, other_words, min(days), max(days)))
        return episodes


def _scan_intervals(use_counts: FloatArray, word_counts: FloatArray, min_z: float) -> Iterator[tuple[int, int]]:
    """Yield disjoint half-open index ranges whose rate exceeds the earlier rate, by descending likelihood ratio."""
    used = np.flatnonzero(use_counts[1:]) + 1
    if not len(used):
        return
    lengths = EPISODE_LENGTHS[: np.searchsorted(EPISODE_LENGTHS, len(used)) + 1]
    ends = used[np.minimum(np.arange(len(used))[:, None] + lengths - 1, len(used) - 1)].ravel() + 1
    starts = np.repeat(used, len(lengths))
    use_sums, word_sums = (np.concatenate([[0], np.cumsum(counts)]) for counts in (use_counts, word_counts))
    uses, words = use_sums[ends] - use_sums[starts], word_sums[ends] - word_sums[starts]
    z_scores = _compute_z_scores(uses, words, use_sums[starts], word_sums[starts], CONFIG.min_episode_ratio)
    is_eligible = (z_scores >= min_z) & (uses >= CONFIG.min_posts)
    if not is_eligible.any():
        return
    starts, ends, uses, words, z_scores = (values[is_eligible] for values in (starts, ends, uses, words, z_scores))
    context_starts = np.searchsorted(word_sums, word_sums[starts] - LOCAL_CONTEXT_FACTOR * words, side="right") - 1
    context_uses, context_words = (sums[starts] - sums[context_starts.clip(0)] for sums in (use_sums, word_sums))
    is_local_peak = _compute_z_scores(uses, words, context_uses, context_words, MIN_LOCAL_RATIO) >= min_z / 2
    for _ in range(CONFIG.max_episodes):
        if not z_scores.any():
            return
        best = z_scores.argmax()
        yield int(starts[best]), int(ends[best])
        z_scores[~is_local_peak | ((starts <= ends[best]) & (ends >= starts[best]))] = 0


def _compute_z_scores(
    uses: FloatArray, words: FloatArray, other_uses: FloatArray, other_words: FloatArray, min_ratio: float
) -> FloatArray:
    """Return the likelihood-ratio z-score of two Poisson rates, or 0 if their ratio is under `min_ratio`."""
    pooled_log_likelihood = xlogy(uses + other_uses, (uses + other_uses) / (words + other_words))
    log_ratio = xlogy(uses, uses / words) + xlogy(other_uses, other_uses / other_words) - pooled_log_likelihood
    return np.where(uses * other_words >= min_ratio * other_uses * words, np.sqrt(2 * log_ratio.clip(0)), 0)
