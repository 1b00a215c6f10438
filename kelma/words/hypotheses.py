"""Context-free hypotheses for a written word: an established word, a slip, or a neologism."""

import functools
import heapq
from dataclasses import dataclass

from kelma.records import Basis
from kelma.text.normalization import normalize_orthography
from kelma.words.char_ngram_model import CharNgramModel
from kelma.words.correction import Correction, generate_corrections
from kelma.words.error_model import ErrorModel, load_error_model
from kelma.words.lexicon import Lexicon
from kelma.words.loanwords import compute_loanword_probability
from kelma.words.morphology import Morphology
from kelma.words.noise import LAUGHTER
from kelma.words.spelling_variants import (
    ATTACHED_PARTICLES,
    compute_spelling_plausibility,
    generate_particle_hosts,
    generate_standard_spellings,
)

# These priors are well above the true rates, because a missed new word costs a reviewer more than
# a false positive.
NEOLOGISM_PRIOR = 0.1
LOANWORD_PRIOR = 0.03
MIN_LOANWORD_RATIO = 10  # of its loanword probability to its character n-gram probability
MAX_NEW_LOANWORD_FREQUENCY = 2e-7
ESTABLISHED_FREQUENCY = 2e-5  # a word this common is never flagged
# Word lists from the web contain typos, so a word that the baseline lacks has less weight.
UNCONFIRMED_WEIGHT = 0.5
# The classifier almost never accepts a correction with lower odds against the word.
MIN_LISTED_ODDS = 0.012
MIN_UNLISTED_ODDS = 0.001
RARE_FREQUENCY = 1e-8
MAX_VARIANT_FREQUENCY = 3e-6
CHAR_MODEL_WORD_COUNT = 60_000  # the most frequent words
MAX_WORD_LENGTH = 40


@dataclass(frozen=True, slots=True)
class Hypotheses:
    """The competing explanations of a word. Each weight is a relative frequency, so they are comparable."""

    basis: Basis
    valid_weight: float
    neologism_weight: float = 0.0
    corrections: tuple[Correction, ...] = ()


class HypothesisGenerator:
    """Generates and caches the hypotheses for written words."""

    def __init__(self, lexicon: Lexicon, error_model: ErrorModel | None = None) -> None:
        self.error_model = error_model or load_error_model()
        self.lexicon, self.morphology = lexicon, Morphology(lexicon)
        self.common_keys = heapq.nlargest(CHAR_MODEL_WORD_COUNT, lexicon.frequencies, key=lexicon.get_frequency)
        self.char_model = CharNgramModel(self.common_keys)
        self.get_hypotheses = functools.lru_cache(100_000)(self._build_hypotheses)

    def estimate_frequency(self, word: str) -> float:
        """Estimate how often `word` is written intentionally."""
        if vocabulary_frequency := self.lexicon.get_frequency(normalize_orthography(word)):
            return vocabulary_frequency
        hypotheses = self.get_hypotheses(word)
        return hypotheses.valid_weight + hypotheses.neologism_weight

    def _build_hypotheses(self, word: str) -> Hypotheses:
        """Build the hypotheses for `word`."""
        key = normalize_orthography(word)
        vocabulary_frequency = self.lexicon.get_frequency(key)
        if vocabulary_frequency * compute_spelling_plausibility(word) > ESTABLISHED_FREQUENCY:
            return Hypotheses("listed", vocabulary_frequency)
        if "*" in word:
            return Hypotheses("masked", vocabulary_frequency)
        if LAUGHTER.fullmatch(key):
            return Hypotheses("laughter", vocabulary_frequency)
        if not 1 < len(word) <= MAX_WORD_LENGTH:
            return Hypotheses("listed" if vocabulary_frequency else "unknown", vocabulary_frequency)
        surface_frequency = vocabulary_frequency + self.morphology.estimate_added_frequency(key, vocabulary_frequency)
        valid_weight = (
            surface_frequency + min(self.estimate_variant_frequency(word, surface_frequency), MAX_VARIANT_FREQUENCY)
        ) * compute_spelling_plausibility(word)
        basis, final_weight, neologism_weight = self._compute_novelty_weights(word, valid_weight)
        min_odds = MIN_LISTED_ODDS if vocabulary_frequency > RARE_FREQUENCY else MIN_UNLISTED_ODDS
        min_weight = min_odds * (final_weight + neologism_weight)
        corrections = generate_corrections(word, valid_weight, min_weight, self.morphology, self.error_model)
        if any(correction.edit.changes_vowel_length for correction in corrections) and self._is_loanword_like(key):
            corrections = tuple(correction for correction in corrections if not correction.edit.changes_vowel_length)
        return Hypotheses(basis, final_weight, neologism_weight, corrections)

    def _is_loanword_like(self, key: str) -> bool:
        """Return whether `key` is spelt like a loanword, whose long vowels are written or not at will."""
        return compute_loanword_probability(key) > MIN_LOANWORD_RATIO * self.char_model.compute_probability(key)

    def _compute_novelty_weights(self, word: str, valid_weight: float) -> tuple[Basis, float, float]:
        """Return the basis of `word`, its final `valid_weight`, and its weight as a neologism."""
        key = normalize_orthography(word)
        if self.lexicon.counts[key]:
            return "listed", valid_weight, 0.0
        # Word lists acquire loanwords early, so being in the vocabulary does not show that one is old.
        is_loanword = (
            valid_weight < MAX_NEW_LOANWORD_FREQUENCY
            and self._is_loanword_like(key)
            and not self.morphology.score_inflection(key).listed_stem_probability
        )
        if self.lexicon.get_frequency(key) and not is_loanword:
            return "listed", UNCONFIRMED_WEIGHT * valid_weight, 0.0
        neologism_weight = (
            NEOLOGISM_PRIOR * self.char_model.compute_probability(key)
            + LOANWORD_PRIOR * compute_loanword_probability(key)
        ) * compute_spelling_plausibility(word)
        if is_loanword:
            return "loanword", UNCONFIRMED_WEIGHT**3 * valid_weight, neologism_weight
        return "inflected" if valid_weight > neologism_weight else "unknown", valid_weight, neologism_weight

    def estimate_variant_frequency(self, word: str, surface_frequency: float) -> float:
        """Estimate the frequency of `word` as a variant spelling, or as a word with an attached particle."""
        key, get_frequency = normalize_orthography(word), self.lexicon.get_frequency
        without_particle = [
            (key.removeprefix(particle), probability * get_frequency(particle))
            for particle, probability in ATTACHED_PARTICLES.items()
            if key.startswith(particle) and len(key) > len(particle) + 1
        ]
        return sum(
            probability
            * (
                get_frequency(standard_spelling)
                or self.morphology.estimate_added_frequency(standard_spelling, surface_frequency / probability)
            )
            for standard_spelling, probability in (
                *generate_standard_spellings(word),
                *without_particle,
                *generate_particle_hosts(key),
            )
            if probability
        )
