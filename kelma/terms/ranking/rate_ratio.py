"""Estimate the ratio of two Poisson rates, and its lower confidence bound."""

from scipy.special import betaincinv

# The probability that the true ratio is below its bound.
SIGNIFICANCE_LEVEL = 0.05
STRICT_SIGNIFICANCE_LEVEL = 0.005
# Added to the earlier count, so that a previously absent word has a finite ratio.
PSEUDOCOUNT = 0.5


def compute_rate_ratio(count: float, word_count: int, earlier_count: float, earlier_word_count: int) -> float:
    """Return the rate `count` / `word_count` divided by the smoothed rate `earlier_count` / `earlier_word_count`."""
    return (count / word_count) / ((earlier_count + PSEUDOCOUNT) / earlier_word_count)


def compute_ratio_lower_bound(
    count: float,
    word_count: int,
    earlier_count: float,
    earlier_word_count: int,
    alpha: float = STRICT_SIGNIFICANCE_LEVEL,
) -> float:
    """Return the lower bound of `compute_rate_ratio` at significance level `alpha`.

    Given the total of two Poisson counts, the later one is binomial, and its proportion has a beta distribution.
    """
    if min(count, word_count, earlier_word_count) <= 0:
        return 0.0
    proportion = float(betaincinv(count, earlier_count + PSEUDOCOUNT, alpha))
    return proportion / (1 - proportion) * earlier_word_count / word_count
