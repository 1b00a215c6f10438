"""Classify a term from the pooled evidence of its independent uses."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kelma.parameters import load_parameters
from kelma.parameters.neural_classifier import NeuralClassifier
from kelma.records import WORD_CLASSES, Thresholds, WordClass
from kelma.terms.classification.features import (
    FEATURE_NAMES,
    UsageFeatures,
    compute_smoothed_growth,
    compute_usage_features,
    count_form_uses,
    pool_class_probabilities,
)
from kelma.terms.ranking.term_statistics import (
    MIN_INDEPENDENT_USES,
    CorpusSizes,
    Occurrence,
    TermStatistics,
    count_contexts,
    select_independent_occurrences,
)
from kelma.text.normalization import normalize_orthography
from kelma.words.proper_names import find_listed_name

PARAMETERS_NAME = "term_classifier"
NAME_PROBABILITIES = tuple(float(word_class == "name") for word_class in WORD_CLASSES)


@dataclass(frozen=True, slots=True)
class TermClassifierConfig:
    # A term with this many reference uses is established in a baseline, unless its rate has grown by this factor.
    min_established_uses: int = 3
    min_growth: float = 2.0
    max_pooled_uses: int = 60
    # The queue's odds fall for such a term below this growth, and for each use by which its commonest form is short of
    # MIN_INDEPENDENT_USES.
    full_growth: float = 5.0
    growth_exponent: float = 2.5
    missing_use_factor: float = 0.25


CONFIG = TermClassifierConfig()


@dataclass(frozen=True, slots=True)
class TermEvidence:
    """The independent uses of a term, and the features that are pooled from them."""

    occurrences: Sequence[Occurrence]
    usage: UsageFeatures
    features: np.ndarray  # the values of FEATURE_NAMES
    odds_factor: float  # at most 1; lower if the term may be old in this corpus, or may not be one word


@dataclass(frozen=True, slots=True)
class Classification:
    evidence: TermEvidence
    probabilities: dict[WordClass, float]

    @property
    def word_class(self) -> WordClass:
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def queue_probability(self) -> float:
        """The probability that the term is one novel word, and is new to the baseline."""
        weight = self.probabilities["novel"] * self.evidence.odds_factor
        return weight / (weight + 1 - self.probabilities["novel"])


def pool_evidence(spellings: Sequence[TermStatistics], corpus_sizes: CorpusSizes) -> TermEvidence | None:
    """Pool the uses of a term's `spellings`. Return None if the term is common, established or too seldom used."""
    sample = [occurrence for spelling in spellings for occurrence in _list_occurrences(spelling)]
    classified = [occurrence for occurrence in sample if occurrence.class_probabilities]
    if len(classified) < max(MIN_INDEPENDENT_USES, len(sample) / 2):
        return None
    if _compute_baseline_growth(spellings, corpus_sizes) < CONFIG.min_growth:
        return None
    independent = select_independent_occurrences(classified)
    if count_contexts(independent) < MIN_INDEPENDENT_USES:
        return None
    pooled = independent[:: len(independent) // CONFIG.max_pooled_uses + 1]
    usage = compute_usage_features(spellings, pooled, corpus_sizes)
    features = np.array([*pool_class_probabilities(pooled), *usage], float)
    return TermEvidence(independent, usage, features, _compute_odds_factor(spellings, corpus_sizes))


def _list_occurrences(spelling: TermStatistics) -> Sequence[Occurrence]:
    """Return the occurrences of `spelling`, classed as names if it is a listed name written as two words.

    A stored use of a spaced form has the class probabilities of its first word only.
    """
    match = find_listed_name(normalize_orthography(spelling.word).replace(" ", "")) if " " in spelling.word else None
    if not match or match.is_variant:
        return spelling.occurrences
    return [occurrence._replace(class_probabilities=NAME_PROBABILITIES) for occurrence in spelling.occurrences]


def _compute_odds_factor(spellings: Sequence[TermStatistics], corpus_sizes: CorpusSizes) -> float:
    missing_uses = max(MIN_INDEPENDENT_USES - max(count_form_uses(spellings).values()), 0)
    growth_fraction = min(_compute_baseline_growth(spellings, corpus_sizes) / CONFIG.full_growth, 1)
    return CONFIG.missing_use_factor**missing_uses * growth_fraction**CONFIG.growth_exponent


def _compute_baseline_growth(spellings: Sequence[TermStatistics], corpus_sizes: CorpusSizes) -> float:
    """Return how much the term's rate has grown since the reference, or infinity if the baseline barely has it."""
    if sum(spelling.baseline_uses for spelling in spellings) < CONFIG.min_established_uses:
        return math.inf
    return compute_smoothed_growth(spellings, corpus_sizes)


@functools.cache
def load_term_classifier() -> NeuralClassifier:
    return NeuralClassifier.from_parameters(load_parameters(PARAMETERS_NAME), FEATURE_NAMES)


def classify_term(
    spellings: Sequence[TermStatistics], corpus_sizes: CorpusSizes, thresholds: Thresholds
) -> Classification | None:
    """Classify the term with these `spellings`, or return None where `pool_evidence` does.

    `thresholds.novel` shifts probability between `novel` and `misspelled`, and 0.5 leaves both unchanged.
    """
    if not (evidence := pool_evidence(spellings, corpus_sizes)):
        return None
    predicted = load_term_classifier().predict_probabilities(evidence.features, WORD_CLASSES)
    probabilities = dict(zip(WORD_CLASSES, predicted.tolist(), strict=True))
    novel, misspelled = probabilities["novel"], probabilities["misspelled"]
    if total_weight := novel * thresholds.novel + misspelled * (1 - thresholds.novel):
        novel_fraction = novel * thresholds.novel / total_weight
        probabilities["novel"] = (novel + misspelled) * novel_fraction
        probabilities["misspelled"] = (novel + misspelled) * (1 - novel_fraction)
    return Classification(evidence, probabilities)
