"""The source model: the probability of a word in Egyptian conversation. It ignores the user's baseline."""

import bisect
import functools
import heapq
import itertools
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from importlib.resources import files

from kelma.text.dialect_rules import load_rules
from kelma.text.frequencies import load_spelling_frequencies
from kelma.text.normalization import normalize_orthography
from kelma.words.char_ngram_model import CONTEXT_LENGTH, CharNgramModel

CACHE_SIZE = 100_000


@dataclass(frozen=True, slots=True)
class WordModelConfig:
    general_weight: float = 0.25  # of the general Arabic frequencies, which are added to the Egyptian ones
    min_general_frequency: float = 5e-8
    egyptian_marker_frequency: float = 2e-5
    other_marker_weight: float = 0.1  # of a word that only other varieties use
    derived_weight: float = 0.05  # of a known word with affixes
    unknown_weight: float = 0.01  # of the character model
    min_stem_length: int = 3
    char_model_word_count: int = 15_000


class WordModel:
    """A mixture of known words, known words with affixes, and a character model.

    Its keys are spellings with no hamza on alef. ة and ى are kept, since they sound unlike ه and ي.
    """

    def __init__(self, config: WordModelConfig) -> None:
        self.config = config
        vocabulary = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
        self.prefixes, self.suffixes, self.negation = (vocabulary[key] for key in ("prefixes", "suffixes", "negation"))
        self.phrases = {
            tuple(normalize_orthography(item).split("_")) for item in vocabulary["phrases"]["words"].split()
        }
        self.frequencies = self._build_general_frequencies()
        for tier in vocabulary["tiers"]:
            for word in tier["words"].split():
                self.frequencies[word] = self.frequencies.get(word, 0.0) + tier["frequency"]
        self._char_model = CharNgramModel(
            heapq.nlargest(config.char_model_word_count, self.frequencies, key=self.frequencies.__getitem__)
        )
        self._sorted_keys = sorted(self.frequencies)
        self._cumulative = [0.0, *itertools.accumulate(map(self.frequencies.__getitem__, self._sorted_keys))]
        self.estimate_prefix_probability = functools.lru_cache(CACHE_SIZE)(self._estimate_prefix_probability)
        self._compute_char_probability = functools.lru_cache(CACHE_SIZE)(self._compute_uncached_char_probability)

    def _build_general_frequencies(self) -> dict[str, float]:
        """Return the general frequencies, weighted by whether Egyptian uses each dialect marker."""
        config, markers, frequencies = self.config, load_rules().words, defaultdict[str, float](float)
        for word, frequency in load_spelling_frequencies().items():
            if frequency < config.min_general_frequency:
                break
            frequency *= config.general_weight
            if (marker := markers.get(normalize_orthography(word))) and marker.varieties:
                is_egyptian = "egyptian" in marker.varieties
                frequency *= 1 if is_egyptian else config.other_marker_weight
            frequencies[word.replace("أ", "ا").replace("إ", "ا").replace("آ", "ا")] += frequency
        egyptian_words = [
            word for word, marker in markers.items() if "egyptian" in marker.varieties and " " not in word
        ]
        for word in egyptian_words:
            frequencies[word] += config.egyptian_marker_frequency
        return dict(frequencies)

    def compute_probabilities(self, key: str) -> tuple[float, float]:
        """Return the probability of `key` as a known or derived word, and as an unknown word."""
        derived = self._compute_derived_frequency(key)
        if key.endswith(self.negation["suffix"]):
            derived += sum(
                weight * self._compute_derived_frequency(verb) for verb, weight in self._strip_negation(key[:-1])
            )
        known = self.frequencies.get(key, 0.0) + self.config.derived_weight * derived
        return known, self.config.unknown_weight * self._compute_char_probability(key + " ")

    def _strip_negation(self, letters: str) -> list[tuple[str, float]]:
        """Return `letters` without each negative prefix that they have, and that prefix's weight."""
        prefixes = self.negation["prefixes"].items()
        return [(letters[len(prefix) :], weight) for prefix, weight in prefixes if letters.startswith(prefix)]

    def _compute_derived_frequency(self, key: str) -> float:
        """Return the weighted sum of the frequencies of the stems that `key` has under a prefix and a suffix."""
        total = 0.0
        suffixes = [key[len(key) - length :] for length in range(4) if key[len(key) - length :] in self.suffixes]
        for prefix in filter(self.prefixes.__contains__, {key[:length] for length in range(4)}):
            for suffix in suffixes:
                stem = key[len(prefix) : len(key) - len(suffix)]
                if len(stem) >= self.config.min_stem_length:
                    frequency = self.frequencies.get(stem, 0.0)
                    if suffix and stem.endswith("ت"):  # ة is written ت before a suffix.
                        frequency += self.frequencies.get(stem[:-1] + "ة", 0.0)
                    total += self.prefixes[prefix] * self.suffixes[suffix] * frequency
        return total

    def _estimate_prefix_probability(self, letters: str) -> float:
        """Return about the probability that a word begins with `letters`, to rank partial transliterations."""
        derived = sum(
            self.prefixes[letters[:length]] * self._sum_frequencies(letters[length:])
            for length in range(1, min(4, len(letters)))
            if letters[:length] in self.prefixes
        )
        derived += sum(weight * self._sum_frequencies(verb) for verb, weight in self._strip_negation(letters))
        unknown = self.config.unknown_weight * self._compute_char_probability(letters)
        return self._sum_frequencies(letters) + self.config.derived_weight * derived + unknown

    def _sum_frequencies(self, letters: str) -> float:
        """Return the total frequency of the known words that begin with `letters`."""
        start = bisect.bisect_left(self._sorted_keys, letters)
        return (
            self._cumulative[bisect.bisect_left(self._sorted_keys, letters + "\uffff", start)] - self._cumulative[start]
        )

    def _compute_uncached_char_probability(self, letters: str) -> float:
        if not letters:
            return 1.0
        ngram = letters[-CONTEXT_LENGTH - 1 :].rjust(CONTEXT_LENGTH + 1)
        return self._compute_char_probability(letters[:-1]) * self._char_model.get_ngram_probability(ngram)


@functools.cache
def load_word_model() -> WordModel:
    """Build the model with the default configuration."""
    return WordModel(WordModelConfig())
