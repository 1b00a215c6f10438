"""Fit the classifier of single uses."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kelma.fitting.labelled_corpus import UNSURE, LabelledCorpus
from kelma.parameters.neural_classifier import NeuralClassifier, TrainingConfig, fit_neural_classifier
from kelma.text.normalization import normalize_orthography
from kelma.text.tokenization import tokenize
from kelma.words.word_classifier import ClassFeaturizer, ProbeFunction, Use, add_probe_scores

MAX_USES_PER_WORD = 2
TRAINING_CONFIG = TrainingConfig(network_count=5, hidden_size=24, l2_penalty=0.3, epoch_count=30, learning_rate=0.002)


@dataclass(frozen=True)
class WordExamples:
    features: np.ndarray
    words: list[str]
    labels: list[str]
    weights: list[float]  # The uses of one word share a weight of 1.


def build_word_examples(corpus: LabelledCorpus, featurizer: ClassFeaturizer) -> WordExamples:
    """Return the first uses of each uncommon labelled word of `corpus`, with features from `featurizer`."""
    uses_by_key: defaultdict[str, list[Use]] = defaultdict(list)
    for spans in map(tokenize, corpus.texts):
        for index, span in enumerate(spans):
            if corpus.get_label(span.word) != UNSURE and featurizer.is_uncommon(span.word):
                uses_by_key[normalize_orthography(span.word)].append((spans, index))
    groups = [uses[:MAX_USES_PER_WORD] for uses in uses_by_key.values()]
    uses = [use for group in groups for use in group]
    words = [spans[index].word for spans, index in uses]
    weights = [1 / len(group) for group in groups for _ in group]
    return WordExamples(featurizer.compute_features(uses), words, list(map(corpus.get_label, words)), weights)


def fit_word_classifier(
    example_sets: Sequence[WordExamples],
    feature_names: Sequence[str],
    probe: ProbeFunction,
    config: TrainingConfig = TRAINING_CONFIG,
) -> NeuralClassifier:
    """Fit the classifier to `example_sets`. Half of the rows have the scores of `probe`, which is optional in use."""
    features = np.vstack([examples.features for examples in example_sets])
    words = [word for examples in example_sets for word in examples.words]
    probed = np.flatnonzero(np.random.default_rng(0).random(len(words)) < 0.5)
    features[probed] = add_probe_scores(features[probed], probe([words[index] for index in probed]))
    labels = [label for examples in example_sets for label in examples.labels]
    weights = np.concatenate([examples.weights for examples in example_sets])
    return fit_neural_classifier(features, labels, feature_names, config, weights)
