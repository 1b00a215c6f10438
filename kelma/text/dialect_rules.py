"""The markers of each variety of Arabic."""

import functools
import re
import tomllib
from dataclasses import dataclass
from importlib.resources import files

from kelma.text.normalization import normalize_words


@dataclass(frozen=True, slots=True)
class Marker:
    varieties: tuple[str, ...]
    weight: float  # log-likelihood ratio of those varieties to the others


@dataclass(frozen=True, slots=True)
class DialectRules:
    varieties: list[str]
    words: dict[str, Marker]
    patterns: list[tuple[re.Pattern[str], Marker]]
    phrase_patterns: list[tuple[re.Pattern[str], Marker]]


@functools.cache
def load_rules() -> DialectRules:
    """Load the varieties and markers from dialects.toml."""
    config = tomllib.loads(files("kelma.text").joinpath("dialects.toml").read_text("utf-8"))
    groups = [(group, Marker(tuple(group["varieties"]), group["weight"])) for group in config["markers"]]

    def compile_patterns(key: str) -> list[tuple[re.Pattern[str], Marker]]:
        return [(re.compile(pattern), marker) for group, marker in groups for pattern in group.get(key, ())]

    words = {word.replace("_", " "): marker for group, marker in groups for word in normalize_words([group["words"]])}
    return DialectRules(config["varieties"], words, compile_patterns("patterns"), compile_patterns("phrase_patterns"))
