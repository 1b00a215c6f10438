"""Recognize common words of other Arabic dialects that Egyptians do not use: وايد، هيك، بزاف."""

import functools

from kelma.words.word_lists import iter_affix_splits, load_word_list

PREFIXES = frozenset({"", "و", "ف", "ال", "وال", "بال", "لل"})


def is_other_dialect_word(key: str) -> bool:
    """Return whether the normalized word `key` is a listed word of another dialect, or one with a proclitic."""
    words = _load_words()
    # A shorter stem often matches by accident: وحيد is not و + حيد.
    return key in words or any(len(stem) > 3 and stem in words for _, stem, _ in iter_affix_splits(key, PREFIXES, {""}))


@functools.cache
def _load_words() -> frozenset[str]:
    return frozenset().union(*load_word_list("other_dialects").values())
