"""Find the English source of a word (التايملاين، بيهنج), and recognize established loanwords (البلكونات)."""

import functools
import itertools
import math
from dataclasses import dataclass

from kelma.text.frequencies import load_spelling_frequencies
from kelma.text.normalization import normalize_words
from kelma.words.affixes import ARTICLE, CONJUNCTION, IMPERFECT, combine_slots, parse_slot
from kelma.words.char_ngram_model import CharNgramModel
from kelma.words.english_vocabulary import (
    compute_borrowing_prior,
    estimate_english_name_probability,
    find_english_candidates,
    load_english_frequencies,
)
from kelma.words.transliteration import load_transliteration_model
from kelma.words.word_lists import ListMatch, WordList, iter_affix_splits, load_word_list

MAX_WORD_LENGTH = 24
ARABIC_MODEL_WORD_COUNT = 20_000  # the most frequent words, few of which are loans
COMPOUND_PRIOR = 0.1
MIN_COMPOUND_PART_LENGTH = 3
MIN_SPELLING_PROBABILITY = 1e-5
CACHE_SIZE = 50_000

# The affixes that loanwords take, with model-written probabilities.
NOUN_PREFIXES = combine_slots(
    CONJUNCTION, parse_slot({"-": 0.6, "ب ل": 0.02, "ف ك يا": 0.003}) | combine_slots(ARTICLE, {"": 0.3})
)
NOUN_SUFFIXES = parse_slot(
    {
        "-": 0.75,
        "ات": 0.08,
        "ه ي": 0.02,
        "هات ك ها هم نا يه ين": 0.005,
        "يات كم تي تك ته تها تهم تين اته اتك اتي اتها اتهم اتكم اتنا جي جيه اوي ايه": 0.001,
    }
)
# يهنج، اتبلك، مهنج، ماتشيرش
VERB_PREFIXES = combine_slots(
    CONJUNCTION,
    combine_slots(IMPERFECT, {"": 0.02, "ت": 0.002})
    | parse_slot({"-": 0.01, "م": 0.008, "ات": 0.003, "ا مت الم مات مبي مابي": 0.001}),
)
VERB_SUFFIXES = parse_slot(
    {"-": 0.55, "ت ه": 0.08, "وا و ي ين ها ش": 0.03, "نا ني ك هم لي لك له ته تها تش وه وها": 0.007}
)
NOUN_AFFIXES, VERB_AFFIXES = (NOUN_PREFIXES, NOUN_SUFFIXES), (VERB_PREFIXES, VERB_SUFFIXES)


@dataclass(frozen=True, slots=True)
class StemMatch:
    """The English readings of a stem without affixes."""

    word: str  # the likeliest English word, or two with a space between them for a compound
    probability: float  # of the stem among the stems of loanwords, summed over all English words
    spelling_probability: float  # of the stem, given `word`
    frequency: float  # of `word` in English, or of the rarer part of a compound
    name_probability: float  # that the English source is a proper name


@dataclass(frozen=True, slots=True)
class EnglishSource:
    """The likeliest reading of a word as English with Arabic affixes."""

    word: str
    stem: str
    is_verb: bool  # whether the affixes are those of a verb or participle
    probability: float  # of the whole word among loanwords, summed over all readings
    log_likelihood_ratio: float  # of `probability` to that of the word's letters as Arabic
    spelling_probability: float
    frequency: float
    name_probability: float


@functools.lru_cache(CACHE_SIZE)
def match_english_stem(stem: str) -> StemMatch | None:
    """Return the English word of which the whole normalized `stem` is a spelling, or None if there is none."""
    compute_probability = load_transliteration_model().compute_probability
    readings = [
        (spelling_probability * compute_borrowing_prior(word), word, spelling_probability)
        for word in find_english_candidates(stem)
        if (spelling_probability := compute_probability(word, stem)) > MIN_SPELLING_PROBABILITY
    ]
    if not readings:
        return None
    total = sum(probability for probability, _, _ in readings)
    name_total = sum(probability * estimate_english_name_probability(word) for probability, word, _ in readings)
    _, word, spelling_probability = max(readings)
    return StemMatch(word, total, spelling_probability, load_english_frequencies()[word], name_total / total)


def _match_compound(stem: str) -> StemMatch | None:
    """Return the likeliest reading of `stem` as two English words."""
    matches = (
        StemMatch(
            f"{first.word} {second.word}",
            COMPOUND_PRIOR * first.probability * second.probability,
            first.spelling_probability * second.spelling_probability,
            min(first.frequency, second.frequency),
            max(first.name_probability, second.name_probability),
        )
        for offset in range(MIN_COMPOUND_PART_LENGTH, len(stem) - MIN_COMPOUND_PART_LENGTH + 1)
        if (first := match_english_stem(stem[:offset])) and (second := match_english_stem(stem[offset:]))
    )
    return max(matches, key=lambda match: match.probability, default=None)


@functools.lru_cache(CACHE_SIZE)
def find_english_source(key: str) -> EnglishSource | None:
    """Return the likeliest English source of the normalized word `key`, or None if no English word matches.

    Many Arabic words match by accident, and have a negative `log_likelihood_ratio`.
    """
    if len(key) > MAX_WORD_LENGTH:
        return None
    readings = [
        (prefixes[prefix] * suffixes[suffix] * match.probability, stem, is_verb, match)
        for is_verb, (prefixes, suffixes) in ((False, NOUN_AFFIXES), (True, VERB_AFFIXES))
        for prefix, stem, suffix in iter_affix_splits(key, prefixes, suffixes)
        for match in (match_english_stem(stem), None if is_verb else _match_compound(stem))
        if match
    ]
    if not readings:
        return None
    total = sum(reading[0] for reading in readings)
    _, stem, is_verb, match = max(readings, key=lambda reading: reading[0])
    ratio = math.log(total / compute_arabic_probability(key))
    return EnglishSource(
        match.word, stem, is_verb, total, ratio, match.spelling_probability, match.frequency, match.name_probability
    )


def compute_loanword_probability(key: str) -> float:
    """Return the probability of the normalized word `key` among English loanwords."""
    return source.probability if (source := find_english_source(key)) else 0.0


def compute_arabic_probability(key: str) -> float:
    """Return the probability of the letters of `key` under a character model of frequent Arabic words."""
    return _build_arabic_model().compute_probability(key)


@functools.cache
def _build_arabic_model() -> CharNgramModel:
    return CharNgramModel(normalize_words(itertools.islice(load_spelling_frequencies(), ARABIC_MODEL_WORD_COUNT)))


def find_established_loanword(key: str) -> ListMatch | None:
    """Return the loanword from before about 1990 of which the normalized word `key` is a form, or None."""
    return next(filter(None, (word_list.find_match(key) for word_list in _build_established_lists())), None)


def is_established_loanword(key: str) -> bool:
    """Return whether the normalized word `key` is a form of a loanword from before about 1990."""
    return find_established_loanword(key) is not None


@functools.cache
def _build_established_lists() -> tuple[WordList, WordList]:
    categories = load_word_list("established_loanwords")
    return WordList(categories, *NOUN_AFFIXES), WordList({"verb": categories["verb"]}, *VERB_AFFIXES)
