"""Distinguish Arabic from Persian, Urdu, Kurdish and Pashto, which share its script."""

import functools
import math
import unicodedata

import regex
import wordfreq

from kelma.text.frequencies import get_general_frequency
from kelma.text.normalization import standardize_letters

WORD = regex.compile(r"[\p{Script=Arabic}&&\p{Lo}]{2,}", regex.V1)
NOT_ON_ARABIC_KEYBOARD = regex.compile(r"[^ء-ي]")
DIACRITICS = regex.compile(r"[\p{M}\u0640]+")
# Either keyboard is used for either language, so these letter forms are not evidence.
TO_PERSIAN_LETTERS = str.maketrans("يىك", "ییک")
# Letters of Urdu, Kurdish and Pashto. Persian's own (پ چ ژ گ) are left out, as Arabs borrow them.
NON_ARABIC_LETTERS = regex.compile(r"[ٹڈڑںےۓہڕڵۆێەټځڅډړږښګڼېۍ]")
RARE_FREQUENCY = 3e-6
MAX_WORD_SCORE = 4.0
# These languages have many Arabic loanwords (فیلم, عظیم), so a word must be much more frequent there to count.
LOANWORD_PENALTY = 1.0
SCORE_THRESHOLD = 4.5  # above MAX_WORD_SCORE, so one word never decides
ARABIC_LETTERS_SCORE_THRESHOLD = 12.0


def is_other_language(text: str) -> bool:
    """Return whether `text` is in another Arabic-script language.

    It is decided by word frequencies, so کتاب جمیل, ڤيديو and text in ornamental letters are Arabic.
    """
    words = WORD.findall(DIACRITICS.sub("", unicodedata.normalize("NFKC", text)))
    threshold = SCORE_THRESHOLD if any(map(NOT_ON_ARABIC_KEYBOARD.search, words)) else ARABIC_LETTERS_SCORE_THRESHOLD
    return sum(map(_compute_foreign_score, set(words))) > threshold


@functools.lru_cache(maxsize=100_000)
def _compute_foreign_score(word: str) -> float:
    """Return the clipped log ratio of the frequency of `word` in another language to its frequency in Arabic."""
    arabic_frequency = get_general_frequency(standardize_letters(word))
    # wordfreq has no Kurdish or Pashto, so they are recognized by their letters.
    if NON_ARABIC_LETTERS.search(word) and (arabic_frequency < RARE_FREQUENCY or len(word) < 3):
        return MAX_WORD_SCORE
    other_frequency = max(
        wordfreq.get_frequency_dict(language).get(word.translate(TO_PERSIAN_LETTERS), 0.0) for language in ("fa", "ur")
    )
    log_ratio = math.log((other_frequency + RARE_FREQUENCY) / (arabic_frequency + RARE_FREQUENCY)) - LOANWORD_PENALTY
    return max(-MAX_WORD_SCORE, min(MAX_WORD_SCORE, log_ratio))
