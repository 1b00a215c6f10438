"""Look for a new sense of a word by counts alone.

The hypothesis is that some of the window's uses stand where another word usually does, as فشخ stands where اوي did.
That substitute must not also explain the reference's uses: a synonym does, and shows only a change of topic.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from kelma.terms.senses.config import SenseConfig
from kelma.terms.senses.context_model import ContextModel, Contexts
from kelma.terms.senses.names import find_new_name_uses
from kelma.terms.senses.sampling import Use, WordForm, draw_sample
from kelma.text.normalization import normalize_orthography
from kelma.words.function_words import is_function_word

Features = dict[str, float]

MIN_FORM_LENGTH = 3
FIT_RANGE = (-9.0, 4.0)  # so that no single use determines a score
NEW_USE_FRACTION = 0.6  # assumed when the word's own fits are compared
REFERENCE_GAIN_FLOOR = -0.2  # a substitute is penalized for the reference's mean gain above this
SHORTLIST_SIZE = 60  # the substitutes that best explain the window, which are then tried in the reference
MARGIN_RANK = 10
STEM_LENGTH = 3
TOP_USE_COUNT = 12
MAX_USE_GAIN = 7.0
RARE_GAIN_FRACTION = 0.05  # of the reference's uses
SUBSTITUTE_FEATURES = ("substitute_margin", "substitute_similarity", "substitute_growth", "function_substitute")


@dataclass(frozen=True, slots=True)
class Screening:
    # Without reposts, unless the form has more independent uses than its sample takes.
    window_use_count: int
    reference_use_count: int
    features: Features
    substitute: str | None
    # Each period's sample, with each use's probability of being in the new sense.
    window: dict[Use, float]
    reference: dict[Use, float]
    name_uses: list[Use] = field(default_factory=list)  # in the window, if the word has become a name


def is_content_word(key: str) -> bool:
    """Return whether the normalized word `key` can have a new sense."""
    return len(key) >= MIN_FORM_LENGTH and not is_function_word(key)


def is_comparable(form: WordForm, config: SenseConfig) -> bool:
    """Return whether `form` is a content word with enough uses in each period to be screened."""
    has_enough_uses = min(form.window_use_count, form.reference_use_count) >= config.min_uses_per_period
    return has_enough_uses and is_content_word(form.key)


def screen_form(form: WordForm, model: ContextModel, config: SenseConfig) -> Screening | None:
    """Return the count-based evidence of a new sense of `form`, or None if it has too few independent uses.

    The features are those of `_describe_substitute`, and:
    `substitute_gain`: how much better the substitute fits the window's likeliest new uses than the word does.
    `excess_uses`: the square root of the number of window uses in which that gain is rare in the reference.
    `substitute_overlap`: how well the substitute fits the reference's uses.
    `context_shift`: a z-score of how much worse the window's contexts fit the word than the reference's do.
    `new_name`: 1 if the word has become a name.
    """
    window = draw_sample(form.uses, True, config.window_sample_size)
    reference = draw_sample(form.uses, False, config.reference_sample_size)
    if not is_comparable(form, config) or min(len(window), len(reference)) < config.min_independent_uses:
        return None
    contexts, split = model.encode_contexts(window + reference), len(window)
    own_fits = model.compute_own_fits(contexts, np.arange(split + len(reference)) >= split)
    search_rows = slice(split + config.reference_search_size)
    ranked = _rank_substitutes(form.key, model, contexts[search_rows], own_fits[search_rows], split)
    column = ranked[0][0] if ranked else None
    fits = np.zeros(len(own_fits)) if column is None else model.compute_substitute_fits(contexts, column)[:, 0]
    window_gains, reference_gains = (-np.sort(-gains) for gains in np.split(fits - own_fits, [split]))
    excess_count = (window_gains > reference_gains[int(RARE_GAIN_FRACTION * len(reference))]).sum()
    name_uses = find_new_name_uses(form.key, window, reference, config)
    features = _describe_substitute(ranked, model, contexts[split:]) | {
        "substitute_gain": float(window_gains[:TOP_USE_COUNT].clip(-MAX_USE_GAIN, MAX_USE_GAIN).mean()),
        "excess_uses": float(np.sqrt(min(excess_count, config.candidate_use_count))),
        "substitute_overlap": float(_compute_mixture_gains(fits[split:]).mean()),
        "context_shift": _compute_context_shift(own_fits, split),
        "new_name": float(bool(name_uses)),
    }
    probabilities = expit(fits - own_fits).tolist()
    return Screening(
        form.window_use_count if len(window) == config.window_sample_size else len(window),
        form.reference_use_count if len(reference) == config.reference_sample_size else len(reference),
        features,
        None if column is None else model.substitutes[column],
        dict(zip(window, probabilities[:split], strict=True)),
        dict(zip(reference, probabilities[split:], strict=True)),
        name_uses,
    )


def _rank_substitutes(
    key: str, model: ContextModel, contexts: Contexts, own_fits: np.ndarray, split: int
) -> list[tuple[int, float]]:
    """Return the column and log-likelihood ratio of the best substitutes for `key`, best first.

    The hypothesis is that half of the window's `contexts`, which are those before `split`, mean the substitute.
    """
    relative_fits = model.compute_substitute_fits(contexts) - own_fits[:, None].astype(np.float32)
    window_gains = _compute_mixture_gains(relative_fits[:split]).sum(0)
    columns = np.argsort(-window_gains)[:SHORTLIST_SIZE]
    reference_gains = _compute_mixture_gains(relative_fits[split:, columns]).mean(0)
    gains = window_gains[columns] - split * np.maximum(reference_gains, REFERENCE_GAIN_FLOOR)
    return [
        (int(columns[index]), float(gains[index]))
        for index in np.argsort(-gains)[: 2 * MARGIN_RANK]
        if not _share_stem(key, normalize_orthography(model.substitutes[columns[index]]))
    ][:MARGIN_RANK]


def _describe_substitute(ranked: Sequence[tuple[int, float]], model: ContextModel, reference: Contexts) -> Features:
    """Return the features of the first of the `ranked` substitutes, or zeros if there is none.

    `substitute_margin`: its lead over the next ones.
    `substitute_similarity`: how similar its contexts are to the word's in `reference`, as a synonym's are.
    `substitute_growth`: the log of its own rate ratio, which is high if a topic has brought both words.
    `function_substitute`: 1 if it is a function word, which suggests only that the contexts are unspecific.
    """
    if not ranked:
        return dict.fromkeys(SUBSTITUTE_FEATURES, 0.0)
    (column, best_gain), (_, last_gain) = ranked[0], ranked[-1]
    values = (
        math.sqrt(best_gain - last_gain),
        model.compute_similarity(reference, column),
        model.substitute_growths[column],
        is_function_word(model.substitutes[column]),
    )
    return dict(zip(SUBSTITUTE_FEATURES, map(float, values), strict=True))


def _compute_mixture_gains(fits: np.ndarray) -> np.ndarray:
    """Return the log-likelihood ratio of an even mixture of two hypotheses, whose own ratio is `fits`."""
    return np.log(0.5 + 0.5 * np.exp(fits.clip(*FIT_RANGE)))


def _compute_context_shift(own_fits: np.ndarray, split: int) -> float:
    """Return the z-score by which `own_fits` are lower in the window, which is the part before `split`."""
    misfits = np.log(1 - NEW_USE_FRACTION + NEW_USE_FRACTION * np.exp(-own_fits))
    standard_error = (misfits.std() + 1e-3) * np.sqrt(1 / split + 1 / (len(misfits) - split))
    return float((misfits[:split].mean() - misfits[split:].mean()) / standard_error)


def _share_stem(first_key: str, second_key: str) -> bool:
    """Return whether one normalized word contains the other, as اتنين and الاتنين do."""
    shorter, longer = sorted((first_key, second_key), key=len)
    return len(shorter) >= STEM_LENGTH and shorter in longer
