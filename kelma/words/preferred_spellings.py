"""Choose the usual spelling of a word that Egyptians write in several ways."""

import functools
import tomllib
from pathlib import Path

from kelma.text.frequencies import load_spelling_frequencies
from kelma.text.normalization import normalize_orthography, normalize_words
from kelma.words.lexicon import Lexicon

DATA_PATH = Path(__file__).parent / "data" / "preferred_spellings.toml"


def get_usual_spelling(word: str, lexicon: Lexicon) -> str:
    """Return the most frequent spelling of `word` in the baseline of `lexicon`, or else in general Arabic."""
    equivalent_keys, distinct_keys = _load_spelling_groups()
    key = normalize_orthography(word)
    if key in distinct_keys or (key.startswith("و") and key[1:] in distinct_keys):
        return word
    if key in equivalent_keys:
        key = max(equivalent_keys[key], key=lambda other: (lexicon.counts[other], lexicon.get_frequency(other)))
    return lexicon.spellings[key] if lexicon.counts[key] > 1 else _load_general_spellings().get(key, word)


@functools.cache
def _load_spelling_groups() -> tuple[dict[str, list[str]], frozenset[str]]:
    """Return the group of each normalized word that has equivalents, and those that are never unified."""
    data = tomllib.loads(DATA_PATH.read_text(encoding="utf-8"))
    groups = [normalize_words(group.split()) for group in data["equivalent"]]
    return {key: group for group in groups for key in group}, frozenset(normalize_words(data["distinct"].split()))


@functools.cache
def _load_general_spellings() -> dict[str, str]:
    """Return the most frequent spelling of each normalized word in general Arabic."""
    spellings = list(reversed(load_spelling_frequencies()))
    return dict(zip(normalize_words(spellings), spellings, strict=True))
