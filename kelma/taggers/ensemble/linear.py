"""Logistic regression and a linear SVM on n-grams with TF-IDF and naive Bayes weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from kelma.taggers.ensemble.features import PostFeatures

MAX_FEATURES = 150_000


@dataclass(frozen=True)
class LinearEstimator:
    """A fitted linear classifier. Its field names are the tensor names in tagger files."""

    columns: np.ndarray  # the indices of the selected n-grams
    emphasis: np.ndarray  # each n-gram's IDF times its naive Bayes weight
    weights: np.ndarray  # a column for each label
    bias: np.ndarray

    def compute_scores(self, features: PostFeatures) -> np.ndarray:
        """Return the decision values for `features`, with a row for each post."""
        return _apply_feature_weights(features.ngrams[:, self.columns], self.emphasis) @ self.weights + self.bias

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the fields by name, for serialization."""
        return vars(self)


def fit_logistic_regression(
    features: PostFeatures, labels: np.ndarray, seed: int, cost: float, bayes: float
) -> LinearEstimator:
    """Fit logistic regression to `features` and `labels`. `cost` is C, and `bayes` is the naive Bayes exponent."""
    model = LogisticRegression(C=cost, solver="liblinear", dual=True, tol=0.1, max_iter=1000, random_state=seed)
    return _fit_linear_estimator(model, features, labels, bayes)


def fit_svm(features: PostFeatures, labels: np.ndarray, seed: int, cost: float, bayes: float) -> LinearEstimator:
    """Fit a linear SVM to `features` and `labels`. `cost` is C, and `bayes` is the naive Bayes exponent."""
    return _fit_linear_estimator(LinearSVC(C=cost, dual=True, tol=0.1, random_state=seed), features, labels, bayes)


def _fit_linear_estimator(
    model: Any, features: PostFeatures, labels: np.ndarray, bayes_exponent: float
) -> LinearEstimator:
    """Fit the scikit-learn `model` one-vs-rest to the weighted n-grams of `features`.

    The naive Bayes weights are raised to `bayes_exponent`, so 0 gives plain TF-IDF.
    """
    document_counts = features.ngrams.getnnz(axis=0)
    repeated = np.flatnonzero(document_counts > 1)
    columns = np.sort(repeated[np.argsort(-document_counts[repeated], kind="stable")[:MAX_FEATURES]])
    ngrams = features.ngrams[:, columns]
    idf = 1 + np.log(len(labels) / document_counts[columns])
    feature_weights = (idf * _compute_log_count_ratios(ngrams, labels) ** bayes_exponent).astype(np.float32)
    classifiers = OneVsRestClassifier(model).fit(_apply_feature_weights(ngrams, feature_weights), labels).estimators_
    weights = np.hstack([classifier.coef_.T for classifier in classifiers])
    bias = np.hstack([classifier.intercept_ for classifier in classifiers])
    if len(classifiers) == 1:  # A binary problem has a single classifier.
        weights, bias = weights * [-0.5, 0.5], bias * [-0.5, 0.5]
    return LinearEstimator(columns, feature_weights, weights.astype(np.float32, order="C"), bias)


def _compute_log_count_ratios(ngrams: csr_matrix, labels: np.ndarray) -> np.ndarray:
    """Return the log ratio of each n-gram's highest to its lowest rate among `labels` (Wang and Manning 2012)."""
    counts = np.vstack([np.asarray(ngrams[labels == label].sum(0)) for label in np.unique(labels)])
    totals = counts.sum(1, keepdims=True)
    # Smoothing the rates rather than the counts keeps rare n-grams from favouring the smallest label.
    return np.ptp(np.log(counts / totals + 1 / totals.mean()), axis=0)


def _apply_feature_weights(ngrams: csr_matrix, feature_weights: np.ndarray) -> csr_matrix:
    """Return the binary `ngrams` matrix scaled by `feature_weights`, with L2-normalized rows."""
    return normalize(
        csr_matrix((feature_weights[ngrams.indices], ngrams.indices, ngrams.indptr), ngrams.shape), copy=False
    )
