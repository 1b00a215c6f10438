"""A character n-gram model of out-of-vocabulary words."""

import functools
import math
from collections import Counter
from collections.abc import Iterable

# With a longer context, the model memorizes the lexicon and rejects every neologism.
CONTEXT_LENGTH = 2
SMOOTHING = 5.0
UNIGRAM_WEIGHT = 0.1  # a neologism may have letter sequences that no known word has


class CharNgramModel:
    """An interpolated character n-gram model, fitted to normalized words."""

    def __init__(self, keys: Iterable[str], context_length: int = CONTEXT_LENGTH) -> None:
        self.context_length = context_length
        text = (" " * context_length).join(["", *keys, ""])
        self.counts = Counter(
            text[offset : offset + context_length + 1] for offset in range(len(text) - context_length)
        )
        for ngram, count in list(self.counts.items()):
            for size in range(context_length + 1):
                self.counts[ngram[:size]] += count
        self.get_ngram_probability = functools.lru_cache(50_000)(self._compute_ngram_probability)

    def compute_probability(self, key: str) -> float:
        """Return the probability of the normalized word `key`."""
        padded = " " * self.context_length + key + " "
        return math.prod(
            [
                self.get_ngram_probability(padded[offset : offset + self.context_length + 1])
                for offset in range(len(key) + 1)
            ]
        )

    def _compute_ngram_probability(self, ngram: str) -> float:
        """Return the probability of the last letter of `ngram`, interpolated with its unigram probability."""
        conditional = self._compute_letter_probability(ngram[:-1], ngram[-1])
        return (1 - UNIGRAM_WEIGHT) * conditional + UNIGRAM_WEIGHT * self._compute_letter_probability("", ngram[-1])

    def _compute_letter_probability(self, context: str, letter: str) -> float:
        """Return the smoothed probability of `letter` after `context`."""
        backoff = self._compute_letter_probability(context[1:], letter) if context else 1 / 30
        return (self.counts[context + letter] + SMOOTHING * backoff) / (self.counts[context] + SMOOTHING)
