"""A learned model of how Egyptians spell English words in Arabic letters.

An English word is a sequence of graphemes, each of which emits up to `MAX_GROUP_LENGTH` Arabic letters. The emission
probabilities depend on the neighbouring graphemes, and are fitted by expectation maximization.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from kelma.parameters import load_parameters
from kelma.text.normalization import normalize_orthography

# For each context, the expected count of each group of Arabic letters.
EmissionCounts = dict[str, dict[str, float]]
Emissions = Mapping[str, float]

PAIRS_PATH = Path(__file__).parent / "data" / "transliterations.tsv"
GRAPHEME = re.compile(r"tch|dg|[scptgw]h|ck|qu|^kn|^wr|(?<=.)(?:ss?|[tc])i(?=[ao][nlu])|[aeiou]+[wy]?|(.)\1?")
ENGLISH_VOWELS = "aeiouwy"
ARABIC_VOWELS = frozenset("اويء")
MAX_GROUP_LENGTH = 3
ITERATION_COUNT = 6
SMOOTHING = 3.0  # the pseudo-count of the next shorter context
MIN_STORED_COUNT = 0.1
MIN_EMISSION_PROBABILITY = 0.002


class TransliterationModel:
    """The probability of an Arabic spelling, given an English word."""

    def __init__(self, counts: EmissionCounts) -> None:
        self.counts = counts
        self.get_emissions = functools.cache(self._interpolate_emissions)
        self.get_word_emissions = functools.cache(self._list_word_emissions)

    def compute_probability(self, english_word: str, spelling: str) -> float:
        """Return the probability that the lowercase `english_word` is written as the normalized `spelling`."""
        states = {spelling: 1.0}  # by the letters that remain
        for emissions in self.get_word_emissions(english_word):
            next_states: dict[str, float] = {}
            for remainder, probability in states.items():
                for length, group_probability in _match_groups(remainder, emissions):
                    rest = remainder[length:]
                    next_states[rest] = next_states.get(rest, 0.0) + probability * group_probability
            if not (states := next_states):
                return 0.0
        return states.get("", 0.0)

    def _list_word_emissions(self, english_word: str) -> tuple[Emissions, ...]:
        """Return the emission probabilities of each grapheme of `english_word`."""
        return tuple(map(self.get_emissions, _iter_contexts(split_graphemes(english_word))))

    def _interpolate_emissions(self, contexts: tuple[str, ...]) -> Emissions:
        """Return the emission probabilities in the last of `contexts`, smoothed with those before it."""
        if not contexts:
            return {}
        backoff = self.get_emissions(contexts[:-1])
        if not (counts := self.counts.get(contexts[-1])):
            return backoff
        total = sum(counts.values()) + (SMOOTHING if backoff else 0.0)
        return {
            group: probability
            for group in counts.keys() | backoff.keys()
            if (probability := (counts.get(group, 0.0) + SMOOTHING * backoff.get(group, 0.0)) / total)
            > MIN_EMISSION_PROBABILITY
        }


def _match_groups(letters: str, emissions: Emissions) -> list[tuple[int, float]]:
    """Return the length and probability of each prefix of `letters` that is in `emissions`."""
    return [
        (length, emissions[letters[:length]])
        for length in range(min(len(letters), MAX_GROUP_LENGTH) + 1)
        if letters[:length] in emissions
    ]


@functools.cache
def load_transliteration_model() -> TransliterationModel:
    """Return the model with the parameters in use."""
    return TransliterationModel(load_parameters("transliteration"))


def split_graphemes(english_word: str) -> list[str]:
    """Split `english_word` into the letter groups that stand for one sound: sh, ou, t, i, n, g."""
    return [match[1] or match[0] for match in GRAPHEME.finditer(english_word)]


def _iter_contexts(graphemes: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Yield the contexts of each of `graphemes`, from the most general to the most specific."""
    # F is a front vowel, which softens c and g. E is a final e, which is silent and lengthens the vowel before it.
    classes = ["F" if grapheme[0] in "eiy" else "V" if grapheme[0] in "aou" else "C" for grapheme in graphemes]
    last_index = len(graphemes) - 1 - (graphemes[-1] in ("s", "d"))
    if graphemes[last_index] == "e" and classes[:last_index].count("C") < last_index:
        classes[last_index] = "E"
    shape, padded = "".join(classes) + "$$", [*graphemes, "$"]
    for index, grapheme in enumerate(graphemes):
        start, following = "" if index else "^", shape[index + 1 : index + 3]
        if grapheme[0] in ENGLISH_VOWELS and grapheme not in ("wh", "wr"):
            syllable = start or ("2" if shape[:index].strip("C") else "1")
            yield (
                f"{start}V",
                f"{start}{grapheme}",
                f"{syllable}{grapheme}_{following.replace('F', 'V')}",
                f"{syllable}{grapheme}_{padded[index + 1]}{following[1].replace('F', 'V')}",
            )
        else:
            yield grapheme, f"{start}{grapheme}_{following[0]}", f"{start}{grapheme}_{padded[index + 1]}."


def load_transliteration_pairs() -> list[tuple[str, str]]:
    """Return the bundled English words, each with a normalized Egyptian spelling."""
    rows = (line.split("\t") for line in PAIRS_PATH.read_text("utf-8").splitlines() if not line.startswith("#"))
    return [(english_word, normalize_orthography(spelling)) for english_word, spelling in rows]


def fit_transliteration_model(pairs: Iterable[tuple[str, str]] | None = None) -> EmissionCounts:
    """Return the parameters `transliteration`, fitted to `pairs` or else to the bundled pairs."""
    examples = [(split_graphemes(word), spelling) for word, spelling in pairs or load_transliteration_pairs()]
    # The alignment ignores context, with which it would memorize its first errors.
    model = TransliterationModel({})

    def get_weight(grapheme: str, group: str) -> float:
        learned = model.get_emissions((grapheme,)).get(group, 0.0) if model.counts else 1.0
        return learned * _compute_alignment_prior(grapheme, group)

    for _ in range(ITERATION_COUNT):
        model = TransliterationModel(_count_emissions(examples, get_weight, lambda graphemes: zip(graphemes)))
    counts = _count_emissions(examples, get_weight, _iter_contexts)
    stored = {
        context: {group: round(count, 1) for group, count in sorted(groups.items()) if count >= MIN_STORED_COUNT}
        for context, groups in sorted(counts.items())
    }
    return {context: groups for context, groups in stored.items() if groups}


@functools.cache
def _compute_alignment_prior(grapheme: str, group: str) -> float:
    """Return a weight that favours aligning vowels with vowels, and a consonant with one consonant."""
    vowel_count = sum(letter in ARABIC_VOWELS for letter in group)
    if grapheme[0] in "aeiouy" or grapheme == "w":
        return 1.0 if vowel_count == len(group) else 0.1 * (group == "ه")
    return 0.2 ** (2 * vowel_count + abs(len(group) - vowel_count - 1))


def _count_emissions(
    examples: Iterable[tuple[list[str], str]],
    get_weight: Callable[[str, str], float],
    iter_contexts: Callable[[list[str]], Iterable[tuple[str, ...]]],
) -> EmissionCounts:
    """Return the expected count of each Arabic letter group in each context of `examples`."""
    counts: EmissionCounts = defaultdict(lambda: defaultdict(float))
    for graphemes, spelling in examples:
        contexts = list(iter_contexts(graphemes))
        for index, group, probability in _align_letters(graphemes, spelling, get_weight):
            for context in contexts[index]:
                counts[context][group] += probability
    return counts


def _align_letters(
    graphemes: Sequence[str], spelling: str, get_weight: Callable[[str, str], float]
) -> Iterator[tuple[int, str, float]]:
    """Yield each grapheme's index with a group of `spelling` and their posterior, by the forward-backward algorithm."""
    edges = [
        (index, start, end, weight)
        for index, grapheme in enumerate(graphemes)
        for start in range(len(spelling) + 1)
        for end in range(start, min(start + MAX_GROUP_LENGTH, len(spelling)) + 1)
        if (weight := get_weight(grapheme, spelling[start:end]))
    ]
    forward = defaultdict(float, {(0, 0): 1.0})
    backward = defaultdict(float, {(len(graphemes), len(spelling)): 1.0})
    for index, start, end, weight in edges:
        forward[index + 1, end] += forward[index, start] * weight
    for index, start, end, weight in reversed(edges):
        backward[index, start] += weight * backward[index + 1, end]
    for index, start, end, weight in edges:
        if joint := forward[index, start] * weight * backward[index + 1, end]:
            yield index, spelling[start:end], joint / backward[0, 0]
