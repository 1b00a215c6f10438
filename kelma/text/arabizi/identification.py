"""Identify the language of each Latin word of a post, with a hidden Markov model over languages."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import wordfreq

from kelma.text.arabizi.decoder import DOUBLED_LETTER, ELONGATION, find_candidates
from kelma.words.char_ngram_model import CharNgramModel

# The states are Arabizi, English inside Arabizi, and these languages, whose words must not be read as Arabizi.
OTHER_LANGUAGES = ("en", "fr", "es", "pt", "it", "de", "nl", "tr", "ms", "id", "fil", "pl", "sv", "fi")
ARABIZI, EMBEDDED_ENGLISH, ENGLISH = range(3)
STATE_COUNT = ENGLISH + len(OTHER_LANGUAGES)
DIGITS = re.compile(r"\d")
# A number with a unit or an ordinal ending, or a model name: 32gb, 2nd, s8.
QUANTITY = re.compile(r"\d+(?:st|nd|rd|th|[ap]m|[kmgt]b|[ckm]m|kg|min|hrs?|le|egp|[dgkmpsx])|[a-z]\d+|.*[01]\d*.*")


@dataclass(frozen=True, slots=True)
class IdentificationConfig:
    arabizi_prior: float = 0.15  # for the first word of a post with no Arabic letter
    english_prior: float = 0.6
    mixed_script_arabizi_prior: float = 0.002  # Latin words among Arabic ones are mostly names and English.
    arabizi_to_english: float = 0.1
    embedded_english_to_arabizi: float = 0.45
    english_to_arabizi: float = 0.001
    other_to_english: float = 0.08
    english_to_other: float = 0.001  # for each language
    rare_switch: float = 1e-4  # between any other two languages
    unknown_weight: float = 0.06  # of the character model, in English
    other_unknown_weight: float = 0.2  # the same, in the languages with smaller word lists
    # Any language has romanized Arabic names. They are rare words, with no digit.
    name_weight: float = 0.15
    max_name_probability: float = 3e-6
    max_capitalized_name_probability: float = 5e-4
    min_unambiguous_length: int = 7  # A common English word of this length is not Arabizi, and is not decoded.
    min_frequency: float = 3e-6  # in the word lists other than English
    digit_probability: float = 0.0005  # of a digit in an unknown word that is not Arabizi
    quantity_probability: float = 1e-5
    char_model_word_count: int = 1500  # from each language


CONFIG = IdentificationConfig()


def compute_arabizi_probabilities(words: Sequence[str], arabizi_prior: float) -> list[float]:
    """Return the probability that each of `words` is Arabizi, by the forward-backward algorithm.

    `arabizi_prior` is that probability for the first word, before any word is seen.
    """
    # A run of capitalized words is usually a name.
    capitals = [False, *(word.istitle() for word in words), False]
    emissions = [
        _compute_emissions(word.lower(), capitals[index + 1] and (capitals[index] or capitals[index + 2]))
        for index, word in enumerate(words)
    ]
    transitions = _build_transitions()
    belief = np.full(STATE_COUNT, (1 - CONFIG.english_prior - CONFIG.arabizi_prior) / (len(OTHER_LANGUAGES) - 1))
    belief[: ENGLISH + 1] = arabizi_prior, arabizi_prior * CONFIG.arabizi_to_english, CONFIG.english_prior
    forward = []
    for emission in emissions:
        belief = belief * emission
        forward.append(belief / belief.sum())
        belief = forward[-1] @ transitions
    probabilities, backward = [], np.ones(STATE_COUNT)
    for belief, emission in zip(reversed(forward), reversed(emissions), strict=True):
        probabilities.append(float(belief[ARABIZI] * backward[ARABIZI] / (belief @ backward)))
        backward = transitions @ (backward * emission)
        backward /= backward.sum()
    return probabilities[::-1]


def is_english_word(word: str) -> bool:
    """Return whether the lower-case `word` is common in English."""
    return word in _load_word_lists()[0]


@functools.cache
def _build_transitions() -> np.ndarray:
    """Return the probability of each column's language after each row's."""
    transitions = np.full((STATE_COUNT, STATE_COUNT), CONFIG.rare_switch)
    transitions[:, ENGLISH], transitions[ENGLISH] = CONFIG.other_to_english, CONFIG.english_to_other
    transitions[:, EMBEDDED_ENGLISH] = transitions[ARABIZI, ENGLISH] = 0
    transitions[ARABIZI, EMBEDDED_ENGLISH] = CONFIG.arabizi_to_english
    transitions[EMBEDDED_ENGLISH, ARABIZI] = CONFIG.embedded_english_to_arabizi
    transitions[ENGLISH, ARABIZI] = CONFIG.english_to_arabizi
    np.fill_diagonal(transitions, 0)
    np.fill_diagonal(transitions, 1 - transitions.sum(axis=1))
    return transitions


@functools.lru_cache(maxsize=50_000)
def _compute_emissions(word: str, is_in_capitalized_run: bool) -> np.ndarray:
    """Return the probability of `word` in each state."""
    spellings = {word, ELONGATION.sub(r"\1", word), ELONGATION.sub(r"\1\1", word)}
    frequencies = [max(known.get(spelling, 0.0) for spelling in spellings) for known in _load_word_lists()]
    letters = DIGITS.sub("", DOUBLED_LETTER.sub(r"\1", word) if len(spellings) > 1 else word)
    unknown = _load_char_model().compute_probability(letters) * CONFIG.digit_probability ** len(DIGITS.findall(word))
    emissions = np.array([0.0, 0.0, *frequencies]) + CONFIG.other_unknown_weight * unknown
    emissions[[EMBEDDED_ENGLISH, ENGLISH]] = frequencies[0] + CONFIG.unknown_weight * unknown
    if QUANTITY.fullmatch(word):
        emissions += CONFIG.quantity_probability
    if frequencies[0] and len(word) >= CONFIG.min_unambiguous_length:
        return emissions
    emissions[ARABIZI] = sum(candidate.probability for candidate in find_candidates(word))
    if not DIGITS.search(word):
        emissions[ENGLISH:] += CONFIG.name_weight * min(emissions[ARABIZI], CONFIG.max_name_probability)
        if is_in_capitalized_run:
            emissions[EMBEDDED_ENGLISH:] += min(emissions[ARABIZI], CONFIG.max_capitalized_name_probability)
    return emissions


@functools.cache
def _load_word_lists() -> list[dict[str, float]]:
    """Return the frequencies of the common words of each of `OTHER_LANGUAGES`, most frequent first."""
    word_lists = []
    for language in OTHER_LANGUAGES:
        bands = wordfreq.read_cBpack(wordfreq.available_languages("small")[language])
        frequencies = (wordfreq.cB_to_freq(-index) for index in range(len(bands)))
        min_frequency = 0 if language == "en" else CONFIG.min_frequency
        word_lists.append(
            {
                word: frequency
                for frequency, words in zip(frequencies, bands, strict=True)
                if frequency >= min_frequency
                for word in words
            }
        )
    return word_lists


@functools.cache
def _load_char_model() -> CharNgramModel:
    """Fit one character model to the frequent words of all `OTHER_LANGUAGES`, and to many more of English."""
    english_words, *other_lists = map(list, _load_word_lists())
    other_words = [word for words in other_lists for word in words[: CONFIG.char_model_word_count]]
    return CharNgramModel(filter(str.isascii, english_words + other_words))
