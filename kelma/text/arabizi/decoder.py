"""Find the Arabic words that one Latin spelling may stand for, by beam search over a noisy channel."""

import functools
import heapq
import re
from collections import defaultdict
from typing import NamedTuple

from kelma.text.arabizi.spelling_model import load_spelling_model
from kelma.text.arabizi.word_model import load_word_model
from kelma.text.normalization import normalize_orthography

# Arabic spelling omits short vowels, so a frequent word would absorb rarer ones that sound different. Candidates are
# ranked with their frequencies raised to the power 1 - FLATTENING.
FLATTENING = 0.25
BEAM_WIDTH = 8
MIN_RELATIVE_SCORE = 1e-3  # of an extension, to the best partial transliteration
MAX_CANDIDATE_COUNT = 5
ELONGATION = re.compile(r"(.)\1\1+")
# A spelling is this much less likely without its doubled letters, which may be elongation.
UNDOUBLED_WEIGHT = 0.02
DOUBLED_LETTER = re.compile(r"(?!ee.|oo.)(.)\1+")  # Inside a word, ee and oo are long vowels.


class Candidate(NamedTuple):
    word: str
    probability: float  # of the word and its Latin spelling together
    score: float  # ranks the candidates of one spelling
    is_known: bool  # the vocabulary explains it better than the character model


@functools.lru_cache(maxsize=50_000)
def find_candidates(latin: str, prefix: str = "") -> tuple[Candidate, ...]:
    """Return the likeliest Arabic words for the lower-case `latin`, best first. Each begins with `prefix`."""
    undoubled = DOUBLED_LETTER.sub(r"\1", ELONGATION.sub(r"\1", latin))
    model, latin = load_word_model(), ELONGATION.sub(r"\1\1", latin)
    spelling_probabilities = _search_spellings(latin, prefix)
    for word, probability in load_spelling_model().words.get(latin, ()):
        spelling_probabilities[prefix + word] = probability
    candidates = []
    for word, spelling_probability in spelling_probabilities.items():
        known_probability, unknown_probability = model.compute_probabilities(word)
        word_probability = known_probability + unknown_probability
        probability = spelling_probability * word_probability
        score = probability / word_probability**FLATTENING
        candidates.append(Candidate(word, probability, score, known_probability > unknown_probability))
    if undoubled != latin:
        candidates += [
            candidate._replace(
                probability=UNDOUBLED_WEIGHT * candidate.probability, score=UNDOUBLED_WEIGHT * candidate.score
            )
            for candidate in find_candidates(undoubled, prefix)
        ]
    return _merge_spellings(candidates)


def _search_spellings(latin: str, prefix: str) -> dict[str, float]:
    """Return Arabic spellings that begin with `prefix`, each with the probability that the rest is written `latin`."""
    spelling_model, estimate_probability = load_spelling_model(), load_word_model().estimate_prefix_probability
    beams: list[dict[str, float]] = [defaultdict(float) for _ in range(len(latin) + 1)]  # by offset in `latin`
    beams[0][prefix] = 1.0
    for end in range(min(3, len(latin))):
        for letters, probability in spelling_model.initial_vowels.get(latin[:end], ()):
            beams[end][prefix + letters] += probability
    for start, beam in enumerate(beams):
        scores = {letters: probability * estimate_probability(letters) for letters, probability in beam.items()}
        best = heapq.nlargest(BEAM_WIDTH * (2 if start == len(latin) else 1), scores, key=scores.__getitem__)
        kept = {letters: beam[letters] for letters in best}
        for end, syllable, syllable_probability in spelling_model.iter_syllables(latin, start):
            for letters, probability in kept.items():
                if scores[letters] * syllable_probability < MIN_RELATIVE_SCORE * scores[best[0]]:
                    break
                beams[end][letters + syllable] += probability * syllable_probability
    return kept


def _merge_spellings(candidates: list[Candidate]) -> tuple[Candidate, ...]:
    """Return the best `candidates`. Those that normalize alike are summed under their likeliest spelling."""
    merged: dict[str, Candidate] = {}
    for candidate in sorted(candidates, key=_get_rank):
        key = normalize_orthography(candidate.word)
        if best := merged.get(key):
            candidate = best._replace(
                probability=best.probability + candidate.probability, score=best.score + candidate.score
            )
        merged[key] = candidate
    return tuple(sorted(merged.values(), key=_get_rank)[:MAX_CANDIDATE_COUNT])


def _get_rank(candidate: Candidate) -> float:
    return -candidate.score
