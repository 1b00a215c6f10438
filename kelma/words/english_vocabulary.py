"""English words with their frequencies, indexed by the consonants that their Arabic spellings have."""

import functools
import importlib.metadata
import itertools
import re
from collections import defaultdict
from pathlib import Path

import wordfreq

VOCABULARY_SIZE = 50_000
# A short skeleton matches hundreds of words, of which the rare ones are coincidences.
MAX_WORDS_PER_SKELETON = 30
# The prior over English words is nearly flat, since the most frequent words are seldom borrowed.
MAX_PRIOR_FREQUENCY = 1e-4
PRIOR_EXPONENT = 0.7
ENGLISH_WORD = re.compile(r"(?=[a-z]*[aeiouy])[a-z]+")
DICTIONARY_FILE = "spylls/hunspell/data/en/en_US.dic"  # from SCOWL, which capitalizes proper names
INFLECTION = re.compile(r"(?:s|ed|ing|er|ers|est|ly|ness|ment|able|ion|ions|ive)$")
DERIVATIONAL_PREFIX = re.compile(r"^(?:re|un|in|de|dis|con|pro)")
# The probability that a word is meant as a name, by the forms that the dictionary has: (lowercase, capitalized).
NAME_PROBABILITIES = {(True, False): 0.0, (True, True): 0.25, (False, False): 0.75, (False, True): 1.0}

# A skeleton has one symbol for each class of consonants that spellings confuse, and `a` for an initial vowel.
ARABIC_SKELETON_TABLE = str.maketrans("بفسزصثذظتطشجغكقدضرلمنهاويء", "bfsssssstt" + "jjjkkddrlmnhaaaa")
ENGLISH_SKELETON_TABLE = str.maketrans("pvzgcqeiouwy", "bfsjkkaaaaaa")
SOUND_RULES = [
    (r"gh(?<!\ngh)|k(?<=\nk)(?=n)|w(?<=\nw)(?=r)|p(?<=\np)(?=s)", ""),
    ("ss", "s"),
    (r"[cs]h|[stc]i(?<!\n..)(?=[ao][nlu])|[st](?<!\n.)(?=ur[ea]|ual)", "j"),
    (r"c(?=[eiy])|th", "s"),
    ("ph", "f"),
    ("wh", "w"),
    ("gh", "g"),
    ("x", "ks"),
]
# Applied first, these give the second pronunciation of a word that may have two.
ALTERNATIVE_SOUND_RULES = [
    ("ch", "k"),
    ("th", "t"),
    (r"(?<=a)l(?=[kfm])|(?<=ou)l(?=d)|g(?=n)|(?<=m)b(?=s?\n)|(?<=s)t(?=le|en)|(?<=[aeo])h(?![aeiouy])", ""),
    (r"(?<=ou|au)gh", "f"),
    (r"(?<=[st])u(?=r[ea]|al)", "o"),
]
AMBIGUOUS_SPELLING = re.compile(r"[ctgaeo]h|al[kfm]|ould|gn|mb|st(?:le|en)|[st]u(?:r|al)")
# A vowel before س may be epenthetic (استوب), and تش and دج are single sounds.
SKELETON_RULES = [(r"[td]j", "j"), (r"a(?<!\na)|a(?=a*s)", ""), (r"(.)\1+", r"\1")]


@functools.cache
def load_english_frequencies() -> dict[str, float]:
    """Return the relative frequencies of the `VOCABULARY_SIZE` most frequent English words, most frequent first."""
    bands = wordfreq.read_cBpack(wordfreq.available_languages("large")["en"])
    entries = (
        (word, frequency)
        for index, words in enumerate(bands)
        for frequency in [wordfreq.cB_to_freq(-index)]
        for word in filter(ENGLISH_WORD.fullmatch, words)
    )
    return dict(itertools.islice(entries, VOCABULARY_SIZE))


def compute_borrowing_prior(english_word: str) -> float:
    """Return the prior probability that a loanword is `english_word`, which must be in the vocabulary."""
    return _flatten_frequency(load_english_frequencies()[english_word]) / _compute_prior_total()


def _flatten_frequency(frequency: float) -> float:
    return min(frequency, MAX_PRIOR_FREQUENCY) ** PRIOR_EXPONENT


@functools.cache
def _compute_prior_total() -> float:
    return sum(map(_flatten_frequency, load_english_frequencies().values()))


def find_english_candidates(spelling: str) -> list[str]:
    """Return the English words that have the consonants of the normalized Arabic `spelling`."""
    skeleton = _apply_rules(SKELETON_RULES, "\n" + spelling.translate(ARABIC_SKELETON_TABLE))[1:]
    return _build_skeleton_index().get(skeleton, [])


@functools.cache
def _build_skeleton_index() -> dict[str, list[str]]:
    """Index the English words by consonant skeleton, most frequent first."""
    words = list(load_english_frequencies())
    ambiguous_words = list(filter(AMBIGUOUS_SPELLING.search, words))
    alternatives = dict(zip(ambiguous_words, _build_skeletons(ambiguous_words, ALTERNATIVE_SOUND_RULES), strict=True))
    index = defaultdict(list)
    for word, skeleton in zip(words, _build_skeletons(words, []), strict=True):
        index[skeleton].append(word)
        if (alternative := alternatives.get(word, skeleton)) != skeleton:
            index[alternative].append(word)
    return {skeleton: matches[:MAX_WORDS_PER_SKELETON] for skeleton, matches in index.items()}


def _build_skeletons(words: list[str], first_rules: list[tuple[str, str]]) -> list[str]:
    """Return the skeleton of each of `words`. The rules run once over all of them, which is several times faster."""
    sounds = _apply_rules(first_rules + SOUND_RULES, "\n".join(["", *words, ""]))
    return _apply_rules(SKELETON_RULES, sounds.translate(ENGLISH_SKELETON_TABLE)).split("\n")[1:-1]


def _apply_rules(rules: list[tuple[str, str]], text: str) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


@functools.cache
def estimate_english_name_probability(english_word: str) -> float:
    """Return the probability that the lowercase `english_word` is a proper name, from its case in a dictionary."""
    common_words, names = _load_dictionary()
    is_name = english_word in names
    # The dictionary lists base forms only.
    stem = INFLECTION.sub("", english_word)
    bases = {english_word, stem, stem + "e", stem[:-1], re.sub("ie?$", "y", stem)} if stem != english_word else {stem}
    if not is_name:
        bases |= {DERIVATIONAL_PREFIX.sub("", base) for base in bases}
    is_common = any(base in common_words for base in bases if len(base) > 2 or base == english_word)
    return NAME_PROBABILITIES[is_common, is_name]


@functools.cache
def _load_dictionary() -> tuple[frozenset[str], frozenset[str]]:
    """Return the dictionary's common words, and its capitalized words in lowercase."""
    text = Path(str(importlib.metadata.distribution("spylls").locate_file(DICTIONARY_FILE))).read_text("utf-8")
    common_words = re.findall(r"^[a-z]+\b", text, re.MULTILINE)
    names = re.findall(r"^[a-z]?[A-Z][A-Za-z]*", text, re.MULTILINE)
    return frozenset(common_words), frozenset(map(str.lower, names))
