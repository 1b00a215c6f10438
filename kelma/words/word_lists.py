"""The bundled word lists, and lookup that tolerates affixes and variant spellings."""

import functools
import tomllib
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from kelma.text.frequencies import get_general_frequency
from kelma.text.normalization import normalize_words

DATA_DIRECTORY = Path(__file__).parent / "data"
MIN_STEM_LENGTH = 3
MAX_AFFIX_LENGTH = 5
# A shorter word with another vowel is usually another word.
MIN_VARIANT_LENGTH = 5
# The maximum frequency of a form over that of its entry, unless the form is below RARE_FREQUENCY.
MAX_AFFIXED_RATIO = 5.0
MAX_VARIANT_RATIO = 2.0
RARE_FREQUENCY = 1e-6
HOMOPHONE_TABLE = str.maketrans("صثطغذ", "سستجز")


@dataclass(frozen=True, slots=True)
class ListMatch:
    entry: str
    category: str
    has_affix: bool
    is_variant: bool  # whether the stem is spelled differently from `entry`


@functools.cache
def load_word_list(name: str) -> dict[str, list[str]]:
    """Return the normalized words of each category of the bundled list `name`."""
    categories = tomllib.loads((DATA_DIRECTORY / f"{name}.toml").read_text("utf-8"))
    return {category: normalize_words(text.split()) for category, text in categories.items()}


def iter_affix_splits(key: str, prefixes: Container[str], suffixes: Container[str]) -> Iterator[tuple[str, str, str]]:
    """Yield each split of `key` into one of `prefixes`, a stem of `MIN_STEM_LENGTH` or more, and one of `suffixes`."""
    for start in range(MAX_AFFIX_LENGTH + 1):
        if key[:start] in prefixes:
            for end in range(len(key), max(start + MIN_STEM_LENGTH, len(key) - MAX_AFFIX_LENGTH) - 1, -1):
                if key[end:] in suffixes:
                    yield key[:start], key[start:end], key[end:]


class WordList:
    """Finds the entry of which a word is a form."""

    def __init__(
        self, categories: Mapping[str, Iterable[str]], prefixes: Container[str], suffixes: Container[str]
    ) -> None:
        self.prefixes, self.suffixes = prefixes, suffixes
        self.categories = {entry: category for category in reversed(list(categories)) for entry in categories[category]}
        self.folded_entries = {_fold_spelling(entry): entry for entry in self.categories}
        self.shortened_entries = {
            shortened: entry for folded, entry in self.folded_entries.items() for shortened in _delete_vowel(folded)
        }

    def find_match(self, key: str) -> ListMatch | None:
        """Return the entry for the normalized word `key`. An entry's own spelling takes precedence over a variant."""
        stems = [key]
        for _, stem, suffix in iter_affix_splits(key, self.prefixes, self.suffixes):
            stems.append(stem)
            if suffix.startswith(("ت", "ات")):  # replaces a final ة or ا: شنطتي، كاميرات
                stems += [stem + "ه", stem + "ا"]
        for stem in stems:
            if stem in self.categories and _is_rare_form(key, stem, MAX_AFFIXED_RATIO):
                return ListMatch(stem, self.categories[stem], stem != key, is_variant=False)
        for stem in stems:
            entry = self._find_variant(stem)
            if entry and _is_rare_form(key, entry, MAX_AFFIXED_RATIO) and _is_rare_form(stem, entry, MAX_VARIANT_RATIO):
                return ListMatch(entry, self.categories[entry], stem != key, is_variant=True)
        return None

    def _find_variant(self, stem: str) -> str | None:
        """Return an entry that differs from `stem` only by homophones, and by one long vowel more or less."""
        # Arabic words, which an article marks, have fixed vowels: الشرق is not الشروق.
        if len(stem) < MIN_VARIANT_LENGTH or stem.startswith("ال"):
            return None
        folded = _fold_spelling(stem)
        entries = map(self.folded_entries.get, [folded, *_delete_vowel(folded)])
        return next(filter(None, entries), None) or self.shortened_entries.get(folded)


def _is_rare_form(form: str, entry: str, max_ratio: float) -> bool:
    """Return whether `form` is rare enough to be a form of `entry`: وصول is too frequent to be و + صول."""
    return get_general_frequency(form) <= max(RARE_FREQUENCY, max_ratio * get_general_frequency(entry))


def _fold_spelling(key: str) -> str:
    """Return `key` with one letter for each set of homophones, and ه for a final ا."""
    has_variable_ending = key.endswith("ا") and not key.endswith("يا")  # روسيه is an adjective, not روسيا
    return (key[:-1] + "ه" if has_variable_ending else key).translate(HOMOPHONE_TABLE)


def _delete_vowel(key: str) -> list[str]:
    """Return each spelling of `key` without one of its inner long vowels."""
    if len(key) <= MIN_VARIANT_LENGTH:
        return []
    return [key[:index] + key[index + 1 :] for index in range(1, len(key) - 1) if key[index] in "اوي"]
