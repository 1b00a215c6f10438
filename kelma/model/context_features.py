"""Features of how well a word fits its context, from the baseline and from the model."""

import math
from collections.abc import Sequence

from cachetools import LRUCache

from kelma.model.scorer import Score, Scorer, ScoringRequest
from kelma.words.baseline import Baseline
from kelma.words.cooccurrence import CooccurrenceModel
from kelma.words.correction_features import CorrectionFeaturizer
from kelma.words.error_model import ErrorModel
from kelma.words.hypotheses import HypothesisGenerator
from kelma.words.lexicon import Lexicon
from kelma.words.word_classifier import ClassFeaturizer

Features = tuple[float, ...]

MIN_FREQUENCY = 1e-11
RARE_FREQUENCY = 1e-6
CACHE_SIZE_REQUESTS = 5000


class ContextFeaturizer:
    """Computes the features of words in context, for one model and baseline."""

    def __init__(self, scorer: Scorer, baseline: Baseline, error_model: ErrorModel | None = None) -> None:
        self.scorer, self.cooccurrence = scorer, CooccurrenceModel(baseline)
        self.hypothesis_generator = HypothesisGenerator(Lexicon(baseline), error_model)
        self.correction_featurizer = CorrectionFeaturizer(self.hypothesis_generator, self.cooccurrence)
        self.class_featurizer = ClassFeaturizer(self.correction_featurizer)
        self.cache: LRUCache[tuple[ScoringRequest, bool], list[Features]] = LRUCache(CACHE_SIZE_REQUESTS)

    def estimate_frequency(self, word: str) -> float:
        """Return the estimated frequency of `word`, which is never zero."""
        return max(self.hypothesis_generator.estimate_frequency(word), MIN_FREQUENCY)

    def compute_cooccurrence_features(self, request: ScoringRequest) -> list[Features]:
        """Return the features of `request` that need no model pass."""
        sequence, indices = request
        return [self.cooccurrence.compute_features(sequence.words, index) for index in indices]

    def compute_features(self, requests: Sequence[ScoringRequest], branching: bool = False) -> list[list[Features]]:
        """Return all features of each word in `requests`. Results are cached, so a repost needs no model pass."""
        keys: list[ScoringRequest] = [(sequence, tuple(indices)) for sequence, indices in requests]
        results = {key: self.cache.get((key, branching), []) for key in keys}
        uncached = [key for key, cached in results.items() if not cached]
        scored = self.scorer.score_words(uncached, branching)
        results.update(zip(uncached, self._combine_features(uncached, scored), strict=True))
        self.cache.update({(key, branching): features for key, features in results.items()})
        return [results[key] for key in keys]

    def _combine_features(
        self, requests: Sequence[ScoringRequest], scored: Sequence[Sequence[Score]]
    ) -> list[list[Features]]:
        """Concatenate the co-occurrence features of `requests` with the model features of their `scored` words."""
        return [
            [
                cooccurrence_features + _compute_model_features(score, self.estimate_frequency(sequence.words[index]))
                for index, cooccurrence_features, score in zip(
                    indices, self.compute_cooccurrence_features((sequence, indices)), scores, strict=True
                )
            ]
            for (sequence, indices), scores in zip(requests, scored, strict=True)
        ]


def _compute_model_features(score: Score, frequency: float) -> Features:
    """Return features that compare the model's `score` with the word's `frequency` and subword count."""
    log_frequency = math.log(frequency)
    log_prob_gain, is_one_subword, is_rare = (
        score.log_prob - log_frequency,
        score.subword_count == 1,
        frequency < RARE_FREQUENCY,
    )
    return (
        log_prob_gain,
        log_frequency,
        score.subword_count,
        is_one_subword,
        is_one_subword * log_prob_gain,
        is_rare,
        is_rare * log_prob_gain,
        is_rare * (log_frequency - math.log(RARE_FREQUENCY)),
    )
