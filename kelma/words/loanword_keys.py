"""Give one key to the spellings of a loanword, whose vowels each writer chooses freely: ابلكيشن, ابليكشن."""

import math
import re
from collections.abc import Iterator

from kelma.text.normalization import ALPHABET
from kelma.words.english_vocabulary import find_english_candidates
from kelma.words.family_config import CONFIG, WordFrequencies, is_established
from kelma.words.function_words import is_function_word
from kelma.words.loanwords import compute_arabic_probability, match_english_stem
from kelma.words.transliteration import load_transliteration_model

LONG_VOWELS = "اوي"
INNER_VOWELS = re.compile(f"(?<=.)[{LONG_VOWELS}]+(?=.)")
# An alef may precede an initial cluster: استاف.
PROTHETIC_ALEF = re.compile("^ا(?=س[بتكفلمن])")
# In a loan, a ي before two final consonants is a short vowel: تريند, تيشيرت.
FINAL_CLUSTER = re.compile(f"(.+[^{LONG_VOWELS}])ي([^{LONG_VOWELS}][^{LONG_VOWELS}هكش])")
NON_ENGLISH_LETTERS = frozenset("حخعضظ")  # A stem with one of these skips the slow comparison with English.
EMPHATIC_TABLE = str.maketrans("صط", "ست")
ENGLISH_PLURAL = re.compile("(?:ز|[بتفك]س)$")
PREFIX_LETTERS = "ابتحسلمنهوي"
SUFFIX_LETTERS = "اتشكلمنهوي"
MAX_PREFIX_LENGTH = 4
SKELETON_MARKER = "~"  # keeps a skeleton apart from the word that is spelt like it
MIN_SKELETON_LENGTH = 5  # Shorter skeletons are shared by different words: ستريت, ستارت.
MIN_LOAN_LENGTH = 4
MAX_LOAN_LENGTH = 20
MIN_TRUNCATED_LENGTH = 6


def measure_english_likeness(stem: str) -> float:
    """Return the log-likelihood ratio of the normalized `stem` as an English word against an Arabic one."""
    match = match_english_stem(stem) if len(stem) <= MAX_LOAN_LENGTH and NON_ENGLISH_LETTERS.isdisjoint(stem) else None
    return math.log(match.probability / compute_arabic_probability(stem)) if match else -math.inf


def is_loan_stem(stem: str) -> bool:
    """Return whether the whole normalized `stem` is clearly an English word."""
    return len(stem) >= MIN_LOAN_LENGTH and measure_english_likeness(stem) > CONFIG.min_english_likeness


def resembles_english(stem: str) -> bool:
    """Return whether the whole normalized `stem` has half the evidence that `is_loan_stem` requires."""
    return measure_english_likeness(stem) >= CONFIG.min_english_likeness / 2


def find_spelling_key(stem: str, frequencies: WordFrequencies) -> str:
    """Return the key that the spellings of `stem` share, which is `stem` itself unless it is foreign.

    The key of a long loan is its consonants. That of a short one is its usual spelling, or else its English source.
    """
    if not MIN_LOAN_LENGTH <= len(stem) <= MAX_LOAN_LENGTH:
        return stem
    if frequencies.get_established_frequency(stem) < CONFIG.max_rare_form_frequency:
        stem = (
            _find_english_singular(stem, frequencies)
            or _find_plain_spelling(stem, frequencies)
            or _find_untruncated_loan(stem, frequencies)
            or stem
        )
    skeleton = INNER_VOWELS.sub("", PROTHETIC_ALEF.sub("", stem))
    if len(skeleton) < MIN_SKELETON_LENGTH:
        stem = _find_usual_spelling(stem, frequencies)
        is_usual = frequencies.general.get(stem, 0.0) > CONFIG.min_usual_frequency
        return stem if is_usual or not is_loan_stem(stem) else _get_english_word(stem).removesuffix("s")
    is_rare = frequencies.get_established_frequency(stem) < CONFIG.max_rare_form_frequency
    # So many consonants seldom match an English word by chance, however the vowels are written: ابلكشين.
    is_foreign = (is_rare and (find_english_candidates(stem) or not has_arabic_stem(stem))) or is_loan_stem(stem)
    return skeleton + SKELETON_MARKER if is_foreign else stem


def has_arabic_stem(key: str) -> bool:
    """Return whether `key` is an established word between letters that could be affixes."""
    max_start = min(len(key) - len(key.lstrip(PREFIX_LETTERS)), MAX_PREFIX_LENGTH)
    min_end = len(key.rstrip(SUFFIX_LETTERS))
    return any(
        is_established(key[start:end])
        for start in range(max_start + 1)
        for end in range(max(min_end, start + 3), len(key) + 1)
    )


def _find_english_singular(stem: str, frequencies: WordFrequencies) -> str | None:
    """Return the singular of `stem` if it is the English plural of an uncommon loan: ويترز is ويتر."""
    singular = stem[:-1]
    if not ENGLISH_PLURAL.search(stem) or len(singular) < MIN_LOAN_LENGTH:
        return None
    if frequencies.get_established_frequency(singular) > CONFIG.common_frequency:
        return None
    if not (singular in frequencies.general or is_loan_stem(singular)):
        return None
    return singular if is_loan_stem(stem) and _get_english_word(stem) == _get_english_word(singular) + "s" else None


def _find_plain_spelling(stem: str, frequencies: WordFrequencies) -> str | None:
    """Return the more frequent spelling of the loan `stem` with س, ت and ج for ص, ط and دج: اصطاف is ستاف."""
    if (plain := stem.translate(EMPHATIC_TABLE).replace("دج", "ج")) == stem or has_arabic_stem(stem):
        return None
    spelling, get_frequency = _find_usual_spelling(plain, frequencies), frequencies.get_established_frequency
    if not get_frequency(stem) < get_frequency(spelling) < CONFIG.max_form_frequency:
        return None
    if is_loan_stem(stem):
        return spelling if _get_english_word(stem) == _get_english_word(spelling) else None
    return spelling if is_loan_stem(spelling) else None


def _find_untruncated_loan(stem: str, frequencies: WordFrequencies) -> str | None:
    """Return the listed loan that the long unlisted `stem` spells without its last letter: ابلكيش is ابلكيشن."""
    if len(stem) < MIN_TRUNCATED_LENGTH or stem in frequencies.general or not NON_ENGLISH_LETTERS.isdisjoint(stem):
        return None
    loans = sorted(filter(is_loan_stem, frequencies.general.keys() & (stem + letter for letter in ALPHABET)))
    return max(loans, key=frequencies.get_frequency) if loans and not is_loan_stem(stem) else None


def _find_usual_spelling(stem: str, frequencies: WordFrequencies) -> str:
    """Return the most frequent uncommon spelling that `stem` reaches by changing one vowel at a time."""
    get_frequency = frequencies.get_established_frequency
    if (frequency := get_frequency(stem)) > CONFIG.max_form_frequency or not NON_ENGLISH_LETTERS.isdisjoint(stem):
        return stem
    spellings = [
        spelling
        for spelling in frequencies.general.keys() & _iter_respellings(stem)
        if frequency < get_frequency(spelling) < CONFIG.common_frequency
        and (_is_same_loan(stem, spelling, frequencies) or _is_rare_spelling(stem, spelling, frequencies))
    ]
    return _find_usual_spelling(max(sorted(spellings), key=get_frequency), frequencies) if spellings else stem


def _iter_respellings(stem: str) -> Iterator[str]:
    """Yield `stem` with one inner long vowel or a prothetic alef added or removed, or with a vowel for the alef."""
    if PROTHETIC_ALEF.match("ا" + stem):
        yield "ا" + stem
    elif PROTHETIC_ALEF.match(stem):
        yield stem[1:]
        yield from _iter_vowel_edits(stem[1:])
    yield from _iter_vowel_edits(stem)


def _iter_vowel_edits(stem: str) -> Iterator[str]:
    """Yield `stem` with one inner long vowel added or removed."""
    for index in range(1, len(stem)):
        head, tail = stem[:index], stem[index:]
        yield from (f"{head}ا{tail}", f"{head}و{tail}", f"{head}ي{tail}")
        if tail[0] in LONG_VOWELS and len(tail) > 1:
            yield head + tail[1:]


def _is_same_loan(first: str, second: str, frequencies: WordFrequencies) -> bool:
    """Return whether the stems `first` and `second`, which differ by one vowel, are spellings of one loan."""
    shorter, longer = sorted((first, second), key=len)
    if len(shorter) < MIN_LOAN_LENGTH or is_function_word(second[1:]):  # كالتي is no spelling of كوالتي.
        return False
    if (parts := FINAL_CLUSTER.fullmatch(longer)) and shorter == parts[1] + parts[2]:
        return is_loan_stem(longer) or (longer[1] in LONG_VOWELS and longer in frequencies.general)
    if not (resembles_english(second) and resembles_english(first)):  # The match of `second` is more often cached.
        return False
    return _get_english_word(first) == _get_english_word(second) and (is_loan_stem(first) or is_loan_stem(second))


def _is_rare_spelling(stem: str, loan: str, frequencies: WordFrequencies) -> bool:
    """Return whether the English source of `loan` accounts for the frequency of `stem`, whatever else `stem` spells."""
    frequency = frequencies.get_established_frequency(stem)
    if frequency > CONFIG.rare_frequency or not is_loan_stem(loan):
        return False
    if not (match := match_english_stem(loan)) or match.name_probability > 0.5:
        return False
    if not frequency and not match_english_stem(stem):  # The transliteration model lacks this vowel: اوردار.
        return not has_arabic_stem(stem)
    ratio = load_transliteration_model().compute_probability(match.word, stem) / match.spelling_probability
    return ratio > CONFIG.min_spelling_ratio and ratio * frequencies.get_established_frequency(loan) > frequency / 3


def _get_english_word(stem: str) -> str:
    """Return the likeliest English source of `stem`, or `stem` if it has none."""
    return match.word if (match := match_english_stem(stem)) else stem
