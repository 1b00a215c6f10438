"""Find the stem of a word and the headword of its family: وبالكتاب, كتابها and كتااب are all كتاب."""

import itertools
import re
from collections.abc import Iterator

from kelma.text.normalization import ALPHABET, normalize_orthography
from kelma.words.family_config import CONFIG, WordFrequencies
from kelma.words.function_words import is_function_word
from kelma.words.inflections import strip_inflection
from kelma.words.lexicon import Lexicon
from kelma.words.loanword_keys import find_spelling_key, is_loan_stem

ARTICLES = ("بال", "فال", "عال", "كال", "لل", "ال")
# Each clitic, with the minimum ratio of the stem's frequency to the cliticized form's.
PROCLITICS = {"و": 1, "ب": 3, "ل": 3, "ف": 20}
PRONOUNS = {"ها": 2, "هم": 2, "كم": 2, "نا": 3, "ك": 3}
MAX_DEFINITE_RATIO = 30  # frequency with the article over frequency without it
UNSEGMENTED_WORDS = frozenset({"الله", "اللهم", "اللي", "الذي", "التي", "الذين"})
MAX_MASKED_LETTERS = 2
MAX_STEM_LENGTH = 20
DOUBLED_LETTER = re.compile(r"(?P<vowel>[اوي])(?P=vowel)|(?P<consonant>.)(?P=consonant)$")
FUTURE = re.compile("[هح][يتن]...")


def find_headword(word: str, lexicon: Lexicon | None = None) -> str:
    """Return the key that all words in the family of `word` share. It is not always a word."""
    return find_spelling_key(find_stem(word, lexicon), WordFrequencies(lexicon))


def find_stem(word: str, lexicon: Lexicon | None = None) -> str:
    """Return `word` normalized, without lengthening or clitics, and without inflection if it is uncommon.

    Of several stems, the most frequent in `lexicon` wins: عالمها is عالم + ها, not عال + مها.
    Without `lexicon`, the frequencies are those of wordfreq.
    """
    frequencies = WordFrequencies(lexicon)
    key = _shorten_word(_unmask_word(normalize_orthography(word).replace(" ", ""), frequencies), frequencies)
    # A word that takes the article is a stem itself: بحر is not ب + حر.
    while key not in UNSEGMENTED_WORDS and not _accepts_prefix("ال", key, frequencies):
        nouns = list(_strip_article(key, frequencies))
        stems = [*nouns, *_strip_clitic(key, frequencies), *_strip_particle(key, frequencies)]
        if not stems:
            break
        # A noun with the article has no other clitic: الكليك is not الكلي + ك.
        known_nouns = list(filter(frequencies.get_frequency, nouns))
        stem = max(known_nouns if known_nouns and key.startswith("ال") else stems, key=frequencies.get_frequency)
        key = _shorten_word(stem, frequencies)
        if stem in known_nouns:
            break
    return strip_inflection(key, frequencies)


def _shorten_word(key: str, frequencies: WordFrequencies) -> str:
    """Return `key` without the doubled letters that lengthen it: مبرووك is مبروك, but نووي is not نوي."""
    if not DOUBLED_LETTER.search(key):
        return key
    for match in reversed(list(DOUBLED_LETTER.finditer(key, max(len(key) - MAX_STEM_LENGTH, 0)))):
        shortened = key[: match.start()] + key[match.start() + 1 :]
        if match["consonant"]:  # Many roots end in a doubled consonant: بيقرر.
            is_lengthened = frequencies.get_established_frequency(key[-3:]) < CONFIG.rare_frequency and len(key) > 3
        else:  # A hamza beside a long vowel normalizes to a doubled letter: رؤوس.
            max_frequency = CONFIG.max_form_frequency if match["vowel"] == "ا" else CONFIG.max_rare_form_frequency
            is_lengthened = frequencies.get_established_frequency(key) < max_frequency and len(key) > 2
        min_frequency = CONFIG.min_lengthening_ratio * frequencies.get_established_frequency(key)
        if is_lengthened and frequencies.get_frequency(shortened) >= min_frequency:
            key = shortened
    return key


def _strip_particle(key: str, frequencies: WordFrequencies) -> Iterator[str]:
    """Yield `key` without the future prefix of هيلعب, or the vocative of ياجماعه and يبابا."""
    get_frequency = frequencies.get_frequency
    if FUTURE.match(key) and min(get_frequency(key[1:]), get_frequency("ب" + key[1:])) > get_frequency(key) / 3:
        yield key[1:]
    if key[0] != "ي":
        return
    frequency = frequencies.get_established_frequency(key)
    if get_frequency("ت" + key[1:]) > frequency / 5:  # It is a verb: يبطل, ياكلها.
        return
    for stem in (key[1:], key[2:]) if key.startswith("يا") else (key[1:],):
        # Without its alef, the vocative needs a word that is known to follow it.
        is_addressed = key.startswith("يا") or get_frequency("يا" + stem) > frequency / 2
        if is_addressed and len(stem) >= 3 and get_frequency(stem) > CONFIG.min_vocative_ratio * frequency:
            yield stem


def _unmask_word(key: str, frequencies: WordFrequencies) -> str:
    """Return the most frequent word that matches the masked spelling `key`."""
    mask_count = key.count("*")
    if not 0 < mask_count <= MAX_MASKED_LETTERS:
        return key
    candidates = (key.replace("*", "{}").format(*letters) for letters in itertools.product(ALPHABET, repeat=mask_count))
    return max([key, *candidates], key=frequencies.get_frequency)


def _strip_article(key: str, frequencies: WordFrequencies) -> Iterator[str]:
    """Yield the plausible stems of `key` without an article."""
    for stem in (key.removeprefix(article) for article in ARTICLES if key.startswith(article)):
        stem_frequency = frequencies.get_frequency(stem)
        is_noun = (
            stem_frequency < CONFIG.common_frequency or frequencies.get_frequency("ال" + stem) > stem_frequency / 100
        )
        max_frequency = max(CONFIG.rare_frequency, MAX_DEFINITE_RATIO * stem_frequency)
        if len(stem) >= 3 and is_noun and frequencies.get_established_frequency(key) < max_frequency:
            yield stem
            # A loan's first ل is often written once with the article's: الوكيشن is ال + لوكيشن.
            if len(stem) > 3 and frequencies.get_frequency("ل" + stem) > stem_frequency and is_loan_stem("ل" + stem):
                yield "ل" + stem


def _strip_clitic(key: str, frequencies: WordFrequencies) -> Iterator[str]:
    """Yield the plausible stems of `key` without one proclitic or pronoun."""
    frequency = frequencies.get_frequency(key)
    if frequency < CONFIG.max_form_frequency and frequencies.general.get("ال" + key, 0.0) > frequency / 10:
        return  # Even a rare form with the article shows that an uncommon word is a stem.
    # A word that takes a conjunction has none (وصل is not و + صل), and a common form is lexicalized (بجد).
    if (key[0] in "وف" and _accepts_prefix("و", key, frequencies)) or (
        frequency > CONFIG.common_frequency and key[0] != "و"
    ):
        return
    for stem, min_ratio in _iter_segmentations(key):
        # A three-letter stem often matches another word by accident: بكره is not ب + كره.
        required_ratio = min_ratio if len(stem) > 3 else min_ratio**3
        is_more_frequent = len(stem) >= 3 and frequencies.get_frequency(stem) > frequency * required_ratio
        # An out-of-vocabulary word is always stripped, so that all its forms get one key.
        if is_more_frequent or (not frequency and len(stem) >= 4 and (not _is_loan(key) or _is_loan(stem))):
            yield stem


def _is_loan(key: str) -> bool:
    """Return whether `key` is an English word, with or without the sound plural: the ل of لوكيشنات is no clitic."""
    return is_loan_stem(key.removesuffix("ات"))


def _iter_segmentations(key: str) -> Iterator[tuple[str, int]]:
    """Yield each stem of `key` without one clitic, with the frequency ratio that the clitic requires."""
    if min_ratio := PROCLITICS.get(key[0]):
        yield key[1:], min_ratio
    for pronoun, min_ratio in PRONOUNS.items():
        # Few stems begin like the article, and those are long: التزامك, but not الفيك.
        if (stem := key.removesuffix(pronoun)) != key and (len(stem) > 4 or not stem.startswith("ال")):
            # The ت of شنطتها is a ة, and that of حاجاتها more likely the plural's.
            feminine = [stem[:-1] + "ه"] if stem.endswith("ت") and not is_function_word(stem[:-1] + "ه") else []
            candidates = [stem, *feminine] if stem.endswith("ات") else [*feminine, stem]
            yield from ((candidate, min_ratio) for candidate in candidates)


def _accepts_prefix(prefix: str, key: str, frequencies: WordFrequencies) -> bool:
    """Return whether `prefix` + `key` is frequent enough to show that `key` takes that prefix."""
    min_ratio = 0.005 if prefix == "و" else 0.05
    return frequencies.get_frequency(prefix + key) > max(
        CONFIG.rare_frequency, min_ratio * frequencies.get_frequency(key)
    )
