"""Adjust the probability of `novel` to reviewers' decisions.

A Gaussian process learns what the decided terms add to the classifier's log odds. A decision moves the terms that
resemble its own, and with none the order is the classifier's.
"""

import functools
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, logit

from kelma.terms.classification.classifier import Classification, load_term_classifier
from kelma.terms.classification.features import FEATURE_NAMES
from kelma.text.normalization import normalize_orthography


@dataclass(frozen=True, slots=True)
class FeedbackConfig:
    # The prior variance, in log odds, that each kind of similarity explains.
    shared_variance: float = 0.25  # of all terms alike
    evidence_variance: float = 4.0  # a radial basis kernel on the classifier's standardized features
    spelling_variance: float = 2.0
    context_variance: float = 2.0
    max_decisions: int = 500  # the latest
    newton_steps: int = 6


CONFIG = FeedbackConfig()
HASHED_SIZE = 128
ENCODED_TYPE = np.dtype(
    [
        ("log_odds", "<f4"),
        ("evidence", "<f2", len(FEATURE_NAMES)),
        ("spelling", "<f2", HASHED_SIZE),
        ("context", "<f2", HASHED_SIZE),
    ]
)
MIN_VARIANCE = 0.05  # of a decision, which damps Newton's step where the classifier is confident and wrong


def encode_features(word: str, classification: Classification) -> bytes:
    """Serialize the log odds of `novel` in the `classification` of `word`, and the features of the kernel."""
    evidence, key = classification.evidence, f" {normalize_orthography(word)} "
    trigrams = (key[offset : offset + 3] for offset in range(len(key) - 2))
    neighbours = (word_id for use in evidence.occurrences for word_id in (use.previous_id, use.next_id) if word_id)
    row = (
        logit(np.clip(classification.queue_probability, 1e-6, 1 - 1e-6)),
        load_term_classifier().standardize_features(evidence.features),
        _hash_items(trigrams),
        _hash_items([*map(str, neighbours), *(f"post {use.post_id}" for use in evidence.occurrences)]),
    )
    return np.array(row, ENCODED_TYPE).tobytes()


def _hash_items(items: Iterable[str]) -> np.ndarray:
    """Return the unit vector of the signed, hashed counts of `items`, or zeros if there are none."""
    vector = np.zeros(HASHED_SIZE)
    for item in items:
        index, sign_bit = divmod(zlib.crc32(item.encode()), 2)
        vector[index % HASHED_SIZE] += 2 * sign_bit - 1
    return vector / (np.linalg.norm(vector) or 1)


def _decode_features(encoded: Iterable[bytes]) -> dict[str, np.ndarray]:
    """Return each field of `ENCODED_TYPE`, with one row for each of `encoded`."""
    rows = np.frombuffer(b"".join(encoded), ENCODED_TYPE)
    return {name: rows[name].astype(float) for name in ENCODED_TYPE.names or ()}


def _compute_kernel(first: dict[str, np.ndarray], second: dict[str, np.ndarray]) -> np.ndarray:
    """Return the covariance between each term of `first` and each of `second`."""
    squared_norms = [np.square(terms["evidence"]).sum(axis=1) for terms in (first, second)]
    squared_distances = np.add.outer(*squared_norms) - 2 * first["evidence"] @ second["evidence"].T
    return (
        CONFIG.shared_variance
        + CONFIG.evidence_variance * np.exp(-squared_distances / len(FEATURE_NAMES))
        + CONFIG.spelling_variance * (first["spelling"] @ second["spelling"].T)
        + CONFIG.context_variance * (first["context"] @ second["context"].T)
    )


@dataclass(frozen=True)
class FeedbackModel:
    """The features of the decided terms, and the coefficient of each. The default has no decisions."""

    decided: dict[str, np.ndarray] = field(default_factory=lambda: _decode_features([]))
    coefficients: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def compute_scores(self, encoded: Iterable[bytes]) -> list[float]:
        """Return the probability of `novel` for each term's `encoded` features."""
        terms = _decode_features(encoded)
        log_odds = terms["log_odds"] + _compute_kernel(terms, self.decided) @ self.coefficients
        return expit(log_odds).round(4).tolist()


@functools.lru_cache(1)  # Most ranking steps have the decisions of the step before.
def fit_feedback_model(decisions: tuple[tuple[bytes, bool], ...]) -> FeedbackModel:
    """Fit a model to `decisions`, each a term's encoded features and whether reviewers accepted it as novel."""
    decided = _decode_features(encoded for encoded, _ in decisions)
    accepted = np.array([is_accepted for _, is_accepted in decisions], float)
    kernel, coefficients = _compute_kernel(decided, decided), np.zeros(len(decisions))
    for _ in range(CONFIG.newton_steps):
        probabilities = expit(decided["log_odds"] + kernel @ coefficients)
        variances = np.maximum(probabilities * (1 - probabilities), MIN_VARIANCE)
        jacobian = variances[:, None] * kernel + np.eye(len(decisions))
        coefficients += np.linalg.solve(jacobian, accepted - probabilities - coefficients)
    return FeedbackModel(decided, coefficients)
