"""Recognize a loanword that is written as two words: سوفت وير for سوفتوير."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from kelma.records import Decision, Span
from kelma.text.frequencies import get_general_frequency
from kelma.text.normalization import normalize_orthography
from kelma.text.tokenization import tokenize
from kelma.words.clitics import ARTICLES, find_stem
from kelma.words.family_config import CONFIG, is_established
from kelma.words.function_words import is_function_word
from kelma.words.loanword_keys import has_arabic_stem, is_loan_stem, measure_english_likeness

AnyDecision = TypeVar("AnyDecision")

PREFIXES = tuple(conjunction + prefix for conjunction in ("", "و") for prefix in ("", "ب", "ل", *ARTICLES))
MIN_PART_LENGTH = 2
MAX_PART_LENGTH = 7
CACHE_SIZE_WORDS = 50_000


def iter_word_pairs(spans: Sequence[Span]) -> Iterator[tuple[int, str]]:
    """Yield the index and the spelling of each two words in `spans` that only spaces separate."""
    for index, (first, second) in enumerate(itertools.pairwise(spans)):
        if second.joined:
            yield index, f"{first.word} {second.word}"


def find_solid_form(spelling: str) -> str | None:
    """Return the normalized word, without clitics, that the two words of `spelling` make if they can be one loan."""
    first, _, second = normalize_orthography(spelling).partition(" ")
    if not (second.isalpha() and _is_second_part(second)):
        return None
    return next((part + second for part in _list_first_parts(first) if _is_compound(part, second)), None)


def _is_compound(first: str, second: str) -> bool:
    """Return whether the stems `first` and `second` are one English word, or two of which one is clearly not Arabic."""
    solid_form = first + second
    if first == second or len(find_stem(solid_form)) <= len(second) + 1:  # All of فولو can pass for clitics.
        return False
    if is_loan_stem(solid_form):
        return True
    if is_established(solid_form):
        return False
    likeness = measure_english_likeness(first) + measure_english_likeness(second)
    has_loan = any(is_loan_stem(part) and not is_established(part) for part in (first, second))
    return (has_loan and likeness > CONFIG.min_compound_likeness) or _is_unknown_part(second)


def is_listed_loan(solid_form: str) -> bool:
    """Return whether `solid_form` is an English word that wordfreq lists in Arabic letters."""
    return get_general_frequency(solid_form) > CONFIG.rare_frequency and is_loan_stem(solid_form)


@functools.lru_cache(CACHE_SIZE_WORDS)
def list_spaced_forms(word: str) -> tuple[str, ...]:
    """Return the normalized spellings in two words, with any proclitic, that `word` could have as a loan."""
    key = normalize_orthography(word)
    if len(key) > 3 * MAX_PART_LENGTH or (is_established(key) and not is_loan_stem(key)):
        return ()
    splits = (
        f"{stem[:index]} {stem[index:]}"
        for stem in _strip_prefixes(key)
        for index in range(MIN_PART_LENGTH, len(stem) - MIN_PART_LENGTH + 1)
        if min(map(get_general_frequency, (stem[:index], stem[index:]))) > CONFIG.min_part_frequency
    )
    return tuple(prefix + split for split in filter(find_solid_form, splits) for prefix in PREFIXES)


def find_span_decisions(
    spans: Sequence[Span], get_decision: Callable[[str], AnyDecision | None]
) -> list[AnyDecision | Decision | None]:
    """Return the decision on each of `spans`. One on two words together precedes those on either."""
    decisions: list[AnyDecision | Decision | None] = [get_decision(span.word) for span in spans]
    for index, spelling in iter_word_pairs(spans):
        if decision := get_decision(spelling):
            decisions[index : index + 2] = decision, _get_second_decision(decision)
    return decisions


def split_spaced_form(text: str, span: Span, decision: Decision | None) -> list[tuple[Span, Decision | None]]:
    """Return each word of the use at `span` of `text`, with its part of `decision`. A spaced form has two."""
    parts = tokenize(text[span.start : span.end]) if " " in span.word else []
    if len(parts) != 2:
        return [(span, decision)]
    spans = [Span(span.start + part.start, span.start + part.end, part.word) for part in parts]
    return list(zip(spans, (decision, _get_second_decision(decision)), strict=True))


def _get_second_decision(decision: AnyDecision) -> AnyDecision | Decision:
    """Return `decision` for the second word of a spaced form. The first word has the whole correction."""
    return replace(decision, correction="") if isinstance(decision, Decision) and decision.correction else decision


def _strip_prefixes(key: str) -> list[str]:
    """Return `key` and what remains of it without each proclitic that it may have."""
    return [key[len(prefix) :] for prefix in PREFIXES if key.startswith(prefix)]


@functools.lru_cache(CACHE_SIZE_WORDS)
def _list_first_parts(key: str) -> tuple[str, ...]:
    """Return the stems of `key` that can begin a loan of two words, the most English first."""
    if get_general_frequency(key) > CONFIG.max_first_part_frequency:
        return ()
    stems = [stem for stem in _strip_prefixes(key) if _is_english_part(stem)]
    return tuple(sorted(stems, key=measure_english_likeness, reverse=True))


@functools.lru_cache(CACHE_SIZE_WORDS)
def _is_second_part(key: str) -> bool:
    """Return whether `key` can end a loan of two words. It may be spelt like a function word: باي, بأي."""
    if is_function_word(key):
        return measure_english_likeness(key) > CONFIG.min_compound_likeness
    return _is_unknown_part(key) or _is_english_part(key)


def _is_unknown_part(key: str) -> bool:
    """Return whether `key` is a rare listed word with no Arabic stem, and so may be an unknown English word."""
    is_rare = 0 < get_general_frequency(key) < CONFIG.max_rare_form_frequency
    return is_rare and 3 < len(key) <= MAX_PART_LENGTH and not has_arabic_stem(key) and not key.startswith(PREFIXES[1:])


def _is_english_part(stem: str) -> bool:
    """Return whether `stem` can be a short English word."""
    return MIN_PART_LENGTH <= len(stem) <= MAX_PART_LENGTH and measure_english_likeness(stem) > CONFIG.min_part_likeness
