"""Calibrate the models' scores, and tune the decision threshold for macro F1."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from kelma.taggers.ensemble.blending import Blend, minimize_cross_entropy

INVERSE_TEMPERATURE = 3.0  # of the soft F1 counts; hard counts would overfit a small validation set
PRIOR_SCALE = 0.7  # dominates when the validation set is small


def tune_blend(scores: Sequence[np.ndarray], label_indices: np.ndarray) -> Blend:
    """Return a blend of `scores` with calibrated scales, and the biases that maximize macro F1 on `label_indices`."""
    unbiased = _fit_scales(scores, label_indices)
    logits = unbiased.compute_logits(scores)
    targets = np.eye(logits.shape[1])[label_indices]

    def compute_objective(offsets: np.ndarray) -> float:
        probabilities = softmax(INVERSE_TEMPERATURE * (logits + offsets), axis=1)
        f1 = 2 * (probabilities * targets).sum(0) / (probabilities + targets).sum(0).clip(1e-9)
        return _compute_offset_penalty(offsets, label_indices) - f1.mean()

    return Blend(unbiased.weights, minimize(compute_objective, np.zeros(logits.shape[1])).x.tolist())


def _fit_scales(scores: Sequence[np.ndarray], label_indices: np.ndarray) -> Blend:
    """Return the blend of `scores` with no bias that has the lowest log loss on `label_indices`."""
    stacked = np.array(scores, dtype=float)
    targets = np.eye(stacked.shape[2])[label_indices]
    return minimize_cross_entropy(
        stacked, targets, 1, prior_weight=PRIOR_SCALE, weight_bounds=(0.01, 2), fit_bias=False
    )


def _compute_offset_penalty(offsets: np.ndarray, label_indices: np.ndarray) -> float:
    """Return the L2 penalty on `offsets`. An offset of 1 costs about as much F1 as one validation post."""
    return float((offsets**2).sum() / len(label_indices))


def _compute_log_loss(scores: np.ndarray, label_indices: np.ndarray) -> float:
    """Return the mean cross-entropy of the logits in `scores`."""
    return float(-log_softmax(scores, axis=1)[np.arange(len(label_indices)), label_indices].mean())


def compute_calibrated_loss(scores: np.ndarray, label_indices: np.ndarray) -> float:
    """Return the log loss of one model's `scores` at their best scale, so that overconfidence is not penalized."""
    return _compute_log_loss(_fit_scales([scores], label_indices).compute_logits([scores]), label_indices)
