"""Refit the learned parameters of sense detection, and write them to kelma/terms/senses/learned.json.

    python -m benchmarks.fit_senses --stream REFERENCE WINDOW COUNT [--stream ...]

COUNT senses are planted in each WINDOW: use about 1 for each 100 to 200 posts. Each score is a logistic regression
that tells them from the other words. Give streams with and without a change of genre. Then measure on other posts, or
with another seed, with `benchmarks.senses`.
"""

import argparse
import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from benchmarks.sense_streams import ScreenedStream, plant_senses, read_sequences
from kelma.terms.senses.config import DEFAULT_CONFIG, LEARNED_PATH, LearnedParameters, LinearScore, SenseConfig
from kelma.terms.senses.screening import Features
from kelma.terms.senses.selection import SuspectNull, select_suspects

# Those that are judged against like forms.
ADJUSTED_FEATURES = (
    *("substitute_gain", "substitute_margin", "substitute_overlap", "substitute_similarity", "substitute_growth"),
    *("excess_uses", "context_shift"),
)
SCREENING_FEATURES = (
    *ADJUSTED_FEATURES,
    "function_substitute",
    "growth",
    "frequency",
    "reference_frequency",
    "scarcity",
)
SUBSTITUTION_FEATURES = (*SCREENING_FEATURES, "misfit", "separation", "genre_shift", "dropped_fraction")
INVERSE_PENALTY = 0.3  # on standardized features
SEED = 1
DIGIT_COUNT = 3

PlantedStream = tuple[ScreenedStream, Collection[str]]  # with the keys of its planted senses
Example = tuple[Features, bool]


def fit_parameters(streams: Sequence[PlantedStream], unchanged: ScreenedStream) -> LearnedParameters:
    """Fit the scores to `streams`, and the null distributions to `unchanged`, whose periods do not differ."""
    distributions = {}
    for name in ADJUSTED_FEATURES:
        values = np.array([form.count_features[name] for form in unchanged.evidence])
        distributions[name] = [round(float(value), DIGIT_COUNT) for value in (values.mean(), values.std())]
    config = replace(DEFAULT_CONFIG, learned=LearnedParameters(distributions, LinearScore(), LinearScore()))
    examples = [example for stream in streams for example in _build_screening_examples(stream, config)]
    prior = float(np.mean([is_planted for _, is_planted in examples]))
    learned = replace(config.learned, screening_score=_fit_score(examples, SCREENING_FEATURES, prior))
    config = replace(config, learned=learned)
    examples = [example for stream in streams for example in _build_suspect_examples(stream, config)]
    return replace(learned, substitution_score=_fit_score(examples, SUBSTITUTION_FEATURES, prior))


def _build_screening_examples(planted_stream: PlantedStream, config: SenseConfig) -> list[Example]:
    stream, planted_keys = planted_stream
    null = stream.estimate_null(config)
    return [(null.adjust_features(form), form.key in planted_keys) for form in stream.evidence]


def _build_suspect_examples(planted_stream: PlantedStream, config: SenseConfig) -> list[Example]:
    """Return an example for each suspect with a candidate sense. There are more suspects, for the planted senses."""
    stream, planted_keys = planted_stream
    null = stream.estimate_null(config)
    fraction = config.growing_suspect_fraction + len(planted_keys) / len(stream.evidence)
    tested = stream.compare_suspects(select_suspects(stream.evidence, null, replace(config, suspect_fraction=fraction)))
    suspect_null = SuspectNull([form for form in tested if form.key not in planted_keys])
    return [
        (null.adjust_features(form) | suspect_null.adjust_features(form.model_features), form.key in planted_keys)
        for form in tested
        if form.model_features
    ]


def _fit_score(examples: Sequence[Example], names: Sequence[str], prior: float) -> LinearScore:
    """Return a log-likelihood ratio in the features `names`. `prior` is the fraction of all forms that are planted."""
    inputs = np.array([[features[name] for name in names] for features, _ in examples])
    scales = inputs.std(0) + 1e-9
    model = LogisticRegression(C=INVERSE_PENALTY).fit(inputs / scales, [is_planted for _, is_planted in examples])
    weights = dict(zip(names, (model.coef_[0] / scales).round(DIGIT_COUNT).tolist(), strict=True))
    return LinearScore(round(float(model.intercept_[0] - logit(prior)), DIGIT_COUNT), weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--stream", action="append", nargs=3, required=True, metavar=("REFERENCE", "WINDOW", "COUNT"))
    arguments, streams = parser.parse_args(), []
    for reference_path, window_path, count in arguments.stream:
        reference, window = read_sequences(Path(reference_path)), read_sequences(Path(window_path))
        planted_keys = plant_senses(reference, window, int(count), SEED)
        streams.append((ScreenedStream(reference, window), planted_keys))
    posts = read_sequences(Path(arguments.stream[0][1]))
    learned = fit_parameters(streams, ScreenedStream(posts[::2], posts[1::2]))
    LEARNED_PATH.write_text(json.dumps(asdict(learned), indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    main()
