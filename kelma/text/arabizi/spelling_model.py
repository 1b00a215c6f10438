"""The channel model: the probability of a Latin spelling, given Arabic letters."""

import functools
import itertools
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.resources import files

MIN_SYLLABLE_PROBABILITY = 2e-5

SpellingTable = Mapping[str, Mapping[str, float]]  # Arabic letters -> Latin spelling -> probability
Readings = dict[str, list[tuple[str, float]]]  # Latin spelling -> Arabic letters, with the probability of that spelling


@dataclass(frozen=True)
class SpellingModel:
    initial_vowels: Readings
    medial_syllables: Readings
    final_syllables: Readings
    words: Readings
    articles: dict[str, str]  # Latin spelling -> Arabic prefix
    max_syllable_length: int

    def iter_syllables(self, latin: str, start: int) -> Iterator[tuple[int, str, float]]:
        """Yield the end offset, Arabic letters and probability of each syllable of `latin` that begins at `start`."""
        for end in range(start + 1, min(start + self.max_syllable_length, len(latin)) + 1):
            syllables = self.final_syllables if end == len(latin) else self.medial_syllables
            for arabic, probability in syllables.get(latin[start:end], ()):
                yield end, arabic, probability


@functools.cache
def load_spelling_model() -> SpellingModel:
    """Build the model from spelling.toml."""
    config = tomllib.loads(files(__package__).joinpath("spelling.toml").read_text("utf-8"))
    consonants = list(_flatten_table(config["consonants"]))
    consonants += [
        (arabic, latin * 2, probability * config["doubling_probability"])
        for arabic, latin, probability in consonants
        if len(latin) == 1
    ]

    def build_syllables(vowels: SpellingTable) -> Readings:
        pairs = itertools.product(consonants, _flatten_table(vowels))
        return _index_by_latin(
            (consonant[0] + vowel[0], consonant[1] + vowel[1], consonant[2] * vowel[2]) for consonant, vowel in pairs
        )

    final_syllables = build_syllables(config["final_vowels"])
    return SpellingModel(
        initial_vowels=_index_by_latin(_flatten_table(config["initial_vowels"])),
        medial_syllables=build_syllables(config["medial_vowels"]),
        final_syllables=final_syllables,
        words=_index_by_latin(_flatten_table(config["words"] | config["articles"])),
        articles={latin: arabic for arabic, latin, _ in _flatten_table(config["articles"])},
        max_syllable_length=max(map(len, final_syllables)),
    )


def _flatten_table(table: SpellingTable) -> Iterator[tuple[str, str, float]]:
    return ((arabic, *spelling) for arabic, spellings in table.items() for spelling in spellings.items())


def _index_by_latin(entries: Iterable[tuple[str, str, float]]) -> Readings:
    readings = defaultdict(list)
    for arabic, latin, probability in entries:
        if probability >= MIN_SYLLABLE_PROBABILITY:
            readings[latin].append((arabic, probability))
    return dict(readings)
