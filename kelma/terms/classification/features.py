"""Pool the evidence of a term's uses into the features of the term classifier."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from kelma.records import WORD_CLASSES
from kelma.terms.ranking.term_statistics import CorpusSizes, Occurrence, TermStatistics
from kelma.text.frequencies import get_general_frequency
from kelma.text.normalization import normalize_orthography
from kelma.words.class_features import ARTICLE, log_frequency

MIN_PROBABILITY = 1e-3  # so that one misjudged use cannot outweigh the rest


class UsageFeatures(NamedTuple):
    """How a term is used, over its independent uses."""

    use_count: float  # logarithmic, like the other counts
    form_count: float
    general_frequency: float
    has_baseline: bool
    reference_count: float
    growth: float  # the log ratio of its rate in the window to that in the reference, smoothed
    article_fraction: float
    plural_fraction: float
    previous_concentration: float  # the probability that two uses have the same previous word
    next_concentration: float
    isolated_fraction: float  # of uses with no neighbour
    egyptian_probability: float
    typo_probability: float  # the mean probability that a correction is right in context


FEATURE_NAMES = (
    *(f"{statistic}_{word_class}" for statistic in ("mean", "geometric_mean") for word_class in WORD_CLASSES),
    *UsageFeatures._fields,
)


def pool_class_probabilities(occurrences: Sequence[Occurrence]) -> list[float]:
    """Return the log of the mean, then the mean of the log, of the class probabilities of `occurrences`."""
    probabilities = np.array([occurrence.class_probabilities for occurrence in occurrences]) + MIN_PROBABILITY
    return [*np.log(probabilities.mean(axis=0)), *np.log(probabilities).mean(axis=0)]


def compute_usage_features(
    spellings: Sequence[TermStatistics], occurrences: Sequence[Occurrence], corpus_sizes: CorpusSizes
) -> UsageFeatures:
    """Return the usage features of the term with these `spellings`, whose independent uses are `occurrences`."""
    form_uses = count_form_uses(spellings)
    return UsageFeatures(
        use_count=math.log(len(occurrences)),
        form_count=math.log(len(form_uses)),
        general_frequency=log_frequency(max(map(get_general_frequency, form_uses))),
        has_baseline=corpus_sizes.has_baseline,
        reference_count=math.log1p(sum(spelling.reference_uses for spelling in spellings)),
        growth=math.log(compute_smoothed_growth(spellings, corpus_sizes)),
        article_fraction=sum(count for form, count in form_uses.items() if ARTICLE.match(form)) / form_uses.total(),
        plural_fraction=sum(count for form, count in form_uses.items() if form.endswith("ات")) / form_uses.total(),
        previous_concentration=_compute_concentration([occurrence.previous_id for occurrence in occurrences]),
        next_concentration=_compute_concentration([occurrence.next_id for occurrence in occurrences]),
        isolated_fraction=fmean(not (occurrence.previous_id or occurrence.next_id) for occurrence in occurrences),
        egyptian_probability=fmean(occurrence.egyptian_probability for occurrence in occurrences),
        typo_probability=fmean(occurrence.doubt * occurrence.slip for occurrence in occurrences),
    )


def count_form_uses(spellings: Sequence[TermStatistics]) -> Counter[str]:
    """Return the stream's uses of each normalized form of `spellings` that has any."""
    form_uses: Counter[str] = Counter()
    for spelling in spellings:
        form_uses[normalize_orthography(spelling.word)] += spelling.uses
    return +form_uses


def compute_smoothed_growth(spellings: Sequence[TermStatistics], corpus_sizes: CorpusSizes) -> float:
    """Return the ratio of the window's rate to the reference's, shrunk towards 1 by one more use of the term."""
    if not (corpus_sizes.window_words and corpus_sizes.reference_words):
        return 1.0
    window_uses = sum(spelling.window_uses for spelling in spellings)
    reference_uses = sum(spelling.reference_uses for spelling in spellings)
    prior = 1 / (corpus_sizes.window_words + corpus_sizes.reference_words)
    return (window_uses / corpus_sizes.window_words + prior) / (reference_uses / corpus_sizes.reference_words + prior)


def _compute_concentration(word_ids: Sequence[int | None]) -> float:
    """Return the probability that two of `word_ids` are the same word. None matches nothing."""
    pair_count = sum(count * (count - 1) for count in Counter(filter(None, word_ids)).values())
    return pair_count / (len(word_ids) * (len(word_ids) - 1))
