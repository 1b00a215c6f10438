"""Judge each word form against like forms in the same two corpora, and control false discoveries over all of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from kelma.terms.senses.config import LinearScore, SenseConfig
from kelma.terms.senses.sampling import FormId
from kelma.terms.senses.screening import Features, Screening

NULL_GROWTH_SPREAD = 0.5
# The centre and spread of the model's features, among suspects with no new sense.
NULL_MODEL_DISTRIBUTIONS = {"separation": (0.08, 0.15), "misfit": (0.0, 0.13)}
NULL_SUSPECT_COUNT = 10
NULL_FORM_COUNT = 50  # the weight of those values, against the forms of the corpora at hand
TYPICAL_USE_COUNT = 20
MAX_FREQUENCY_SCORE = 0.9  # larger windows are sampled, and give no more evidence
SCARCE_USE_COUNT = 15  # with fewer in the window, a sense is hard to tell from chance
MAX_GROWTH_SCORE = 2.0  # so that growth alone never flags a word
MEDIAN_TO_STANDARD_DEVIATION = 1.48
# A beta prior on the fraction of forms that have a new sense.
PRIOR_SENSE_COUNT, PRIOR_FORM_COUNT = 10, 1000
PRIOR_ITERATIONS = 30


@dataclass(frozen=True, slots=True)
class FormEvidence:
    term_id: int
    key: str
    window_use_count: int
    reference_use_count: int
    count_features: Features
    model_features: Features | None = None  # None until it is tested, and empty if it has no candidate sense

    @classmethod
    def from_screening(cls, form_id: FormId, screening: Screening, model_features: Features | None = None) -> Self:
        counts = screening.window_use_count, screening.reference_use_count
        return cls(*form_id, *counts, screening.features, model_features)

    @property
    def id(self) -> FormId:
        return self.term_id, self.key


class EmpiricalNull:
    """The count-based features to expect of a form with no new sense, given its frequency in each period.

    A change of genre or topic moves and spreads the features of all forms, so both are estimated from `forms`.
    `size_ratio` is the window's word count over the reference's.
    """

    def __init__(self, forms: Sequence[FormEvidence], size_ratio: float, config: SenseConfig) -> None:
        self._distributions = config.learned.null_distributions
        self.form_count = len(forms)
        self._log_size_ratio = math.log(size_ratio)
        self._centres, self._null_spreads = np.array(list(self._distributions.values())).T
        predictors = np.array([_build_predictors(form) for form in forms]).reshape(-1, 3)
        deviations = np.array([self._compute_deviations(form) for form in forms]).reshape(-1, len(self._distributions))
        self._coefficients = np.linalg.solve(
            predictors.T @ predictors + NULL_FORM_COUNT * np.eye(3), predictors.T @ deviations
        )
        spreads = _estimate_spread(deviations - predictors @ self._coefficients, self._null_spreads)
        self._inflations = np.maximum(spreads / self._null_spreads, 1)
        growths = np.array([self._compute_growth(form) for form in forms])
        self._growth_centre = np.median(np.append(growths, np.zeros(NULL_FORM_COUNT)))
        self._growth_spread = max(
            _estimate_spread(growths - self._growth_centre, NULL_GROWTH_SPREAD), NULL_GROWTH_SPREAD
        )

    def adjust_features(self, form: FormEvidence) -> Features:
        """Return the features of `form`, with each count-based one as its excess over that of like forms."""
        predictors = _build_predictors(form)
        excesses = (self._compute_deviations(form) - predictors @ self._coefficients) / self._inflations
        growth = (self._compute_growth(form) - self._growth_centre) / self._growth_spread
        return {
            **form.count_features,
            **dict(zip(self._distributions, excesses.tolist(), strict=True)),
            "growth": max(-MAX_GROWTH_SCORE, min(float(growth), MAX_GROWTH_SCORE)),
            "frequency": max(0, min(predictors[1], MAX_FREQUENCY_SCORE)),
            "reference_frequency": predictors[2],
            "scarcity": max(math.log(SCARCE_USE_COUNT / form.window_use_count), 0),
        }

    def _compute_deviations(self, form: FormEvidence) -> np.ndarray:
        return np.array([form.count_features[name] for name in self._distributions]) - self._centres

    def _compute_growth(self, form: FormEvidence) -> float:
        return math.log(form.window_use_count / form.reference_use_count) - self._log_size_ratio


class SuspectNull:
    """The model's features to expect of a suspect with no new sense, estimated from the tested `forms`.

    Most suspects have no new sense, so a feature counts only as far as it exceeds the median suspect's.
    `genre_shift` is that suspect's own excess separation. Where it is high, extreme features are commoner too.
    """

    def __init__(self, forms: Sequence[FormEvidence]) -> None:
        null_centres, null_spreads = np.array(list(NULL_MODEL_DISTRIBUTIONS.values())).T
        values = np.array([_list_model_features(form.model_features) for form in forms if form.model_features])
        weight = len(values) / (len(values) + NULL_SUSPECT_COUNT)
        offsets = weight * np.maximum(np.median(values, axis=0) - null_centres, 0)
        self._centres = null_centres + offsets
        self._inflations = np.maximum(_estimate_spread(values - self._centres, null_spreads) / null_spreads, 1)
        self._genre_shift = dict(zip(NULL_MODEL_DISTRIBUTIONS, offsets.tolist(), strict=True))["separation"]

    def adjust_features(self, features: Features) -> Features:
        """Return the model's `features` of one form, each as its excess over the median suspect's."""
        excesses = (_list_model_features(features) - self._centres) / self._inflations
        adjusted = dict(zip(NULL_MODEL_DISTRIBUTIONS, excesses.tolist(), strict=True))
        return features | adjusted | {"genre_shift": self._genre_shift}


def _list_model_features(features: Features) -> list[float]:
    return [features[name] for name in NULL_MODEL_DISTRIBUTIONS]


def _build_predictors(form: FormEvidence) -> tuple[float, float, float]:
    counts = form.window_use_count, form.reference_use_count
    window, reference = (math.log(count / TYPICAL_USE_COUNT) for count in counts)
    return 1.0, window, reference


def _estimate_spread(residuals: np.ndarray, null_spread: np.ndarray | float) -> np.ndarray:
    """Return a robust standard deviation of each column of `residuals`, shrunk towards `null_spread`."""
    prior_rows = np.full((NULL_FORM_COUNT, *residuals.shape[1:]), null_spread)
    return np.median(np.concatenate([MEDIAN_TO_STANDARD_DEVIATION * abs(residuals), prior_rows]), axis=0)


def select_suspects(forms: Sequence[FormEvidence], null: EmpiricalNull, config: SenseConfig) -> list[FormEvidence]:
    """Return those `forms` that the model should test, the likeliest to have a new sense first."""
    features = {form.id: null.adjust_features(form) for form in forms}
    scores = [config.learned.screening_score]
    ranked = sorted(forms, key=lambda form: -_combine_scores(features[form.id], scores, config))
    count = max(round(config.suspect_fraction * len(forms)), config.min_suspect_count)
    lower_ranked = ranked[count : round(config.growing_suspect_fraction * len(forms))]
    growing = [form for form in lower_ranked if features[form.id]["growth"] >= config.min_suspect_growth]
    return [*ranked[:count], *growing][: config.max_suspect_count]


def select_discoveries(forms: Sequence[FormEvidence], null: EmpiricalNull, config: SenseConfig) -> dict[FormId, float]:
    """Return the score of each of `forms` that has a new sense, by term id and key.

    The fraction of forms with a new sense is estimated by expectation maximization, and gives each form's local false
    discovery rate (Efron and others 2001). Forms are accepted, best first, while the mean of those rates is low enough.
    """
    scores = compute_shift_scores(forms, null, config)
    ranked_keys = sorted(scores, key=scores.__getitem__, reverse=True)
    log_ratios, prior = np.array([scores[key] for key in ranked_keys]), PRIOR_SENSE_COUNT / PRIOR_FORM_COUNT
    for _ in range(PRIOR_ITERATIONS):
        probabilities = expit(log_ratios + logit(prior))
        prior = (probabilities.sum() + PRIOR_SENSE_COUNT) / (max(null.form_count, len(scores)) + PRIOR_FORM_COUNT)
    false_discovery_rates = np.cumsum(1 - probabilities) / np.arange(1, len(probabilities) + 1)
    is_accepted = (false_discovery_rates <= config.false_discovery_rate) & (probabilities >= config.min_probability)
    return {key: scores[key] for key in ranked_keys[: is_accepted.sum()]}


def compute_shift_scores(
    forms: Sequence[FormEvidence], null: EmpiricalNull, config: SenseConfig
) -> dict[FormId, float]:
    """Return the log-likelihood ratio of a new sense, against none, for each of `forms` that has a candidate sense."""
    if not any(form.model_features for form in forms):
        return {}
    suspect_null, scores = SuspectNull(forms), (config.learned.substitution_score, config.fluent_score)
    return {
        form.id: _combine_scores(
            null.adjust_features(form) | suspect_null.adjust_features(form.model_features), scores, config
        )
        for form in forms
        if form.model_features
    }


def _combine_scores(features: Features, scores: Sequence[LinearScore], config: SenseConfig) -> float:
    """Return the log of the summed likelihood ratios of `scores`, and of a new name if `features` show one."""
    name_ratio = config.name_score if features["new_name"] else -math.inf
    return float(np.logaddexp.reduce([name_ratio, *(score.compute_score(features) for score in scores)]))
