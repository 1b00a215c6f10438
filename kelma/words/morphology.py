"""Estimate the frequency of a word as an inflected form of a known stem: ميغيروش."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kelma.words.affixes import DIAGNOSTIC_FORMS, PARADIGMS
from kelma.words.egyptian_vocabulary import load_egyptian_stems
from kelma.words.lexicon import Lexicon

PREFIXES = {prefix for paradigm in PARADIGMS for prefix in paradigm.prefixes}
SUFFIXES = {suffix for paradigm in PARADIGMS for suffix in paradigm.suffixes}
MAX_PREFIX_LENGTH = max(map(len, PREFIXES))
MAX_STEM_LENGTH = 9
FORM_TEMPLATES = {kind: " ".join(forms) for kind, forms in DIAGNOSTIC_FORMS.items()}
# A much more frequent form would be in the vocabulary, so a higher estimate indicates a wrong analysis.
MAX_INFLECTED_FREQUENCY = 3e-7
MAX_STEM_FREQUENCY = 1e-4
MIN_LISTED_STEM_FREQUENCY = 1e-5  # of a stem in egyptian_vocabulary.toml
SINGLE_FORM_PENALTY = 1e-3
NEGLIGIBLE_FRACTION = 0.1  # of the known frequency
# Nearly any two letters match some stem.
SHORT_STEM_PENALTY = 0.05


class InflectionScores(NamedTuple):
    frequency: float  # expected from the frequencies of the stem's other forms
    support: float  # the affixes' probability, weighted by how much of the stem's paradigm is in the lexicon
    listed_stem_probability: float  # the affixes' probability, over the stems in egyptian_vocabulary.toml


class Morphology:
    """A frequency estimator for inflected forms of the lexicon's stems."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon, self.frequencies, self.vocabulary = lexicon, lexicon.frequencies, lexicon.frequencies.keys()
        self.stems = load_egyptian_stems()
        self.get_form_estimates = functools.lru_cache(30_000)(self._compute_form_estimates)
        self.get_stem_frequency = functools.lru_cache(100_000)(self._compute_stem_frequency)

    def estimate_frequency(self, key: str, min_probability: float = 0.0) -> float:
        """Estimate the frequency of `key` as an inflected form, skipping affixes below `min_probability`."""
        expected = sum(
            [
                probability * self.get_stem_frequency(stem, kind)
                for stem, kind, probability in _list_analyses(key, min_probability)
            ]
        )
        return expected * MAX_INFLECTED_FREQUENCY / (expected + MAX_INFLECTED_FREQUENCY)

    def estimate_added_frequency(self, key: str, known_frequency: float) -> float:
        """Estimate the inflected frequency of `key`, skipping analyses that are negligible beside `known_frequency`."""
        min_frequency = NEGLIGIBLE_FRACTION * known_frequency
        return (
            self.estimate_frequency(key, min_frequency / MAX_STEM_FREQUENCY)
            if min_frequency < MAX_INFLECTED_FREQUENCY
            else 0.0
        )

    def score_inflection(self, key: str) -> InflectionScores:
        """Return the evidence that `key` is an inflected form, from forms other than `key` itself."""
        frequency = support = listed_stem_probability = 0.0
        for stem, kind, probability in _list_analyses(key, 0.0):
            if estimates := [estimate for form, estimate in self.get_form_estimates(stem, kind) if form != key]:
                frequency += probability * _combine_estimates(stem, estimates)
                support += probability * (len(estimates) / len(DIAGNOSTIC_FORMS[kind])) ** 4 * (len(stem) > 2)
            if stem in self.stems[kind]:
                listed_stem_probability += probability * (SHORT_STEM_PENALTY if len(stem) < 3 else 1)
        return InflectionScores(frequency, support, listed_stem_probability)

    def _compute_stem_frequency(self, stem: str, kind: str) -> float:
        """Estimate the total frequency of the forms of `stem`, whose class is `kind`."""
        estimates = self.get_form_estimates(stem, kind)
        frequency = _combine_estimates(stem, [estimate for _, estimate in estimates]) if estimates else 0.0
        return max(frequency, MIN_LISTED_STEM_FREQUENCY) if stem in self.stems[kind] else frequency

    def _compute_form_estimates(self, stem: str, kind: str) -> tuple[tuple[str, float], ...]:
        """Return each diagnostic form of `stem` in the lexicon, with the stem frequency that it implies."""
        forms = FORM_TEMPLATES[kind].replace("_", stem).split()
        if self.vocabulary.isdisjoint(forms):
            return ()
        fractions = zip(forms, DIAGNOSTIC_FORMS[kind].values(), strict=True)
        return tuple(
            (form, self.frequencies[form] / fraction) for form, fraction in fractions if form in self.vocabulary
        )


def _combine_estimates(stem: str, estimates: list[float]) -> float:
    """Return the frequency of `stem` from the two highest of its `estimates`, as one may be a homograph's."""
    *_, second, first = sorted([0.0, 0.0, *estimates])
    frequency = math.sqrt(first * second) if second else first * SINGLE_FORM_PENALTY**0.5
    return min(frequency, MAX_STEM_FREQUENCY) * (SHORT_STEM_PENALTY if len(stem) < 3 else 1)


def _list_analyses(key: str, min_probability: float) -> list[tuple[str, str, float]]:
    """Return each possible stem of `key`, with its class and the probability of its affixes."""
    prefixes = [key[:start] for start in range(min(MAX_PREFIX_LENGTH, len(key) - 2) + 1) if key[:start] in PREFIXES]
    endings = [(end, key[end:]) for end in range(2, len(key) + 1) if key[end:] in SUFFIXES]
    return [
        (stem, kind, affix_probability * probability)
        for prefix in prefixes
        for end, suffix in endings
        if 2 <= end - len(prefix) <= MAX_STEM_LENGTH
        for kind, affix_probability in _compute_affix_probabilities(prefix, suffix)
        if affix_probability > min_probability
        for stem, probability in _iter_stems(prefix, key[len(prefix) : end], suffix, kind)
    ]


@functools.lru_cache(50_000)
def _compute_affix_probabilities(prefix: str, suffix: str) -> tuple[tuple[str, float], ...]:
    """Return each class of stem that takes both `prefix` and `suffix`, with their probability."""
    probabilities: defaultdict[str, float] = defaultdict(float)
    for paradigm in PARADIGMS:
        if prefix in paradigm.prefixes and suffix in paradigm.suffixes:
            probabilities[paradigm.stem] += paradigm.prefixes[prefix] * paradigm.suffixes[suffix]
    return tuple(probabilities.items())


def _iter_stems(prefix: str, surface_form: str, suffix: str, kind: str) -> Iterator[tuple[str, float]]:
    """Yield `surface_form` and the underlying stems that `prefix` and `suffix` could have changed into it."""
    yield surface_form, 1
    if prefix.endswith("لل"):  # ل + الليل = لليل
        yield "ل" + surface_form, 1
    if suffix.startswith(("ن", "ل")) and surface_form[-1] != suffix[0]:  # one letter for two: قالي، بلسانا
        yield surface_form + suffix[0], 0.05
    if kind.endswith("perfect") and suffix:
        if suffix[0] in "وت":  # يمشوا، مشت
            yield surface_form + "ي", 0.5
        if surface_form[-1] == "ا":  # خلاني، ينساها
            yield surface_form[:-1] + "ي", 0.5
        if len(surface_form) == 2:  # a long vowel shortens: قلتله، جبتها، متخفش
            yield from ((surface_form[0] + vowel + surface_form[1], 0.1) for vowel in "اوي")
