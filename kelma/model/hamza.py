"""Restore the hamza and madda that an accent-stripping tokenizer, such as MARBERT's, removes from its vocabulary."""

from collections.abc import Collection

from kelma.text.frequencies import load_spelling_frequencies
from kelma.text.normalization import build_translation_table

STRIP_HAMZA = build_translation_table("أإآؤئ", "اااوي")


def restore_hamza(words: Collection[str]) -> list[str]:
    """Return for each of `words` the most frequent spelling that the tokenizer reduces to it: مسؤول for مسوول."""
    spellings: dict[str, str] = {}
    for spelling in load_spelling_frequencies():  # In descending order of frequency.
        if (stripped := spelling.translate(STRIP_HAMZA)) in words:
            spellings.setdefault(stripped, spelling)
    return [spellings.get(word, word) for word in words]
