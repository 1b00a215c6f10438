"""Calibrate any model's scores to one scale, with no labels from the user.

In ordinary posts, a word is scored as written and again replaced by a random word. A logistic regression that separates
the two gives the fit: the log odds that a word belongs in its context. Relevance is the fit, shifted and bounded so
that ordinary words almost never fall below 0.5.
"""

import contextlib
import hashlib
import json
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import platformdirs
from scipy.special import expit

from kelma.gc_tuning import release_memory
from kelma.model.context_features import RARE_FREQUENCY, ContextFeaturizer, Features
from kelma.model.scorer import Scorer, ScoringRequest
from kelma.samples import load_sample_baseline
from kelma.text.context_window import WordSequence
from kelma.words.baseline import Baseline

FEATURE_VERSION = 3  # increment when the features change, to invalidate cached calibrations
EXAMPLE_COUNT = 750
POSITIVES_PER_NEGATIVE = 3  # Only the positives set the cut, so they need more precision.
MIN_POST_WORDS = 4
BATCH_SIZE = 75
# The fraction of ordinary words below the cut. The bundled samples are cleaner than real posts, so theirs is lower.
FALSE_POSITIVE_RATE = 0.005
SAMPLE_FALSE_POSITIVE_RATE = 0.001
# Every third example is a rare word, because rare words are the ones that get flagged.
RARE_WORD_INTERVAL = 3


@dataclass(frozen=True)
class Calibration:
    weights: list[float]  # for the co-occurrence features, then for the model's
    intercept: float
    cut: float  # the fit at which relevance is 0.5

    def compute_fit(self, features: Features) -> float:
        """Return the log odds for `features`. The co-occurrence features alone give an estimate with no model pass."""
        fit = sum(weight * feature for weight, feature in zip(self.weights, features, strict=False))
        return fit + self.intercept if len(features) == len(self.weights) else fit

    def compute_relevance(self, fit: float) -> float:
        """Map `fit` to a relevance between 0 and 1."""
        return float(expit((fit - self.cut) / 2))

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Calibration":
        return cls(**json.loads(data))


def load_or_fit_calibration(scorer: Scorer, baseline: Baseline, yield_callback: Callable[[], None]) -> bytes:
    """Return the serialized calibration of `scorer` on `baseline`, from the user's cache if it is there."""
    key = hashlib.sha256(f"{FEATURE_VERSION} {scorer.fingerprint}".encode() + baseline.to_bytes()).hexdigest()
    path = platformdirs.user_cache_path("kelma") / "calibrations" / key
    with contextlib.suppress(OSError, ValueError):
        return Calibration.from_bytes(path.read_bytes()).to_bytes()
    serialized = _fit_calibration_model(scorer, baseline, yield_callback).to_bytes()
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(serialized)
    return serialized


def _fit_calibration_model(scorer: Scorer, baseline: Baseline, yield_callback: Callable[[], None]) -> Calibration:
    """Fit a calibration on posts held out of `baseline`, or on the bundled samples if it has too few."""
    rng = random.Random(0)
    texts = [text for text in baseline.sample if len(text.split()) >= MIN_POST_WORDS]
    false_positive_rate = FALSE_POSITIVE_RATE
    if len(texts) < 3 * EXAMPLE_COUNT:
        texts, false_positive_rate = [post.text for post in load_sample_baseline()], SAMPLE_FALSE_POSITIVE_RATE
    held_out = rng.sample(texts, min(EXAMPLE_COUNT, len(texts)))
    yield_callback()
    featurizer = ContextFeaturizer(scorer, baseline.exclude_texts(held_out))
    sequences = [WordSequence.from_text(text) for text in held_out]
    release_memory()  # With a large baseline, a worker's memory peaks after this point.
    use_rare = [index % RARE_WORD_INTERVAL == 0 for index in range(len(sequences))]
    positions = [
        _sample_word_index(featurizer, sequence, rare, rng) for sequence, rare in zip(sequences, use_rare, strict=True)
    ]
    words = [sequence.words[position] for sequence, position in zip(sequences, positions, strict=True)]
    original_requests = list(map(WordSequence.replace_word, sequences, positions, words))
    shuffled_requests = list(map(WordSequence.replace_word, sequences, positions, rng.sample(words, len(words))))
    positives = compute_feature_matrix(featurizer, original_requests, yield_callback)
    negatives = compute_feature_matrix(
        featurizer, shuffled_requests[: math.ceil(len(words) / POSITIVES_PER_NEGATIVE)], yield_callback
    )
    del featurizer
    release_memory()
    from sklearn.linear_model import LogisticRegression  # large and slow to import, and most starts fit nothing

    regression = LogisticRegression(max_iter=2000, class_weight="balanced").fit(
        np.vstack([positives, negatives]), np.repeat([1, 0], [len(positives), len(negatives)])
    )
    ordinary_fits = regression.decision_function(positives[~np.array(use_rare)])
    return Calibration(
        regression.coef_[0].tolist(),
        float(regression.intercept_[0]),
        _estimate_low_quantile(ordinary_fits, false_positive_rate),
    )


def compute_feature_matrix(
    featurizer: ContextFeaturizer, requests: Sequence[ScoringRequest], yield_callback: Callable[[], None]
) -> np.ndarray:
    """Return the features of each of `requests`, calling `yield_callback` between batches."""
    rows = []
    for start in range(0, len(requests), BATCH_SIZE):
        yield_callback()
        rows += [features for (features,) in featurizer.compute_features(requests[start : start + BATCH_SIZE])]
    return np.array(rows)


def _sample_word_index(
    featurizer: ContextFeaturizer, sequence: WordSequence, prefer_rare: bool, rng: random.Random
) -> int:
    """Return the index of a random word of `sequence`, preferring a rare word if `prefer_rare` is true."""
    indices = range(len(sequence.words))
    rare_indices = [
        index
        for index in indices
        if prefer_rare and featurizer.estimate_frequency(sequence.words[index]) < RARE_FREQUENCY
    ]
    return rng.choice(rare_indices or indices)


def _estimate_low_quantile(fits: np.ndarray, quantile: float) -> float:
    """Estimate a small `quantile` of `fits`, modelling the tail below the lowest decile as exponential."""
    decile = np.quantile(fits, 0.1)
    return float(decile - (decile - fits[fits <= decile]).mean() * np.log(0.1 / quantile))
