"""Fit every learned model in order, since each uses the ones before it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kelma.detector import Detector
from kelma.fitting.corrections import FittingConfig, fit_correction_parameters
from kelma.fitting.labelled_corpus import LabelledCorpus
from kelma.fitting.term_classifier import build_term_examples, collect_term_statistics, fit_term_classifier
from kelma.fitting.word_classifier import build_word_examples, fit_word_classifier
from kelma.terms.classification import classifier as term_classifier
from kelma.text import dialect
from kelma.words import word_classifier
from kelma.words.baseline import Baseline
from kelma.words.transliteration import fit_transliteration_model

MIN_CLASS_EXAMPLES = 20  # of each class that a model must tell apart

LabelledPost = Mapping[str, Any]
FittedParameters = Iterator[tuple[str, Any]]


def iter_fitted_parameters(streams: Sequence[Sequence[LabelledPost]], baseline: Baseline) -> FittedParameters:
    """Yield the name and parameters of each model for which the labelled `streams` have enough examples.

    The caller must put each result in use before it takes the next.
    """
    posts = [post for stream in streams for post in stream]
    yield "transliteration", fit_transliteration_model()
    dialect_labels = {post["text"]: post["egyptian"] for post in posts if "egyptian" in post}
    if _has_enough_examples(list(dialect_labels.values()), True, False):
        yield dialect.PARAMETERS_NAME, dialect.fit_dialect_parameters([*dialect_labels], [*dialect_labels.values()])
    detector = Detector(baseline=baseline)
    if sum(bool(word.get("correction")) for post in posts for word in post["words"]) >= FittingConfig().min_typo_count:
        yield from fit_correction_parameters(posts, detector).items()
    yield from _iter_classifier_parameters(list(map(LabelledCorpus.from_posts, streams)), detector)


def _iter_classifier_parameters(corpora: Sequence[LabelledCorpus], detector: Detector) -> FittedParameters:
    """Yield the word classifier, then the term classifier. Both are fitted with and without the baseline."""
    baselines = [detector.baseline, Baseline()] if detector.baseline.sample else [detector.baseline]
    detectors = [detector.with_baseline(baseline) for baseline in baselines]
    example_sets = [
        build_word_examples(corpus, variant.featurizer.class_featurizer) for variant in detectors for corpus in corpora
    ]
    labels = [label for examples in example_sets[: len(corpora)] for label in examples.labels]
    if _has_enough_examples(labels, "novel", "ordinary"):
        feature_names = detector.featurizer.class_featurizer.feature_names
        classifier = fit_word_classifier(example_sets, feature_names, detector.class_probe.score_words)
        yield word_classifier.PARAMETERS_NAME, classifier.to_parameters()
    examples = []
    for variant in detectors:
        for corpus in corpora:
            examined = variant.examine(corpus.texts)
            statistics = collect_term_statistics(examined, variant.baseline.spellings, variant.get_headword)
            examples += build_term_examples(*statistics, corpus)
    if _has_enough_examples([label for _, label in examples], "novel", "ordinary"):
        yield term_classifier.PARAMETERS_NAME, fit_term_classifier(examples).to_parameters()


def _has_enough_examples(labels: Sequence[object], *classes: object) -> bool:
    counts = Counter(labels)
    return all(counts[label] >= MIN_CLASS_EXAMPLES for label in classes)
