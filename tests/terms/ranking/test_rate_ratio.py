import numpy as np

from kelma.terms.ranking.rate_ratio import STRICT_SIGNIFICANCE_LEVEL, compute_ratio_lower_bound


def test_constant_rate_has_few_false_positives():
    counts, earlier_counts = np.random.default_rng(0).poisson([[8], [24]], (2, 5000))
    false_positives = sum(
        compute_ratio_lower_bound(count, 1000, earlier_count, 3000) > 1
        for count, earlier_count in zip(counts, earlier_counts, strict=True)
    )
    assert false_positives <= STRICT_SIGNIFICANCE_LEVEL * 5000


def test_ratio_lower_bound_increases_with_counts():
    assert (
        compute_ratio_lower_bound(4, 1000, 1, 1000)
        < 1
        < compute_ratio_lower_bound(40, 1000, 10, 1000)
        < compute_ratio_lower_bound(400, 1000, 100, 1000)
        < 4
    )
