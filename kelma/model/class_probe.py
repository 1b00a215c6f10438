"""A linear probe that reads a word's class from the model's embedding of it.

It is fitted to bundled examples for each model, so it works with any model and ships no weights.
"""

import functools
import itertools
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache

from kelma.model.mask_planner import ModelInput
from kelma.model.scorer import Scorer
from kelma.samples import load_class_examples
from kelma.text.frequencies import get_general_frequency
from kelma.text.tokenization import tokenize
from kelma.words.word_classifier import PROBE_CLASSES

DEPTH_FRACTION = 1 / 3  # Deeper layers separate the classes no better.
RIDGE_PENALTY_PER_DIMENSION = 4.0
MAX_ORDINARY_FREQUENCY = 3e-6  # of an example, so that the probe learns class and not frequency
CACHE_SIZE_WORDS = 50_000


class ClassProbe:
    """A ridge regression from the embeddings of `scorer` to `PROBE_CLASSES`. It is fitted on first use."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.cache: LRUCache[str, list[float]] = LRUCache(CACHE_SIZE_WORDS)

    @functools.cached_property
    def regression(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean embedding, and the weights of an embedding's difference from it."""
        labels = _load_examples()
        embeddings = self._embed_words(list(labels))
        means, scales = embeddings.mean(axis=0), embeddings.std(axis=0) + 1e-6
        inputs = (embeddings - means) / scales
        targets = np.equal.outer(list(labels.values()), PROBE_CLASSES).astype(float)
        targets -= targets.mean(axis=0)
        inverse = np.linalg.inv(inputs @ inputs.T + RIDGE_PENALTY_PER_DIMENSION * inputs.shape[1] * np.eye(len(inputs)))
        coefficients = inverse @ targets
        # Leave-one-out predictions set the scale, so a model that cannot tell the classes apart scores near zero.
        held_out = targets - coefficients / inverse.diagonal()[:, None]
        slopes = (held_out * targets).sum(axis=0) / np.square(held_out).sum(axis=0)
        return means, inputs.T @ coefficients * slopes.clip(min=0) / scales[:, None]

    def score_words(self, words: Sequence[str]) -> list[list[float]]:
        """Return, for each of `words`, how much more probable each of `PROBE_CLASSES` is than for an average word."""
        scores = {word: self.cache.get(word, []) for word in words}
        if uncached := [word for word, cached in scores.items() if not cached]:
            means, weights = self.regression
            scores.update(zip(uncached, ((self._embed_words(uncached) - means) @ weights).tolist(), strict=True))
            self.cache.update(scores)
        return [scores[word] for word in words]

    def _embed_words(self, words: Sequence[str]) -> np.ndarray:
        """Return the mean state of the subwords of each of `words`, read without context."""
        planner, masked_lm = self.scorer.planner, self.scorer.masked_lm
        layer_count = max(round(DEPTH_FRACTION * masked_lm.layer_count), 1)
        inputs = [
            ModelInput((planner.start_id, *token_ids, planner.end_id), tuple(range(1, len(token_ids) + 1)))
            for token_ids in map(self.scorer.get_token_ids, words)
        ]

        def embed_batch(batch: list[ModelInput]) -> list[tuple[ModelInput, np.ndarray]]:
            states = masked_lm.encoder(batch, layer_count).float().cpu()
            word_states = states.split([len(model_input.target_positions) for model_input in batch])
            return list(zip(batch, (state.mean(0).numpy() for state in word_states), strict=True))

        embeddings = dict(itertools.chain(*masked_lm.map_batches(inputs, embed_batch)))
        return np.array([embeddings[model_input] for model_input in inputs], float)


def _load_examples() -> dict[str, str]:
    """Return the class of each labelled or rare word of the bundled posts."""
    posts = load_class_examples()
    words = (span.word for post in posts for span in tokenize(post["text"]))
    labels = {
        word: "ordinary" for word in words if len(word) > 3 and get_general_frequency(word) < MAX_ORDINARY_FREQUENCY
    }
    return labels | {word["word"]: word["label"] for post in posts for word in post["words"]}
