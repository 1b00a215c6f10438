"""Blend the scores of one or more estimators into calibrated probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

L2_PENALTY = 0.5  # spreads the weight over estimators that a small sample cannot distinguish


@dataclass(frozen=True)
class Blend:
    """A linear combination of estimators' scores, followed by a softmax."""

    weights: list[float]  # one for each estimator, never negative
    bias: list[float]  # one for each label

    def compute_probabilities(self, scores: Sequence[np.ndarray]) -> np.ndarray:
        """Return the label probabilities for `scores`, which has one matrix for each estimator."""
        return softmax(self.compute_logits(scores), axis=1)

    def compute_logits(self, scores: Sequence[np.ndarray]) -> np.ndarray:
        """Return the weighted sum of `scores`, which has one matrix for each estimator, plus the bias."""
        return np.tensordot(self.weights, np.array(scores), 1) + self.bias


def fit_blend(scores: Sequence[np.ndarray], labels: np.ndarray) -> Blend:
    """Fit a blend of `scores` to `labels`. The scores must be for posts that the estimators were not trained on."""
    stacked = np.array(scores, dtype=float)
    # Standardize each estimator's scores, so that the penalty applies equally to all.
    means = stacked.mean(1, keepdims=True)
    deviations = (stacked - means).std(2).mean(1) + 1e-6
    standardized = (stacked - means) / deviations[:, None, None]
    targets = _compute_platt_targets(labels, stacked.shape[2])
    fitted = minimize_cross_entropy(standardized, targets, L2_PENALTY)
    weights = np.array(fitted.weights) / deviations
    return Blend(weights.tolist(), (np.array(fitted.bias) - weights @ means[:, 0]).tolist())


def minimize_cross_entropy(
    scores: np.ndarray,
    targets: np.ndarray,
    l2_penalty: float,
    *,
    prior_weight: float = 0,
    weight_bounds: tuple[float, float | None] = (0, None),
    fit_bias: bool = True,
) -> Blend:
    """Fit the blend of `scores` (estimator, post, label) to the probabilities in `targets` (post, label).

    `l2_penalty` pulls each weight towards `prior_weight`. Without `fit_bias`, the bias is zero.
    """
    estimator_count, _, label_count = scores.shape

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = parameters[:estimator_count], parameters[estimator_count:]
        log_probabilities = log_softmax(np.tensordot(weights, scores, 1) + bias, axis=1)
        errors, deviations = np.exp(log_probabilities) - targets, weights - prior_weight
        gradient = np.append(np.tensordot(scores, errors, 2) + 2 * l2_penalty * deviations, errors.sum(0))
        return l2_penalty * deviations @ deviations - (targets * log_probabilities).sum(), gradient

    initial = np.append(np.full(estimator_count, prior_weight), np.zeros(label_count))
    bounds = [*[weight_bounds] * estimator_count, *[(None, None) if fit_bias else (0, 0)] * label_count]
    parameters = minimize(compute_loss, initial, jac=True, bounds=bounds).x
    return Blend(parameters[:estimator_count].tolist(), parameters[estimator_count:].tolist())


def _compute_platt_targets(labels: np.ndarray, label_count: int) -> np.ndarray:
    """Return Platt's smoothed targets for `labels`: (n + 1) / (n + 2) for a label with n examples.

    The smoothing keeps a small sample from giving a probability of 1.
    """
    smoothing = 1 / (np.bincount(labels)[labels, None] + 2)
    return np.where(labels[:, None] == np.arange(label_count), 1 - smoothing, smoothing / (label_count - 1))
