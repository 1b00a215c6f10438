"""The parameters of sense detection. The learned ones are in `learned.json`, which `benchmarks.fit_senses` writes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

LEARNED_PATH = Path(__file__).with_name("learned.json")


@dataclass(frozen=True, slots=True)
class LinearScore:
    """A weighted sum of named features."""

    intercept: float = 0.0
    weights: Mapping[str, float] = field(default_factory=dict)

    def compute_score(self, features: Mapping[str, float]) -> float:
        return self.intercept + sum(weight * features[name] for name, weight in self.weights.items())


@dataclass(frozen=True, slots=True)
class LearnedParameters:
    # Each count-based feature's centre and spread between two random halves of one corpus.
    null_distributions: Mapping[str, Sequence[float]]
    # Log-likelihood ratios of a sense in which the word stands where another does, against none.
    screening_score: LinearScore  # from counts alone
    substitution_score: LinearScore  # with the model's evidence


def load_learned_parameters() -> LearnedParameters:
    values = json.loads(LEARNED_PATH.read_bytes())
    scores = (LinearScore(**values[name]) for name in ("screening_score", "substitution_score"))
    return LearnedParameters(values["null_distributions"], *scores)


@dataclass(frozen=True, slots=True)
class SenseConfig:
    learned: LearnedParameters = field(default_factory=load_learned_parameters)

    # Screening.
    min_uses_per_period: int = 8
    min_independent_uses: int = 6  # in each period, and in a new sense
    window_sample_size: int = 48
    reference_sample_size: int = 200
    reference_search_size: int = 32  # of those, the uses in which every substitute is tried
    suspect_fraction: float = 0.04  # of the screened forms, which the model then tests
    # A sense that fits its contexts scores lower by counts, so a form that has grown is tested from further down.
    growing_suspect_fraction: float = 0.07
    min_suspect_growth: float = 1.0  # in standard deviations
    min_suspect_count: int = 40
    max_suspect_count: int = 1000

    # The uses that the model reads.
    candidate_use_count: int = 14  # from the window
    similar_reference_use_count: int = 7
    random_reference_use_count: int = 7
    max_uses_per_neighbour: int = 4  # more are a fixed phrase
    min_attested_pair_count: int = 3  # reference uses with the same neighbour, which show that a use is not new

    # A word that has become a name.
    min_name_cue_fraction: float = 0.25
    min_name_slot_fraction: float = 0.2
    min_cued_name_uses: int = 1
    min_name_prepositions: int = 2  # distinct ones
    min_name_rate_ratio: float = 3.0  # of uses in a name's slots, in the window over the reference

    # Log-likelihood ratios of a new sense against none, set by hand. Either suffices, as `substitution_score` does.
    # The word may fit, but the model expects other words there than in the reference.
    fluent_score: LinearScore = LinearScore(
        -3.9, {"separation": 16.0, "growth": 2.0, "misfit": 6.0, "genre_shift": -2.0}
    )
    name_score: float = 7.0  # no more than 1 unchanged form in 3,000 meets the conditions above
    false_discovery_rate: float = 0.35
    min_probability: float = 0.2

    # Assigning uses to senses.
    labelled_use_count: int = 100  # window uses, for each form with a new sense
    reviewed_use_count: int = 300  # the same, once it has a reviewed sense
    anchors_per_sense: int = 15  # uses that are always kept, for later uses to be matched against


DEFAULT_CONFIG = SenseConfig()
