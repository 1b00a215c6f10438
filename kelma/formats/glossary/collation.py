"""Sort headwords in Arabic alphabetical order."""

import functools
from collections.abc import Iterable

import regex

from kelma.text.normalization import normalize_orthography, standardize_letters

WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\p{Cf}]*")
ARABIC_LETTER = regex.compile("[ا-ي]")
CACHE_SIZE = 10_000
ARTICLE = "ال"
OTHER_INITIAL = "A–Z"  # heads the headwords that begin with no Arabic letter


@functools.lru_cache(CACHE_SIZE)
def fold_spelling(text: str) -> str:
    """Return the words of `text` without tashkeel, tatweel or punctuation, ignoring hamza, ة/ه, ى/ي and case."""
    words = (normalize_orthography(standardize_letters(word)) for word in WORD.findall(text))
    return " ".join(filter(None, words)).casefold()


def build_sort_key(headword: str, variants: Iterable[str] = ()) -> tuple[bool, str, str]:
    """Return the key that sorts `headword` word by word, with other scripts after Arabic.

    A leading ال is ignored only if one of `variants` lacks it or contracts it to لل, since it may belong to the word,
    as in الترا.
    """
    key = fold_spelling(headword).replace("ء", "ا")
    stem = fold_spelling(headword).removeprefix(ARTICLE)
    if key.startswith(ARTICLE) and not {stem, "لل" + stem}.isdisjoint(map(fold_spelling, variants)):
        key = key.removeprefix(ARTICLE)
    return not ARABIC_LETTER.match(key), key, headword


def get_initial(sort_key: tuple[bool, str, str]) -> str:
    """Return the heading of the section that has the headword with `sort_key`."""
    is_other_script, key, _ = sort_key
    return OTHER_INITIAL if is_other_script else {"ا": "أ", "ه": "هـ"}.get(key[0], key[0])
