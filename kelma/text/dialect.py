"""Distinguish Egyptian from other varieties of Arabic.

Naive Bayes over the markers of dialects.toml, and spelling habits, give the features of a logistic regression.
"""

import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from kelma.errors import KelmaError
from kelma.parameters import load_parameters
from kelma.text.dialect_rules import Marker, load_rules
from kelma.text.frequencies import load_spelling_frequencies
from kelma.text.normalization import normalize_orthography, normalize_words
from kelma.text.tokenization import tokenize

PARAMETERS_NAME = "dialect"
DOUBLED_LETTER = re.compile(r"(.)\1")


@dataclass(frozen=True, slots=True)
class DialectFitConfig:
    egyptian_prior: float = 0.2  # The labelled texts are reweighted, so that this fraction of them is Egyptian.
    inverse_regularization: float = 1.0


class DialectFeatures(NamedTuple):
    """The features of one text. Each is on a logarithmic scale, so a long text does not saturate the probability."""

    marker_log_odds: float  # of Egyptian to the mean of the other varieties
    egyptian_weight: float  # of the markers that Egyptian uses
    other_dialect_weight: float  # of the markers that only other dialects use
    word_count: float
    swapped_yeh_count: float  # words with a final ى for ي, or ي for ى, which Egyptian spelling does not distinguish
    dotted_yeh_count: float  # the other words with a final ي


def compute_egyptian_probability(words: Sequence[str]) -> float:
    """Return the probability that a post is Egyptian, given its cleaned `words`. With no words it is 0."""
    if not words:
        return 0.0
    parameters = load_parameters(PARAMETERS_NAME)
    features = extract_features(words)._asdict()
    logit = parameters["intercept"] + sum(parameters["weights"][name] * value for name, value in features.items())
    return 1 / (1 + math.exp(-logit))


def compute_text_egyptian_probability(text: str) -> float:
    """Return the probability that `text` is in Egyptian Arabic. It needs no language model and no baseline."""
    return compute_egyptian_probability([span.word for span in tokenize(text)])


def is_dialect_marker(word: str) -> bool:
    """Return whether `word` is a dialect marker, which is common in its dialect whatever its general frequency."""
    return normalize_orthography(word) in load_rules().words


def fit_dialect_parameters(
    texts: Sequence[str], is_egyptian: Sequence[bool], config: DialectFitConfig | None = None
) -> dict[str, object]:
    """Return the feature weights that fit `texts` and their labels `is_egyptian`, to save as `PARAMETERS_NAME`."""
    from sklearn.linear_model import LogisticRegression

    if len(set(is_egyptian)) < 2:
        raise KelmaError("is_egyptian must contain both Egyptian and other texts.")
    config, fraction = config or DialectFitConfig(), fmean(is_egyptian)
    class_weight = {True: config.egyptian_prior / fraction, False: (1 - config.egyptian_prior) / (1 - fraction)}
    model = LogisticRegression(C=config.inverse_regularization, class_weight=class_weight, max_iter=1000)
    model.fit([extract_features([span.word for span in tokenize(text)]) for text in texts], is_egyptian)
    weights = dict(zip(DialectFeatures._fields, model.coef_[0].tolist(), strict=True))
    return {"intercept": float(model.intercept_[0]), "weights": weights}


def extract_features(words: Sequence[str]) -> DialectFeatures:
    """Return the features of a post's cleaned `words`. A repeated word or phrase counts once."""
    normalized = normalize_words(words)
    scores, other_dialect_weight = dict.fromkeys(load_rules().varieties, 0.0), 0.0
    word_markers = map(_find_word_marker, dict.fromkeys(normalized))
    phrase_markers = map(_find_phrase_marker, dict.fromkeys(map(" ".join, pairwise(normalized))))
    for marker in filter(None, [*word_markers, *phrase_markers]):
        for variety in marker.varieties:
            scores[variety] += marker.weight
        if "egyptian" not in marker.varieties and marker.varieties != ("standard",):
            other_dialect_weight += marker.weight
    egyptian_score = scores.pop("egyptian")
    max_score = max(scores.values())
    other_score = max_score + math.log(fmean(math.exp(score - max_score) for score in scores.values()))
    yeh_words = {word for word in words if word.endswith(("ى", "ي"))}
    swapped_words = set(filter(_has_swapped_yeh, yeh_words))
    return DialectFeatures(
        marker_log_odds=math.asinh((egyptian_score - other_score) / 2),
        egyptian_weight=math.log1p(egyptian_score),
        other_dialect_weight=math.log1p(other_dialect_weight),
        word_count=math.log1p(len(set(normalized))),
        swapped_yeh_count=math.log1p(len(swapped_words)),
        dotted_yeh_count=math.log1p(sum(word.endswith("ي") for word in yeh_words - swapped_words)),
    )


def _has_swapped_yeh(word: str) -> bool:
    """Return whether `word`, which ends in ى or ي, is more frequent with the other letter."""
    frequencies = load_spelling_frequencies()
    return frequencies.get(word[:-1] + ("ي" if word[-1] == "ى" else "ى"), 0) > frequencies.get(word, 0)


@functools.lru_cache(maxsize=100_000)
def _find_word_marker(normalized: str) -> Marker | None:
    """Return the marker for the `normalized` word. Word lists take precedence over patterns, to list exceptions."""
    # Only و is stripped. After ف or the article, a marker is usually another word: فوايد, القاعدة.
    rules, stripped = load_rules(), normalized.removeprefix("و")
    listed_markers = map(rules.words.get, (normalized, stripped, DOUBLED_LETTER.sub(r"\1", stripped)))
    pattern_markers = (marker for pattern, marker in rules.patterns if pattern.fullmatch(stripped))
    return next(filter(None, listed_markers), None) or next(pattern_markers, None)


def _find_phrase_marker(phrase: str) -> Marker | None:
    """Return the marker for `phrase`, which is two normalized words."""
    rules = load_rules()
    if marker := rules.words.get(phrase):
        return marker
    for pattern, marker in rules.phrase_patterns:
        if pattern.fullmatch(phrase):
            return marker
    return None
