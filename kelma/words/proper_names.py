"""Evidence that a word is a proper name: lists, spelling, its English source and its neighbours."""

import functools
import math
from dataclasses import dataclass

import regex
from babel import Locale

from kelma.text.normalization import normalize_words, standardize_letters
from kelma.words.char_ngram_model import CharNgramModel
from kelma.words.loanwords import MAX_WORD_LENGTH, compute_arabic_probability, find_english_source
from kelma.words.word_lists import ListMatch, WordList, iter_affix_splits, load_word_list

PREFIXES = frozenset(
    conjunction + clitic for conjunction in ("", "و") for clitic in ("", "ب", "ل", "ف", "يا", "ال", "بال", "لل", "فال")
)
CUE_PREFIXES = ("", "و", "ال", "وال", "لل", "ل", "ب")
NAME_PATTERN = regex.compile(r"^(?:و?يا)?(?:عبد|ابو)...|...(?:سكي|فيتش|ستان|اوغلو)$")
PERSON_CATEGORIES = ("arab_person", "foreign_person")
MIN_SHORT_NAME_LENGTH = 4  # a shorter name after a clitic is usually another word: بعيد is not ب + عيد

NAME_PRIOR = 0.1  # among uncommon words
# The fraction of names that each source accounts for. The character model has the rest.
LISTED_FRACTION = 0.5
ENGLISH_FRACTION = 0.2
LOANWORD_FRACTION = 0.1  # of the words that are not names
AFFIX_PROBABILITY = 0.05
VARIANT_PROBABILITY = 0.05
PATTERN_LIKELIHOOD_RATIO = 50.0


@dataclass(frozen=True, slots=True)
class NameCues:
    """What the neighbours of one use of a word show."""

    follows_title: bool
    follows_vocative: bool
    follows_given_name: bool
    follows_place_noun: bool
    follows_organization_noun: bool
    precedes_name: bool  # a personal name or an honorific


@functools.cache
def _build_name_list() -> WordList:
    """Return the bundled names, with the one-word names of countries and cities in the Unicode CLDR."""
    locale = Locale("ar")
    # A zone within a state is a small town, whose name may be a common loan: America/North_Dakota/Center.
    cities = (zone.get("city", "") for name, zone in locale.time_zones.items() if name.count("/") == 1)
    places = [*locale.territories.values(), *cities]
    place_keys = normalize_words(standardize_letters(place) for place in places if " " not in place)
    categories = load_word_list("names")
    return WordList(categories | {"place": categories["place"] + place_keys}, PREFIXES, {""})


def find_listed_name(key: str) -> ListMatch | None:
    """Return the listed name of which the normalized word `key` is a form, or None. Many names are also words."""
    match = _build_name_list().find_match(key)
    return None if match and match.has_affix and len(match.entry) < MIN_SHORT_NAME_LENGTH else match


def is_listed_name(key: str) -> bool:
    """Return whether the normalized word `key` is a form of a listed name."""
    return find_listed_name(key) is not None


@functools.cache
def _build_name_model() -> CharNgramModel:
    return CharNgramModel(_build_name_list().categories)


def compute_name_spelling_ratio(key: str) -> float:
    """Return the log-likelihood ratio of the letters of the normalized word `key`, as a name against as Arabic."""
    key = key[:MAX_WORD_LENGTH]
    splits = list(iter_affix_splits(key, PREFIXES, {""})) or [("", key, "")]
    probability = sum(
        (AFFIX_PROBABILITY if prefix else 1.0) * _build_name_model().compute_probability(stem)
        for prefix, stem, _ in splits
    )
    return math.log(probability / compute_arabic_probability(key))


def compute_name_probability(key: str) -> float:
    """Return the probability that the uncommon normalized word `key` is a proper name, from its form alone."""
    # Each likelihood is relative to that of the letters as Arabic.
    name_likelihood = (1 - LISTED_FRACTION - ENGLISH_FRACTION) * math.exp(compute_name_spelling_ratio(key))
    word_likelihood = 1 - LOANWORD_FRACTION
    if match := find_listed_name(key):
        form_probability = AFFIX_PROBABILITY**match.has_affix * VARIANT_PROBABILITY**match.is_variant
        entry_probability = LISTED_FRACTION / len(_build_name_list().categories)
        name_likelihood += entry_probability * form_probability / compute_arabic_probability(key)
    if source := find_english_source(key):
        ratio = math.exp(source.log_likelihood_ratio)
        name_likelihood += ENGLISH_FRACTION * source.name_probability * ratio
        word_likelihood += LOANWORD_FRACTION * (1 - source.name_probability) * ratio
    if NAME_PATTERN.search(key):
        name_likelihood *= PATTERN_LIKELIHOOD_RATIO
    return NAME_PRIOR * name_likelihood / (NAME_PRIOR * name_likelihood + (1 - NAME_PRIOR) * word_likelihood)


@functools.cache
def _load_cue_categories() -> dict[str, str]:
    """Return the category of each cue word, with and without its clitics."""
    return {
        prefix + word: category
        for category, words in load_word_list("name_cues").items()
        for word in words
        for prefix in (CUE_PREFIXES if len(word) > 2 else ("",))
    }


def get_name_cues(previous_key: str, next_key: str) -> NameCues:
    """Return the cues of a word between the normalized words `previous_key` and `next_key`, which may be empty."""
    cues, names = _load_cue_categories(), _build_name_list().categories
    previous_cue = cues.get(previous_key)
    return NameCues(
        follows_title=previous_cue == "title",
        follows_vocative=previous_cue == "vocative",
        follows_given_name=_is_given_name(previous_key),
        follows_place_noun=previous_cue == "place",
        follows_organization_noun=previous_cue == "organization",
        precedes_name=_is_given_name(next_key) or names.get(next_key) == "family" or cues.get(next_key) == "honorific",
    )


def _is_given_name(key: str) -> bool:
    """Return whether `key` is a listed personal name that is not usually a common word."""
    return _build_name_list().categories.get(key) in PERSON_CATEGORIES and key not in _load_cue_categories()
