"""Turn the probabilities of a word's corrections into its evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kelma.parameters import load_parameters
from kelma.parameters.neural_classifier import NeuralClassifier
from kelma.records import BASES, Evidence
from kelma.words.correction import Correction
from kelma.words.correction_features import FEATURE_NAMES
from kelma.words.edit_patterns import sum_pattern_weights
from kelma.words.hypotheses import Hypotheses

MAX_CANDIDATES = 2  # that the masked model scores for one word
MIN_CANDIDATE_PROBABILITY = 0.08
# The masked model's gain is small for its cost, so at depth fast it scores only a word whose best correction's
# probability is in this range, around `MIN_CONFIDENCE`.
AMBIGUOUS_RANGE = (0.22, 0.36)
MAX_FIT_GAIN = 6.0  # a soft limit, because the fit of a very rare word is unreliable
MAX_PROBABILITY = 0.999
NEGLIGIBLE_PROBABILITY = 0.005
ZERO_DOUBT_EVIDENCE = {basis: Evidence(basis) for basis in BASES}


@dataclass(frozen=True)
class CorrectionModel:
    """Gives each correction the probability that it is what the writer intended."""

    classifier: NeuralClassifier
    rescoring_weight: float  # of a gain in fit, in the log odds of a correction against the word as written
    pattern_weights: Mapping[str, float] = field(default_factory=dict)  # of each edit pattern, in the same log odds

    def compute_log_odds(self, corrections: Sequence[Correction], rows: ArrayLike) -> np.ndarray:
        """Return the log odds of each of `corrections`, from its edit and its row of `FEATURE_NAMES` in `rows`."""
        other_logits, right_logits = self.classifier.compute_logits(np.array(rows, float)).T
        pattern_scores = [sum_pattern_weights(correction.edit, self.pattern_weights) for correction in corrections]
        return right_logits - other_logits + pattern_scores

    def predict_probabilities(self, corrections: Sequence[Correction], rows: ArrayLike) -> list[float]:
        """Return the probability of each of one word's `corrections`, whose features are `rows`."""
        return _normalize(np.exp(-np.logaddexp(0, -self.compute_log_odds(corrections, rows))))

    def rescore_probabilities(self, probabilities: Sequence[float], fit_gains: dict[int, float]) -> list[float]:
        """Update `probabilities` with `fit_gains`: for some of their indices, the correction's fit minus the word's."""
        gains = np.array([fit_gains.get(index, 0.0) for index in range(len(probabilities))])
        weights = probabilities * np.exp(self.rescoring_weight * MAX_FIT_GAIN * np.tanh(gains / MAX_FIT_GAIN))
        return _normalize(weights / (weights.sum() + 1 - sum(probabilities)))

    def to_parameters(self) -> dict[str, Any]:
        return vars(self) | {"classifier": self.classifier.to_parameters()}


def load_correction_model() -> CorrectionModel:
    parameters = load_parameters("correction_model")
    classifier = NeuralClassifier.from_parameters(parameters["classifier"], FEATURE_NAMES)
    return CorrectionModel(classifier, parameters["rescoring_weight"], parameters.get("pattern_weights", {}))


def _normalize(probabilities: np.ndarray) -> list[float]:
    """Scale `probabilities` down if their sum exceeds `MAX_PROBABILITY`, because at most one correction is right."""
    return (probabilities / max(probabilities.sum() / MAX_PROBABILITY, 1)).tolist()


def select_candidates(probabilities: Sequence[float]) -> list[int]:
    """Return the indices of the `probabilities` whose corrections are worth a pass of the masked model."""
    ranked = sorted(range(len(probabilities)), key=lambda index: -probabilities[index])
    return [index for index in ranked[:MAX_CANDIDATES] if probabilities[index] >= MIN_CANDIDATE_PROBABILITY]


def is_ambiguous(probabilities: Sequence[float]) -> bool:
    """Return whether the masked model could change the label or correction that `probabilities` give."""
    return AMBIGUOUS_RANGE[0] < max(probabilities, default=0.0) < AMBIGUOUS_RANGE[1]


def build_evidence(hypotheses: Hypotheses, probabilities: Sequence[float], novel_probability: float) -> Evidence:
    """Return a word's evidence.

    `probabilities` belong to the corrections in `hypotheses`. `novel_probability` is the probability that the word is
    new, given that it is not misspelled.
    """
    misspelled = sum(probabilities) if sum(probabilities) > NEGLIGIBLE_PROBABILITY else 0.0
    doubt = misspelled + (1 - misspelled) * novel_probability
    if not doubt:
        return ZERO_DOUBT_EVIDENCE[hypotheses.basis]
    if not misspelled:
        return Evidence(hypotheses.basis, doubt)
    confidence = max(probabilities)
    correction = hypotheses.corrections[probabilities.index(confidence)]
    return Evidence(hypotheses.basis, doubt, misspelled / doubt, correction.text, confidence=confidence)
