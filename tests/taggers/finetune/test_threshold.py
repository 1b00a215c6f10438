import numpy as np
from sklearn.metrics import f1_score

from kelma.taggers.finetune.threshold import tune_blend


def test_tuned_threshold_corrects_biased_scores():
    rng = np.random.default_rng(0)
    expected = (rng.random(4000) < 0.15).astype(int)
    scores = np.column_stack([np.zeros(4000), rng.normal(4 * expected - 5, 1.5)])
    predicted = tune_blend([scores[:600]], expected[:600]).compute_probabilities([scores[600:]]).argmax(1)
    best_f1 = max(f1_score(expected[600:], scores[600:, 1] > threshold) for threshold in np.arange(-5, 0, 0.25))
    assert f1_score(expected[600:], predicted) > best_f1 - 0.02 > f1_score(expected[600:], scores[600:].argmax(1)) + 0.2
