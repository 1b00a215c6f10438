"""Remove tashkeel or lengthening from a written word, and keep the rest of it."""

import itertools
import re

import regex

from kelma.text.frequencies import get_general_frequency
from kelma.text.normalization import standardize_letters
from kelma.text.tokenization import clean_word

# Madda and the two hamza marks are parts of a letter.
TASHKEEL = re.compile("[\u0610-\u061a\u064b-\u0652\u0656-\u065f\u0670\u06d6-\u06dc\u06df-\u06e4\u06ea-\u06ed]")
TATWEEL = re.compile("\u0640(?![\u064b-\u0652]{0,2}[\u0654\u0655])")  # unless it is the seat of a hamza
MARKED_LETTER = regex.compile(r"\P{M}\p{M}*+")
DOUBLED_VOWEL = re.compile(r"(?<=.)([اوي])\1")
# A doubled vowel is lengthening if the word is this many times as frequent without it: مبرووك, but not تقييم.
MIN_SHORTENING_RATIO = 50


def remove_tashkeel(surface_form: str) -> str:
    """Return `surface_form` without short vowels, tanween, shadda, sukun and Quranic marks."""
    return TASHKEEL.sub("", surface_form)


def remove_lengthening(surface_form: str) -> str:
    """Return `surface_form` without tatweel and expressively repeated letters."""
    shortened = TATWEEL.sub("", surface_form)
    word = clean_word(shortened)
    undoubled = DOUBLED_VOWEL.sub(r"\1", word)
    if get_general_frequency(undoubled) > MIN_SHORTENING_RATIO * get_general_frequency(word):
        word = undoubled
    if word == shortened:
        return shortened
    written_runs = [list(run) for _, run in itertools.groupby(MARKED_LETTER.findall(shortened), standardize_letters)]
    run_lengths = [len(list(run)) for _, run in itertools.groupby(word)]
    if len(written_runs) != len(run_lengths):  # It has a ligature, or separators between its letters.
        return shortened
    return "".join("".join(run[:length]) for run, length in zip(written_runs, run_lengths, strict=True))
