"""Decide whether a post with no Arabic letter is Arabizi, and so worth keeping."""

import re

from kelma.text.arabizi.identification import is_english_word
from kelma.text.arabizi.spelling_model import load_spelling_model
from kelma.text.arabizi.words import find_latin_words, iter_latin_matches, normalize_latin

MIN_ARABIZI_FRACTION = 0.25
# Almost none of an unfiltered live stream is Arabizi, so there a post needs more evidence.
LIVE_STREAM_PRIOR = 1e-4
MIN_LIVE_WORD_COUNT = 2
DIGIT_AS_LETTER = re.compile(r"[a-z][23578][a-z]|^[2357][a-z]{2}|[a-z][aeiou][37]$")
MIN_MARKER_LENGTH = 3


def is_arabizi(text: str) -> bool:
    """Return whether `text`, from a collection of Egyptian posts, is Arabizi."""
    spellings = _list_spellings(text)
    # This cheap test rejects most English.
    non_english_count = sum(_is_marker(spelling) or not is_english_word(spelling) for spelling in spellings)
    min_count = max(1, MIN_ARABIZI_FRACTION * len(spellings))
    return 2 * non_english_count >= min_count and _count_arabizi_words(text) >= min_count


def is_arabizi_in_live_stream(text: str) -> bool:
    """Return whether `text`, from a stream of all languages, is Arabizi. It must have a word typical of Arabizi."""
    spellings = _list_spellings(text)
    min_count = max(MIN_LIVE_WORD_COUNT, MIN_ARABIZI_FRACTION * len(spellings))
    return any(map(_is_marker, spellings)) and _count_arabizi_words(text, LIVE_STREAM_PRIOR) >= min_count


def _list_spellings(text: str) -> list[str]:
    return [normalize_latin(match[0]) for match in iter_latin_matches(text)]


def _is_marker(spelling: str) -> bool:
    """Return whether `spelling` uses a digit as a letter, or is one of the most frequent Arabizi words."""
    is_listed = len(spelling) >= MIN_MARKER_LENGTH and spelling in load_spelling_model().words
    return is_listed or bool(DIGIT_AS_LETTER.search(spelling))


def _count_arabizi_words(text: str, arabizi_prior: float | None = None) -> int:
    return sum(word.is_arabizi for word in find_latin_words(text, arabizi_prior))
