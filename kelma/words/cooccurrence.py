"""Co-occurrence features of a word and its context, from the baseline alone."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import regex

from kelma.text.context_window import CONTEXT_WORDS
from kelma.text.normalization import normalize_orthography
from kelma.words.baseline import BOUNDARY, Baseline

FUNCTION_WORD_COUNT = 300
AFFIXES = regex.compile(r"(ال|وال|بال|لل|بي|بت|هي|هت|[وبيتمان])?.*?(ات|ين|وا|ها|هم|نا|يه|[هيشكت])?")


class PointwiseMutualInformation:
    """Smoothed pointwise mutual information of adjacent items."""

    def __init__(self, bigrams: Counter[str], prior: float) -> None:
        self.bigrams, self.prior, self.total = bigrams, prior, bigrams.total() or 1
        self.left_counts: Counter[str] = Counter()
        self.right_counts: Counter[str] = Counter()
        for bigram, count in bigrams.items():
            first, second = bigram.split(" ")
            self.left_counts[first] += count
            self.right_counts[second] += count

    def __call__(self, first: str, second: str) -> float:
        expected = self.left_counts[first] * self.right_counts[second] / self.total
        return math.log((self.bigrams[f"{first} {second}"] + self.prior) / (expected + self.prior))


class CooccurrenceModel:
    """Bigram, word-shape and post-level co-occurrence statistics of a baseline."""

    def __init__(self, baseline: Baseline) -> None:
        self.words = PointwiseMutualInformation(baseline.bigrams, prior=0.3)
        self.function_words = {BOUNDARY, *(key for key, _ in self.words.left_counts.most_common(FUNCTION_WORD_COUNT))}
        self.get_shape = functools.lru_cache(100_000)(self._compute_shape)
        shapes: Counter[str] = Counter()
        for bigram, count in baseline.bigrams.items():
            shapes[" ".join(map(self.get_shape, bigram.split(" ")))] += count
        self.shapes = PointwiseMutualInformation(shapes, prior=2)
        self.size = len(baseline.sample) or 1
        self.posts: defaultdict[str, set[int]] = defaultdict(set)
        for index, line in enumerate(baseline.sample):
            for key in normalize_orthography(line).split():
                self.posts[key].add(index)

    def _compute_shape(self, key: str) -> str:
        """Return a proxy for the part of speech of `key`: a function word itself, or any other word's affixes."""
        match = None if key in self.function_words else AFFIXES.fullmatch(key)
        return "_".join(match.groups("")) if match else key

    def compute_features(self, words: Sequence[str], index: int) -> tuple[float, float, float]:
        """Return the PMI of `words[index]` with its neighbours, with their shapes, and with the rest of the context."""
        previous_key, key, next_key = (
            normalize_orthography(words[position]) if 0 <= position < len(words) else BOUNDARY
            for position in range(index - 1, index + 2)
        )
        context_words = words[max(index - CONTEXT_WORDS, 0) : index + CONTEXT_WORDS + 1]
        context_keys = set(map(normalize_orthography, context_words)) - {key}
        return (
            self.words(previous_key, key) + self.words(key, next_key),
            self.shapes(self.get_shape(previous_key), self.get_shape(key))
            + self.shapes(self.get_shape(key), self.get_shape(next_key)),
            self._sum_post_pmi(key, context_keys) / math.sqrt(len(context_keys) or 1),
        )

    def get_bigram_count(self, first: str, second: str) -> int:
        """Return the baseline's count of the normalized word `first` followed by `second`."""
        return self.words.bigrams[f"{first} {second}"]

    def count_outer_bigrams(self, words: Sequence[str], first: int, last: int) -> tuple[int, int]:
        """Return the counts of the bigrams that enter index `first` and leave index `last`, or 0 at a boundary."""
        left, right = (
            self.get_bigram_count(*map(normalize_orthography, words[start : start + 2]))
            if 0 <= start < len(words) - 1
            else 0
            for start in (first - 1, last)
        )
        return left, right

    def _sum_post_pmi(self, key: str, context_keys: Iterable[str]) -> float:
        """Return the smoothed PMI of `key` occurring in the same post as each of `context_keys`, summed."""
        if not (key_posts := self.posts.get(key)):
            return 0.0
        return math.fsum(
            math.log((len(key_posts & posts) + 0.5) / (len(key_posts) * len(posts) / self.size + 0.5))
            for posts in filter(None, map(self.posts.get, context_keys))
        )
