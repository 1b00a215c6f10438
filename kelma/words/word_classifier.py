"""Classify one use of an uncommon word as novel, name, ordinary, misspelled, foreign or noise."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kelma.parameters import load_parameters
from kelma.parameters.neural_classifier import NeuralClassifier
from kelma.records import WORD_CLASSES, Basis, Span
from kelma.text.frequencies import get_general_frequency
from kelma.text.normalization import normalize_orthography
from kelma.words.baseline import MIN_ESTABLISHED_COUNT
from kelma.words.class_features import compute_context_features, compute_form_features
from kelma.words.correction_features import CorrectionFeaturizer
from kelma.words.function_words import is_function_word
from kelma.words.hypotheses import MAX_WORD_LENGTH
from kelma.words.lexicon import Lexicon

PARAMETERS_NAME = "word_classifier"
PROBE_CLASSES = ("novel", "name", "ordinary")
PROBE_FEATURE_NAMES = ("has_probe", *(f"probe_{word_class}" for word_class in PROBE_CLASSES))
CACHE_SIZE_WORDS = 100_000

Use = tuple[Sequence[Span], int]  # the spans of a post, and the index of one
ProbeFunction = Callable[[Sequence[str]], list[list[float]]]


@dataclass(frozen=True, slots=True)
class WordClassifierConfig:
    max_general_frequency: float = 3e-5  # A more frequent word is ordinary, and is not classified.
    max_frequency: float = 2e-4  # the same limit, for the frequency that includes the baseline
    min_probed_probability: float = 0.04  # of `novel`, for a word to be worth a pass of the model
    # A word with both this count and this frequency in the baseline is new only if its term's rate has grown.
    min_established_count: int = MIN_ESTABLISHED_COUNT
    min_established_frequency: float = 2e-6
    novel_odds_factor: float = 2.3  # A missed new word costs a reviewer more than a false flag.


CONFIG = WordClassifierConfig()


class ClassFeaturizer:
    """Computes and caches the classifier's features, for the lexicon of `correction_featurizer`."""

    def __init__(self, correction_featurizer: CorrectionFeaturizer) -> None:
        self.correction_featurizer, self.generator = correction_featurizer, correction_featurizer.generator
        self.get_form_features = functools.lru_cache(CACHE_SIZE_WORDS)(self._compute_form_features)

    @functools.cached_property
    def feature_names(self) -> list[str]:
        span = Span(0, 0, "كلمة")
        form_features = compute_form_features(span.word, self.correction_featurizer)
        return [*form_features, *compute_context_features([span], 0, self.generator), *PROBE_FEATURE_NAMES]

    @functools.cached_property
    def classifier(self) -> NeuralClassifier:
        """The fitted classifier of these features."""
        return NeuralClassifier.from_parameters(load_parameters(PARAMETERS_NAME), self.feature_names)

    def is_uncommon(self, word: str) -> bool:
        """Return whether `word` is rare enough to be anything but ordinary."""
        key = normalize_orthography(word)
        return (
            self.generator.lexicon.get_frequency(key) < CONFIG.max_frequency
            and get_general_frequency(key) < CONFIG.max_general_frequency
            and 2 < len(key) <= MAX_WORD_LENGTH
            and "*" not in key
            and not is_function_word(key)
        )

    def compute_features(self, uses: Sequence[Use]) -> np.ndarray:
        """Return one row of `feature_names` for each of `uses`. The probe's columns are zero."""
        if not uses:
            return np.zeros((0, len(self.feature_names)))
        forms = [self.get_form_features(spans[index].word) for spans, index in uses]
        contexts = [[*compute_context_features(spans, index, self.generator).values()] for spans, index in uses]
        return np.hstack([forms, contexts, np.zeros((len(uses), len(PROBE_FEATURE_NAMES)))])

    def _compute_form_features(self, word: str) -> np.ndarray:
        return np.array([*compute_form_features(word, self.correction_featurizer).values()], np.float32)


def add_probe_scores(features: np.ndarray, scores: Sequence[Sequence[float]]) -> np.ndarray:
    """Return `features` with the probe's `scores` in its last columns."""
    return np.hstack([features[:, : -len(PROBE_FEATURE_NAMES)], np.ones((len(features), 1)), scores])


def predict_classes(
    classifier: NeuralClassifier, features: np.ndarray, words: Sequence[str], probe: ProbeFunction
) -> np.ndarray:
    """Return the probabilities of `WORD_CLASSES` for each row of `features`, whose spellings are `words`.

    `probe` is called only for the words that could be novel without it.
    """
    probabilities = classifier.predict_probabilities(features, WORD_CLASSES)
    suspects = np.flatnonzero(probabilities[:, WORD_CLASSES.index("novel")] > CONFIG.min_probed_probability)
    if len(suspects):
        probed = add_probe_scores(features[suspects], probe([words[index] for index in suspects.tolist()]))
        probabilities[suspects] = classifier.predict_probabilities(probed, WORD_CLASSES)
    return probabilities


def estimate_novelty(
    word: str, basis: Basis, class_probabilities: Sequence[float] | None, lexicon: Lexicon
) -> tuple[Basis, float]:
    """Return the `basis` of one use of `word`, and the probability that it is new to the baseline of `lexicon`."""
    if not class_probabilities:
        return basis, 0.0
    novel, name = (class_probabilities[WORD_CLASSES.index(word_class)] for word_class in ("novel", "name"))
    min_count = max(CONFIG.min_established_count, CONFIG.min_established_frequency * lexicon.word_count)
    if lexicon.counts[normalize_orthography(word)] >= min_count:
        novel = 0.0
    if name == max(class_probabilities):
        return "name", novel
    weight = CONFIG.novel_odds_factor * novel
    return basis, weight / (weight + 1 - novel)
