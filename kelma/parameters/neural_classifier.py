"""A small neural classifier of feature vectors, which is stored as JSON and predicts with numpy alone."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kelma.errors import KelmaError

MAX_STANDARD_SCORE = 5.0  # features are clipped, so that an outlier cannot dominate


@dataclass(frozen=True, slots=True)
class TrainingConfig:
    network_count: int = 6  # trained from different seeds, and averaged
    hidden_size: int = 16
    l2_penalty: float = 2.0
    epoch_count: int = 120
    learning_rate: float = 0.004


@dataclass(frozen=True)
class NeuralClassifier:
    """An ensemble of networks with one hidden layer, merged into one network that averages their logits."""

    feature_names: list[str]
    classes: list[str]
    means: np.ndarray
    scales: np.ndarray
    hidden_weights: np.ndarray
    hidden_biases: np.ndarray
    output_weights: np.ndarray
    output_biases: np.ndarray

    def standardize_features(self, features: np.ndarray) -> np.ndarray:
        """Return the clipped standard scores of `features`, whose last axis follows `feature_names`."""
        return np.clip((features - self.means) / self.scales, -MAX_STANDARD_SCORE, MAX_STANDARD_SCORE)

    def compute_logits(self, features: np.ndarray) -> np.ndarray:
        """Return the logit of each of the classifier's classes, for one row of `features` or for a matrix of them."""
        hidden = np.maximum(self.standardize_features(features) @ self.hidden_weights + self.hidden_biases, 0)
        return hidden @ self.output_weights + self.output_biases

    def predict_probabilities(self, features: np.ndarray, classes: Sequence[str] | None = None) -> np.ndarray:
        """Return the probability of each of `classes`, for one row of `features` or for a matrix of them.

        `classes` defaults to the classifier's own. One that had no examples has probability 0.
        """
        logits = self.compute_logits(features)
        weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
        probabilities = weights / weights.sum(axis=-1, keepdims=True)
        return probabilities if classes is None else probabilities @ np.equal.outer(self.classes, classes)

    def to_parameters(self) -> dict[str, Any]:
        return {name: value if isinstance(value, list) else value.tolist() for name, value in vars(self).items()}

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any], feature_names: Sequence[str]) -> "NeuralClassifier":
        """Build the classifier from `parameters`, which must have been fitted to exactly these `feature_names`."""
        if parameters["feature_names"] != list(feature_names):
            raise KelmaError("The parameters were fitted to another version's features. Run `kelma fit` again.")
        arrays = {name: np.array(value) for name, value in parameters.items() if not isinstance(value[0], str)}
        return cls(parameters["feature_names"], parameters["classes"], **arrays)


def fit_neural_classifier(
    features: np.ndarray,
    labels: Sequence[str],
    feature_names: Sequence[str],
    config: TrainingConfig = TrainingConfig(),
    sample_weights: np.ndarray | None = None,
    base: NeuralClassifier | None = None,
) -> NeuralClassifier:
    """Fit a classifier to one row of `features` for each of `labels`. The result is deterministic.

    With a `base` of the same features and classes, the result averages its logits with those of the new networks.
    """
    from sklearn.exceptions import ConvergenceWarning  # slow to import, and only fitting needs it
    from sklearn.neural_network import MLPClassifier

    means = base.means if base else features.mean(axis=0)
    scales = base.scales if base else np.maximum(features.std(axis=0), 0.05)
    inputs = np.clip((features - means) / scales, -MAX_STANDARD_SCORE, MAX_STANDARD_SCORE)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        networks = [
            MLPClassifier(
                (config.hidden_size,),
                alpha=config.l2_penalty,
                learning_rate_init=config.learning_rate,
                max_iter=config.epoch_count,
                random_state=seed,
            ).fit(inputs, labels, sample_weight=sample_weights)
            for seed in range(config.network_count)
        ]
    output_weights = np.vstack([network.coefs_[1] for network in networks]) / len(networks)
    output_biases = np.mean([network.intercepts_[1] for network in networks], axis=0)
    if len(output_biases) == 1:  # For two classes, scikit-learn keeps only the second one's logit.
        output_weights, output_biases = np.pad(output_weights, ((0, 0), (1, 0))), np.pad(output_biases, (1, 0))
    classifier = NeuralClassifier(
        list(feature_names),
        networks[0].classes_.tolist(),
        means,
        scales,
        np.hstack([network.coefs_[0] for network in networks]),
        np.concatenate([network.intercepts_[0] for network in networks]),
        output_weights,
        output_biases,
    )
    return _average_classifiers(base, classifier) if base else classifier


def _average_classifiers(first: NeuralClassifier, second: NeuralClassifier) -> NeuralClassifier:
    """Return the classifier that averages the logits of `first` and `second`, which have equal means and scales."""
    return replace(
        first,
        hidden_weights=np.hstack([first.hidden_weights, second.hidden_weights]),
        hidden_biases=np.concatenate([first.hidden_biases, second.hidden_biases]),
        output_weights=np.vstack([first.output_weights, second.output_weights]) / 2,
        output_biases=(first.output_biases + second.output_biases) / 2,
    )
