"""Fit the classifier of terms, treating each labelled corpus as a stream."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from kelma.fitting.labelled_corpus import UNSURE, LabelledCorpus
from kelma.parameters.neural_classifier import NeuralClassifier, TrainingConfig, fit_neural_classifier
from kelma.records import Evidence, Span
from kelma.terms.classification.classifier import pool_evidence
from kelma.terms.classification.features import FEATURE_NAMES
from kelma.terms.ranking.near_duplicates import compute_minhash_signature
from kelma.terms.ranking.term_statistics import CorpusSizes, Occurrence, TermStatistics
from kelma.text.dialect import compute_egyptian_probability

TRAINING_CONFIG = TrainingConfig(network_count=5, hidden_size=16, l2_penalty=0.3, epoch_count=60, learning_rate=0.003)
WINDOW_START_FRACTION = 0.75  # With no baseline, the window is the last quarter of the stream.

ExaminedPost = Sequence[tuple[Span, Evidence]]
TermExample = tuple[np.ndarray, str]  # the features and the class


def collect_term_statistics(
    posts: Sequence[ExaminedPost], baseline_counts: Mapping[str, int], get_headword: Callable[[str], str]
) -> tuple[list[list[TermStatistics]], CorpusSizes]:
    """Return the statistics of each spelling of each term in `posts`, and the corpus sizes, as a worker would store."""
    window_start = 0 if baseline_counts else int(WINDOW_START_FRACTION * len(posts))
    occurrences: defaultdict[str, list[Occurrence]] = defaultdict(list)
    for post_id, post in enumerate(posts):
        for word, occurrence in _build_occurrences(post_id, post, post_id >= window_start):
            occurrences[word].append(occurrence)
    terms: defaultdict[str, list[TermStatistics]] = defaultdict(list)
    for word in occurrences | dict(baseline_counts):
        uses, baseline_uses = occurrences[word], baseline_counts.get(word, 0)
        window_uses = sum(occurrence.in_window for occurrence in uses)
        reference_uses = baseline_uses + len(uses) - window_uses
        statistics = TermStatistics(word, len(uses), window_uses, reference_uses, baseline_uses, uses)
        terms[get_headword(word)].append(statistics)
    reference_words = sum(baseline_counts.values()) + sum(map(len, posts[:window_start]))
    sizes = CorpusSizes(sum(map(len, posts[window_start:])), reference_words, has_baseline=bool(baseline_counts))
    return list(terms.values()), sizes


def _build_occurrences(post_id: int, post: ExaminedPost, in_window: bool) -> list[tuple[str, Occurrence]]:
    """Return each word of `post` with its occurrence. A word's id is its hash."""
    words = [span.word for span, _ in post]
    post_fields = post_id, in_window, None, None, compute_minhash_signature(words), compute_egyptian_probability(words)
    return [
        (
            span.word,
            Occurrence(
                *post_fields,
                previous_id=hash(words[index - 1]) if span.joined else None,
                word_id=hash(span.word),
                next_id=hash(words[index + 1]) if index + 1 < len(post) and post[index + 1][0].joined else None,
                basis=evidence.basis,
                doubt=evidence.doubt,
                slip=evidence.slip,
                correction=evidence.correction,
                class_probabilities=evidence.class_probabilities,
            ),
        )
        for index, (span, evidence) in enumerate(post)
    ]


def find_term_label(spellings: Sequence[TermStatistics], corpus: LabelledCorpus) -> str | None:
    """Return the class that most of the labelled uses of `spellings` have in `corpus`, or None if none is labelled."""
    counts: Counter[str] = Counter()
    for spelling in spellings:
        counts[corpus.get_label(spelling.word)] += spelling.uses
    del counts[UNSURE]
    return max(+counts, key=counts.__getitem__, default=None)


def build_term_examples(
    terms: Sequence[Sequence[TermStatistics]], corpus_sizes: CorpusSizes, corpus: LabelledCorpus
) -> list[TermExample]:
    """Return an example for each of `terms` that would be classified, and has a label in `corpus`."""
    return [
        (evidence.features, label)
        for spellings in terms
        if (label := find_term_label(spellings, corpus)) and (evidence := pool_evidence(spellings, corpus_sizes))
    ]


def fit_term_classifier(examples: Sequence[TermExample], config: TrainingConfig = TRAINING_CONFIG) -> NeuralClassifier:
    """Fit the classifier to `examples`."""
    features, labels = zip(*examples, strict=True)
    return fit_neural_classifier(np.array(features), labels, FEATURE_NAMES, config)
