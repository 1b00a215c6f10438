"""Dense vectors of contexts, which generalize from a word's observed neighbours to similar ones.

A word's contexts are modelled as a Gaussian around a mean, which has a Gaussian prior. This is probabilistic linear
discriminant analysis (Ioffe 2006), on word vectors from a truncated SVD of neighbour counts (Levy and Goldberg 2014).
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

DIMENSION_COUNT = 64  # of a word vector
MIN_BASIS_WORD_COUNT = 5  # uses of a word from which the SVD is computed
VECTOR_PRIOR_COUNT = 5  # uses at which a word's own vector has half of its weight
COVARIANCE_RIDGE = 0.02  # as a fraction of the mean variance
MIN_BETWEEN_VARIANCE = 0.003
MAX_BETWEEN_VARIANCE = 2.0  # more is found only in templated text, where it would give unbounded fits


@dataclass(frozen=True, slots=True)
class ContextSpace:
    """A projection in which one word's contexts have unit variance, and words' means have `between_variances`."""

    centre: np.ndarray
    projection: np.ndarray
    between_variances: np.ndarray
    word_means: np.ndarray  # a row for each word from which the space was fitted
    word_intercepts: np.ndarray

    def project(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.centre) @ self.projection

    def compute_word_fits(self, points: np.ndarray, columns: slice) -> np.ndarray:
        """Return the log-likelihood ratio of each of the projected `points` (rows) for the words at `columns`."""
        return points @ self.word_means[columns].T + self.word_intercepts[columns]

    def compute_own_fits(self, points: np.ndarray, is_reference: np.ndarray) -> np.ndarray:
        """Return that ratio for the word whose contexts are the other `points` where `is_reference`."""
        is_counted = is_reference[:, None]
        sums, counts = points[is_reference].sum(0) - is_counted * points, is_reference.sum() - is_counted
        means = sums * self.between_variances / (1 + counts * self.between_variances)
        return ((points - means / 2) * means).sum(1)


def fit_context_space(word_means: np.ndarray, use_counts: np.ndarray, residuals: np.ndarray) -> ContextSpace:
    """Fit a space to each word's mean context vector over `use_counts` uses, and to `residuals` from those means."""
    centre = word_means.sum(0) / max(len(word_means), 1)
    within, between = (rows.T @ rows / max(len(rows), 1) for rows in (residuals, word_means - centre))
    ridge = COVARIANCE_RIDGE * within.diagonal().mean() + 1e-4
    variances, projection = linalg.eigh(between, within + ridge * np.eye(len(within)))
    projection /= np.sqrt(np.maximum(variances / MAX_BETWEEN_VARIANCE, 1))
    sampling_variance = (1 / use_counts).sum() / max(len(use_counts), 1)
    variances = (variances - sampling_variance).clip(MIN_BETWEEN_VARIANCE, MAX_BETWEEN_VARIANCE)
    precisions = use_counts[:, None] * variances
    posterior_means = (word_means - centre) @ projection * precisions / (1 + precisions)
    arrays = centre, projection, variances, posterior_means, -np.square(posterior_means).sum(1) / 2
    return ContextSpace(*(np.ascontiguousarray(array, np.float32) for array in arrays))


def compute_word_vectors(associations: sparse.csr_array, use_counts: np.ndarray) -> np.ndarray:
    """Return a vector for each row of the PMI matrix `associations`. Its length is near 1 for a frequent word."""
    positive = associations.maximum(0)
    rows = (positive / np.sqrt(positive.power(2).sum(1) + 1)[:, None]).tocsr().astype(np.float32)
    basis_rows = rows[use_counts >= MIN_BASIS_WORD_COUNT]
    if not basis_rows.nnz:
        return np.zeros((len(use_counts), 1), np.float32)
    from sklearn.utils.extmath import randomized_svd  # slow to import, and no part of a worker's start

    _, singular_values, basis = randomized_svd(basis_rows, DIMENSION_COUNT, n_iter=2, random_state=0)
    vectors = normalize_rows(rows @ basis.T / np.sqrt(singular_values + 1e-3))
    return vectors * (use_counts / (use_counts + VECTOR_PRIOR_COUNT))[:, None].astype(np.float32)


def add_class_vectors(vectors: np.ndarray, use_counts: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return unit `vectors` in which a rare word's is interpolated with the mean of its class in `classes`."""
    membership = sparse.csr_array((np.ones(len(classes), np.float32), (classes, np.arange(len(classes)))))
    class_weights = (VECTOR_PRIOR_COUNT / (use_counts + VECTOR_PRIOR_COUNT))[:, None].astype(np.float32)
    return normalize_rows(vectors + class_weights * normalize_rows(membership @ vectors)[classes])


def normalize_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
