"""Generate candidate corrections: one edit away, run together, or split in two."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from kelma.text.normalization import normalize_orthography
from kelma.words.error_model import Edit, ErrorModel, generate_candidate_edits
from kelma.words.lexicon import Lexicon
from kelma.words.morphology import MAX_INFLECTED_FREQUENCY, Morphology
from kelma.words.spelling_variants import compute_spelling_plausibility, find_accepted_spellings

MAX_CORRECTIONS = 5
UNEXPLAINED_FREQUENCY = 1e-8
# Fractions of the best hypothesis's weight. No context compensates for less than the first. An out-of-vocabulary
# candidate is analyzed only if it could reach the second.
MIN_RELATIVE_WEIGHT = 0.02
MIN_OUT_OF_VOCABULARY_WEIGHT = 0.2
MIN_AFFIX_PROBABILITY = 1e-3
SATURATION_FREQUENCY = 3e-4
MAX_PART_LENGTH = 13
MAX_LETTER_SLIP = 0.02  # Few edits of letters are more probable, so this bounds a candidate's weight.
SEPARATED_PARTICLES = ("يا", "ويا", "ولا")


@dataclass(frozen=True, slots=True)
class Correction:
    """A candidate for the intended word or words."""

    text: str
    frequency: float  # of the intended word, or words
    slip: float  # probability of the slip
    edit: Edit  # the slip, or the first of several missing spaces
    includes_previous_word: bool = False  # it joins the word to the previous one, not to the next

    @property
    def weight(self) -> float:
        """The relative frequency with which this slip produces the written word."""
        return self.frequency * self.slip

    def get_word_range(self, index: int) -> tuple[int, int]:
        """Return the start index and the count of the words that this correction of the word at `index` replaces."""
        return index - self.includes_previous_word, 2 if self.edit.operation == "split" else 1


def generate_corrections(
    word: str, valid_frequency: float, min_weight: float, morphology: Morphology, error_model: ErrorModel
) -> tuple[Correction, ...]:
    """Return the likeliest corrections of `word` whose weight is above `min_weight`.

    `valid_frequency` is the frequency of `word` as a valid form. Morphological analysis is slow, so unlisted forms
    are candidates only if that is negligible.
    """
    lexicon, is_unexplained = morphology.lexicon, valid_frequency < UNEXPLAINED_FREQUENCY

    @functools.cache
    def get_part_frequency(key: str) -> float:
        frequency = lexicon.get_frequency(key)
        if not is_unexplained:
            return frequency
        return _dampen_frequency(frequency or morphology.estimate_frequency(key, MIN_AFFIX_PROBABILITY))

    candidates = [
        *_generate_edits(word, is_unexplained, min_weight, morphology, error_model),
        *_generate_splits(word, get_part_frequency, error_model),
    ]
    candidates = [candidate for candidate in candidates if candidate.weight > min_weight]
    if not candidates:
        return ()
    accepted = find_accepted_spellings(word)
    ranked = _select_likeliest(item for item in candidates if normalize_orthography(item.text) not in accepted)
    corrections: dict[str, Correction] = {}
    for candidate in ranked:
        if candidate.weight > MIN_RELATIVE_WEIGHT * ranked[0].weight:
            text = _spell_correction(candidate, lexicon)
            corrections.setdefault(text, replace(candidate, text=text))
    return tuple(corrections.values())


def _generate_edits(
    word: str, include_unknown: bool, min_weight: float, morphology: Morphology, error_model: ErrorModel
) -> list[Correction]:
    """Return the words one edit from `word` that could reach `min_weight`, and valid forms with `include_unknown`."""
    frequencies = morphology.lexicon.frequencies
    slips: defaultdict[str, float] = defaultdict(float)
    edits: dict[str, Edit] = {}
    for key, edit in generate_candidate_edits(word, frequencies, min_weight / MAX_LETTER_SLIP, include_unknown):
        if len(key) > 1:
            slips[key] += error_model.compute_probability(edit)
            edits.setdefault(key, edit)
    candidates = {key: _dampen_frequency(frequencies[key]) for key in slips if key in frequencies}
    if include_unknown:
        best_weight = max((frequency * slips[key] for key, frequency in candidates.items()), default=0.0)
        min_slip = max(MIN_OUT_OF_VOCABULARY_WEIGHT * best_weight, min_weight) / MAX_INFLECTED_FREQUENCY
        candidates |= {
            key: morphology.estimate_frequency(key, MIN_AFFIX_PROBABILITY)
            for key, slip in slips.items()
            if slip > min_slip and key not in frequencies
        }
    return [
        Correction(edits[key].intended_word, frequency, slips[key], edits[key])
        for key, frequency in candidates.items()
        if frequency * slips[key] > min_weight
    ]


def _spell_correction(correction: Correction, lexicon: Lexicon) -> str:
    """Return the usual spelling of `correction`. Words that were run together are also separated from a particle."""
    if correction.edit.operation != "run_on":
        return lexicon.get_spelling(normalize_orthography(correction.text), correction.text)

    def separate_particle(word: str) -> str:
        key = normalize_orthography(word)
        for particle in filter(word.startswith, SEPARATED_PARTICLES):
            host = key.removeprefix(particle)
            if len(host) > 2 and lexicon.get_frequency(host) > 2 * lexicon.get_frequency(key):
                return f"{particle} {word.removeprefix(particle)}"
        return word

    return " ".join(map(separate_particle, correction.text.split()))


def _dampen_frequency(frequency: float) -> float:
    """Dampen `frequency`, because the most frequent words are mistyped less often per use."""
    return frequency / math.sqrt(1 + frequency / SATURATION_FREQUENCY)


def _select_likeliest(candidates: Iterable[Correction]) -> tuple[Correction, ...]:
    """Return the `candidates` with the highest weights, best first."""
    return tuple(sorted(candidates, key=lambda candidate: -candidate.weight)[:MAX_CORRECTIONS])


def _generate_splits(
    word: str, get_frequency: Callable[[str], float], error_model: ErrorModel
) -> tuple[Correction, ...]:
    """Return the segmentations of `word` into several words."""

    def get_part_frequency(text: str) -> float:
        """Return the frequency of `text` as one part. A two-letter part must be very frequent."""
        frequency = get_frequency(normalize_orthography(text))
        result = frequency and frequency * compute_spelling_plausibility(text)
        return result if len(text) > 2 or result > SATURATION_FREQUENCY / 10 else 0.0

    @functools.cache
    def segment_text(text: str) -> tuple[Correction, ...]:
        frequency = get_part_frequency(text) if text != word else 0.0
        result = [Correction(text, frequency, 1.0, Edit(text, "", "", ""))] if frequency else []
        for offset in range(2, min(len(text) - (not text.endswith("ةو")), MAX_PART_LENGTH)):
            first = text[:offset]
            if (first_frequency := get_part_frequency(first)) and (remainders := segment_text(text[offset:])):
                edit = Edit(first, " ", "", text[offset:])
                slip = error_model.compute_probability(edit)
                result += [
                    Correction(f"{first} {rest.text}", first_frequency * rest.frequency, slip * rest.slip, edit)
                    for rest in remainders[:2]
                ]
        return _select_likeliest(result)

    return segment_text(word)


def join_words(first: str, second: str, lexicon: Lexicon, error_model: ErrorModel) -> Correction | None:
    """Return `first` + `second` as a correction (المش روع), unless `first` is a particle such as و or ال."""
    joined_frequency = lexicon.get_frequency(normalize_orthography(first + second))
    if not joined_frequency or len(first) < 3:
        return None
    edit = Edit(first, "", " ", second)
    return Correction(first + second, joined_frequency, error_model.compute_probability(edit), edit)
