"""The vocabulary, with each word's frequency and usual spelling."""

from collections import Counter

from kelma.text.frequencies import load_general_frequencies, load_spelling_frequencies
from kelma.text.normalization import normalize_orthography
from kelma.words.baseline import Baseline
from kelma.words.egyptian_vocabulary import load_egyptian_frequencies

# A baseline of this many words has the same weight as wordfreq.
EQUAL_WEIGHT_WORD_COUNT = 170_000
MAX_BASELINE_WEIGHT = 0.8
# Subtracted from each count, so that a singleton has little weight.
ABSOLUTE_DISCOUNT = 0.8


class Lexicon:
    """Relative frequencies of normalized words, interpolated between the baseline and the word lists.

    A model's vocabulary is not a source, because it holds fragments, common typos and most new words.
    """

    def __init__(self, baseline: Baseline) -> None:
        self.counts: Counter[str] = Counter()
        self.spellings: dict[str, str] = {}
        for word, count in baseline.spellings.most_common():
            normalized = normalize_orthography(word)
            key = word if normalized == word else normalized  # Reuse the string to save memory.
            self.counts[key] += count
            self.spellings.setdefault(key, word)
        self.word_count = word_count = self.counts.total()
        baseline_weight = min(word_count / (word_count + EQUAL_WEIGHT_WORD_COUNT), MAX_BASELINE_WEIGHT)
        self.frequencies = {
            key: (1 - baseline_weight) * frequency for key, frequency in load_general_frequencies().items()
        }
        for key, frequency in load_egyptian_frequencies().items():
            self.frequencies[key] = max(self.get_frequency(key), (1 - baseline_weight) * frequency)
        for key, count in self.counts.items():
            self.frequencies[key] = self.get_frequency(key) + baseline_weight * (count - ABSOLUTE_DISCOUNT) / word_count

    def get_frequency(self, key: str) -> float:
        """Return the relative frequency of the normalized word `key`, or 0 if it is out of vocabulary."""
        return self.frequencies.get(key, 0.0)

    def get_spelling(self, key: str, fallback: str) -> str:
        """Return the baseline's usual spelling of `key`, or else `fallback` with wordfreq's preferred final letter."""
        if self.counts[key] > 1:
            return self.spellings[key]
        stem, frequencies = fallback[:-1].replace("ة", "ه").replace("ى", "ي"), load_spelling_frequencies()
        endings = {"ه": "هة", "ي": "يى"}.get(key[-1], "")
        return max([stem + fallback[-1], *(stem + end for end in endings)], key=lambda word: frequencies.get(word, 0.0))
