"""Normalize Arabic letters and orthography."""

import contextlib
import unicodedata
from collections.abc import Iterable
from typing import Literal

import regex

ALPHABET = "ابتثجحخدذرزسشصضطظعغفقكلمنهويء"

# Persian, Urdu and Maghrebi shapes, and the letters that Egyptians borrow for p, v, j and g.
LETTER_VARIANTS = {
    "ك": "کڪگڭ",
    "ي": "یےې",
    "ئ": "ۓ",
    "ه": "ھہە",
    "ة": "ۀۃ",
    "ا": "ٱ",
    "أ": "ٲ",
    "إ": "ٳ",
    "ب": "پٮ",
    "ق": "ٯ",
}
LETTER_VARIANTS |= {"ف": "ڤڨڡ", "ج": "چ", "ز": "ژ", "و": "ۆۇۋ", "ت": "ٹ", "د": "ڈ", "ر": "ڑ", "ن": "ں"}
ORTHOGRAPHIC_EQUIVALENTS = "أإآؤئىة", "اااوييه"
IGNORED_CHARACTERS = regex.compile(r"[\p{M}\p{Cf}\p{Lm}\s]+")
LONG_MARK_RUN = regex.compile(r"(\P{M}?[\p{M}\uFF9E\uFF9F]{30})")  # Unicode's stream-safe limit
MAX_UNSPLIT_LENGTH = 500
# The ligature ﷲ decomposes with its own alef, but most fonts draw it without one, so people type another.
ALEF_BEFORE_LIGATURE = regex.compile(r"[اأآٱ\uFE81-\uFE84\uFE8D\uFE8E][\p{M}\p{Cf}\u0640]{0,4}(?=\uFDF2)")
# Unicode composes a hamza mark with ي, but not with tatweel or a dotless yeh.
UNCOMPOSED_HAMZA = regex.compile(r"[\u0640ىیٮ][\u064B-\u0652]{0,2}[\u0654\u0655]")


def _build_standard_letter_table() -> dict[int, str]:
    """Build the translation table from variant letter forms to standard letters.

    An ornamental form maps to the letter in its Unicode name: ڛ is SEEN WITH dots.
    """
    table = {ord(variant): letter for letter, variants in LETTER_VARIANTS.items() for variant in variants}
    for code in (*range(0x63B, 0x640), *range(0x66E, 0x700), *range(0x750, 0x780), *range(0x8A0, 0x8C9)):
        base_name, decorated, _ = unicodedata.name(chr(code), "").partition(" WITH ")
        with contextlib.suppress(KeyError):
            if decorated and base_name.startswith("ARABIC LETTER"):
                table.setdefault(code, unicodedata.lookup(base_name).translate(table))
    return table


def build_translation_table(letters: str, replacements: str) -> dict[int, int]:
    """Build a `str.translate` table from `letters` to `replacements`. Identity entries make translation faster."""
    return {code: code for code in (ord(" "), *range(0x621, 0x64B))} | str.maketrans(letters, replacements)


STANDARD_LETTER_TABLE = _build_standard_letter_table()
ORTHOGRAPHY_TABLE = build_translation_table(*ORTHOGRAPHIC_EQUIVALENTS)


def normalize_unicode(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Normalize `text` in linear time. `unicodedata` sorts a run of combining marks in quadratic time."""
    if len(text) <= MAX_UNSPLIT_LENGTH:
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, part) for part in LONG_MARK_RUN.split(text))


def standardize_letters(surface_form: str) -> str:
    """Return `surface_form` in standard letters, with no tashkeel, tatweel or invisible characters: ﻛِﺘــﺎب is كتاب."""
    text = UNCOMPOSED_HAMZA.sub("ئ", normalize_unicode("NFKC", ALEF_BEFORE_LIGATURE.sub("", surface_form)))
    return IGNORED_CHARACTERS.sub("", text).translate(STANDARD_LETTER_TABLE)


def normalize_orthography(word: str) -> str:
    """Return the key under which `word` is counted and looked up, ignoring hamza, ة/ه and ى/ي."""
    return word.translate(ORTHOGRAPHY_TABLE)


def normalize_words(words: Iterable[str]) -> list[str]:
    """Apply `normalize_orthography` to all `words` at once, which is several times faster."""
    text = " ".join(words)
    for letter, replacement in zip(*ORTHOGRAPHIC_EQUIVALENTS, strict=True):
        text = text.replace(letter, replacement)
    return text.split()
