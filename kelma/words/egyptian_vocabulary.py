"""Load the model-written Egyptian vocabulary in `data/egyptian_vocabulary.toml`."""

import functools
import tomllib
from importlib.resources import files
from typing import Any

from kelma.text.normalization import normalize_orthography


@functools.cache
def _load_tables() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("data", "egyptian_vocabulary.toml").read_text("utf-8"))


def load_egyptian_frequencies() -> dict[str, float]:
    """Return the minimum relative frequency of each normalized uninflected word."""
    bands = sorted((float(frequency), words) for frequency, words in _load_tables()["words"].items())
    return {key: frequency for frequency, words in bands for key in normalize_orthography(words).split()}


@functools.cache
def load_egyptian_stems() -> dict[str, frozenset[str]]:
    """Return the normalized stems of each class: `noun`, `particle`, `perfect` and `imperfect`."""
    stems = _load_tables()["stems"]
    verbs = stems["verb"].split()
    perfects, imperfects = zip(*(pair.split("/") for pair in stems["hollow_verb"].split()), strict=True)
    words_by_class = {
        "noun": [word.removesuffix("ة") for word in stems["noun"].split()],
        "particle": stems["particle"].split(),
        "perfect": [*verbs, *perfects],
        "imperfect": [*verbs, *imperfects],
    }
    return {kind: frozenset(map(normalize_orthography, words)) for kind, words in words_by_class.items()}
