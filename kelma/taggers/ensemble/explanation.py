"""Explain each estimator's prediction with LIME (Ribeiro et al. 2016).

Words are removed at random, and a linear model is fitted to each estimator's confidence given the remaining words.
"""

import itertools

import numpy as np
from sklearn.linear_model import Ridge

from kelma.taggers.ensemble.features import MAX_TEXT_LENGTH, WORD, tokenize_text
from kelma.taggers.ensemble.model import Ensemble
from kelma.taggers.protocol import Tagger

SAMPLE_COUNT = 1000
MAX_WORDS = 10
KERNEL_WIDTH = 0.25  # in cosine distance from the original post

WordWeights = list[tuple[str, float]]


def explain_prediction(tagger: Tagger, text: str) -> dict[str, tuple[str, float, WordWeights]]:
    """Return the label, confidence and most influential words of each estimator of `tagger` for `text`.

    A negative weight is evidence against the label.
    """
    assert isinstance(tagger, Ensemble)
    text = text[:MAX_TEXT_LENGTH]
    words = [word for word in dict.fromkeys(WORD.findall(text)) if tokenize_text(word)]
    masks = _sample_word_masks(len(words))
    predictions = tagger.predict_with_members(
        [_remove_words(text, set(itertools.compress(words, ~mask))) for mask in masks]
    )
    explanations = {}
    for name, probabilities in predictions.member_probabilities.items():
        label_index = probabilities[0].argmax()
        confidence = probabilities[:, label_index]
        word_weights = _fit_word_weights(words, masks, confidence)
        explanations[name] = (tagger.labels[label_index], float(confidence[0]), word_weights)
    return explanations


def _sample_word_masks(word_count: int) -> np.ndarray:
    """Return a boolean matrix of the words that each sample keeps. The first row keeps all of them."""
    rng = np.random.default_rng(0)
    return np.vstack(
        [np.ones(word_count, dtype=bool), rng.random((SAMPLE_COUNT, word_count)) < rng.random((SAMPLE_COUNT, 1))]
    )


def _remove_words(text: str, words: set[str]) -> str:
    """Return `text` with each of `words` replaced by a space."""
    return WORD.sub(lambda match: " " if match[0] in words else match[0], text)


def _fit_word_weights(words: list[str], masks: np.ndarray, confidence: np.ndarray) -> WordWeights:
    """Regress `confidence` on `masks`, and return the `words` with the largest absolute coefficients."""
    if not words:
        return []
    distance = 1 - np.sqrt(masks.mean(1))
    # The minimum weight lets a one-word post be compared with the empty text.
    kernel_weights = np.maximum(np.exp(-((distance / KERNEL_WIDTH) ** 2) / 2), 0.02)
    weights = Ridge().fit(masks, confidence, sample_weight=kernel_weights).coef_
    return sorted(zip(words, weights.tolist(), strict=True), key=lambda pair: -abs(pair[1]))[:MAX_WORDS]
