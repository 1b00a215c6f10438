"""Recognize the function words of Egyptian and Standard Arabic: pronouns, prepositions, particles, auxiliaries."""

import functools
import tomllib
from collections.abc import Iterable
from importlib import resources

from kelma.text.normalization import normalize_orthography, normalize_words


def is_function_word(key: str) -> bool:
    """Return whether `key` is a function word, with or without clitics: في, فيها and وفيها all are."""
    return normalize_orthography(key) in load_function_words()


@functools.cache
def load_function_words() -> frozenset[str]:
    """Load the normalized forms of all function words."""
    data = tomllib.loads(resources.files(__package__).joinpath("data/function_words.toml").read_text("utf-8"))
    irregular = data["irregular"]
    suffixes = _split_words([data["pronoun_suffixes"]])
    forms = _split_words([*data["words"].values(), irregular["forms"]])
    forms |= {host + suffix for host in _split_words(data["pronoun_hosts"].values()) for suffix in suffixes}
    forms |= {"و" + form for form in forms} | {"ف" + form for form in _split_words([irregular["with_fa"]])}
    return frozenset(forms - _split_words([irregular["excluded"]]))


def _split_words(word_lists: Iterable[str]) -> set[str]:
    """Return the normalized words of the space-separated `word_lists`."""
    return set(normalize_words(word_lists))
