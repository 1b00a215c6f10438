"""The ensemble's estimator types and their hyperparameter grids."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from kelma.taggers.ensemble.features import PostFeatures
from kelma.taggers.ensemble.gru import Gru, fit_gru
from kelma.taggers.ensemble.linear import LinearEstimator, fit_logistic_regression, fit_svm

Hyperparameters = dict[str, float]  # keyword arguments of a `fit` function; reports store them under these names


class Estimator(Protocol):
    def compute_scores(self, features: PostFeatures) -> np.ndarray:
        """Return uncalibrated scores for `features`, with a row for each post and a column for each label."""

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the fitted parameters by name, for serialization."""


@dataclass(frozen=True)
class EstimatorSpec:
    fit: Callable[..., Estimator]  # takes features, labels, a seed and hyperparameters
    restore: Callable[..., Estimator]  # takes the arrays of `to_arrays`
    grid: Sequence[Hyperparameters]  # the first is the default


def _build_linear_grid(*costs: float) -> list[Hyperparameters]:
    """Return every combination of `costs` and naive Bayes exponents."""
    return [{"cost": cost, "bayes": bayes} for bayes in (0.5, 0, 1) for cost in costs]


ESTIMATOR_SPECS = {
    "logistic regression": EstimatorSpec(fit_logistic_regression, LinearEstimator, _build_linear_grid(3, 1, 10)),
    "linear SVM": EstimatorSpec(fit_svm, LinearEstimator, _build_linear_grid(0.3, 0.1, 1)),
    "GRU": EstimatorSpec(
        fit_gru,
        Gru.from_arrays,
        [
            {"size": 32, "epochs": 2, "rate": 0.015},
            {"size": 64, "epochs": 2, "rate": 0.01},
            {"size": 32, "epochs": 4, "rate": 0.007},
        ],
    ),
}
