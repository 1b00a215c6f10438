"""General Arabic word frequencies, from wordfreq."""

import bisect
import functools
import re

import wordfreq

from kelma.text.normalization import normalize_orthography, normalize_words

ARABIC_WORD = re.compile(r"[ء-غف-ي]+")
MIN_FAMILIAR_FREQUENCY = 1e-7


@functools.cache
def load_spelling_frequencies() -> dict[str, float]:
    """Return each spelling's relative frequency, most frequent first."""
    return {word: frequency for frequency, words in _load_frequency_bands() for word in words}


@functools.cache
def load_general_frequencies() -> dict[str, float]:
    """Return the relative frequency of each normalized word, summed over its spellings."""
    frequencies: dict[str, float] = {}
    for frequency, words in _load_frequency_bands():
        for key in normalize_words(words):
            frequencies[key] = frequencies[key] + frequency if key in frequencies else frequency
    return frequencies


@functools.cache
def _load_frequency_bands() -> list[tuple[float, list[str]]]:
    """Return each frequency band with its Arabic words. This avoids building wordfreq's own dictionary."""
    bands = wordfreq.read_cBpack(wordfreq.available_languages("large")["ar"])
    return [
        (wordfreq.cB_to_freq(-index), list(filter(ARABIC_WORD.fullmatch, words))) for index, words in enumerate(bands)
    ]


def get_general_frequency(word: str) -> float:
    """Return the relative frequency of `word` in general Arabic, or 0 if it is out of vocabulary."""
    return load_general_frequencies().get(normalize_orthography(word), 0.0)


@functools.cache
def _load_sorted_words() -> list[str]:
    """Return the familiar normalized words in sorted order, for prefix search."""
    return sorted(key for key, frequency in load_general_frequencies().items() if frequency > MIN_FAMILIAR_FREQUENCY)


def is_word_prefix(prefix: str) -> bool:
    """Return whether `prefix` is a proper prefix of a familiar word."""
    words, key = _load_sorted_words(), normalize_orthography(prefix)
    next_index = bisect.bisect_right(words, key)
    return next_index < len(words) and words[next_index].startswith(key)
