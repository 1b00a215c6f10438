import numpy as np
from scipy.special import softmax

from kelma.taggers.ensemble.blending import fit_blend


def test_blend_recovers_probabilities_and_ignores_random_estimator():
    rng = np.random.default_rng(0)
    logits, noise = rng.normal(0, 2, (2, 4000, 3))
    labels, scores = (logits + rng.gumbel(size=logits.shape)).argmax(1), [logits / 7 + [1, 0, 0], noise]
    assert np.abs(fit_blend(scores, labels).compute_probabilities(scores) - softmax(logits, axis=1)).mean() < 0.02
