"""Reduce the plurals and verb forms of uncommon words to their stems: اوردرات is اوردر, and بيهنج is هنج.

The forms of an established word keep their own terms, since their meanings often differ: كتب, كاتب and مكتب.
"""

import re
from collections.abc import Iterator

from kelma.words.family_config import CONFIG, WordFrequencies
from kelma.words.loanword_keys import LONG_VOWELS, is_loan_stem, resembles_english

POSSESSIVES = ("", "ي", "ك", "ه", "و", "ها", "هم", "كم", "نا")
PLURAL_SUFFIXES = tuple(plural + pronoun for plural in ("ات", "هات") for pronoun in POSSESSIVES)
PLURAL = re.compile(f"(.{{3,}})ات(?:{'|'.join(POSSESSIVES)})")

# Only verbs begin with these. A noun may begin like the other prefixes.
THIRD_PERSON_PREFIXES = ("ي", "بي", "هي", "حي")
IMPERFECT_PREFIXES = (*THIRD_PERSON_PREFIXES, "ت", "بت", "هت", "حت", "ن", "بن", "هن", "يت", "بيت", "هيت")
FIRST_PERSON_PREFIXES = ("ا", "با", "ها")
IMPERFECT_SUFFIXES = ("", "وا", "و", "ي", "ه", "ها", "هم", "ني", "لي", "لك")
# The prefixes and suffixes of the imperfect, its negative, the participle, the perfect and its negative.
VERB_PARADIGMS = (
    (IMPERFECT_PREFIXES + FIRST_PERSON_PREFIXES, IMPERFECT_SUFFIXES),
    (tuple(negation + prefix for negation in ("م", "ما") for prefix in IMPERFECT_PREFIXES), ("ش", "وش")),
    (("م", "مت"), ("", "ه", "ين")),
    (("", "ات"), ("", "ت", "ه", "وا", "و", "نا", "تي", "ته", "توا")),
    (("م", "ما"), ("ش", "تش")),
)
SUFFIXES_BY_PREFIX = {
    prefix: {suffix for hosts, suffixes in VERB_PARADIGMS if prefix in hosts for suffix in suffixes}
    for prefixes, _ in VERB_PARADIGMS
    for prefix in prefixes
}
VERB_PREFIXES = tuple(sorted(filter(None, SUFFIXES_BY_PREFIX)))
VERB_SUFFIXES = frozenset().union(*SUFFIXES_BY_PREFIX.values())
MAX_VERB_PREFIX_LENGTH = max(map(len, VERB_PREFIXES))
VERB_STEM_LENGTHS = (3, 4, 5)
# Three or four consonants, or a long vowel in the first syllable: هنج, فرمت, فورمت.
VERB_STEM = re.compile("[^اويء](?:[اوي]?[^اويء]{2}|[^اويء][وي]|[^اويء])[^اويءه]")
VERBAL_NOUN = re.compile("ت([^اويء]{2})ي([^اويء])[ه]?")


def strip_inflection(key: str, frequencies: WordFrequencies) -> str:
    """Return the stem of the normalized word `key` if it is a form of an uncommon word, or else `key`."""
    if frequencies.get_established_frequency(key) > CONFIG.max_form_frequency:
        return key
    return (
        _find_singular(key, frequencies) or _find_verb_stem(key, frequencies) or _strip_vowel_suffix(key, frequencies)
    )


def _find_singular(key: str, frequencies: WordFrequencies) -> str | None:
    """Return the singular of `key` if it is the sound plural of an uncommon noun."""
    if not (match := PLURAL.fullmatch(key)):
        return None
    stem = match[1]
    # A ه separates the plural from a final vowel: ريفيوهات.
    candidates = [stem[:-1], stem] if stem.endswith(("وه", "يه")) else [stem, stem + "ه", stem + "ا"]
    # Without the article, a final ه may be a pronoun.
    singular = max(
        candidates, key=lambda noun: (frequencies.get_frequency("ال" + noun), frequencies.get_frequency(noun))
    )
    frequency = frequencies.get_established_frequency(singular)
    plural_frequency = frequencies.general.get(key, 0.0)
    if len(singular) <= 3 or not plural_frequency / 2 <= frequency < CONFIG.common_frequency:
        return None
    # An established plural may have its own meaning (شربات), or either of two singulars (حمالات).
    is_ambiguous = all(
        frequencies.get_established_frequency("ال" + noun) > CONFIG.rare_frequency for noun in candidates[:2]
    )
    is_lexicalized = plural_frequency > CONFIG.max_rare_form_frequency and not resembles_english(singular)
    return None if is_ambiguous or is_lexicalized else singular


def _strip_vowel_suffix(key: str, frequencies: WordFrequencies) -> str:
    """Return `key` without the pronoun or feminine ending of an uncommon stem: اكونتي, سيساويه."""
    stem, get_frequency = key[:-1], frequencies.get_established_frequency
    if len(stem) < 5 or key[-1] not in "هي" or get_frequency(key) > CONFIG.max_rare_form_frequency:
        return key
    if key.endswith("يه") and not get_frequency(key) and not get_frequency(stem):
        return stem
    is_stem = CONFIG.min_suffix_ratio * get_frequency(key) < get_frequency(stem) < CONFIG.max_form_frequency
    return stem if is_stem else key


def _find_verb_stem(key: str, frequencies: WordFrequencies) -> str | None:
    """Return the stem of `key` if it is a form of an uncommon verb, its participle or its verbal noun."""
    if frequencies.get_established_frequency(key) > CONFIG.max_rare_form_frequency:
        return None

    def get_verb_frequency(stem: str) -> float:
        return frequencies.get_frequency("ي" + stem) + frequencies.get_frequency("بي" + stem)

    def get_sort_key(analysis: tuple[str, str]) -> tuple[float, bool, int, int]:
        prefix, stem = analysis
        return get_verb_frequency(stem), bool(VERB_STEM.fullmatch(stem)), len(prefix), len(stem)

    prefix, stem = max(_iter_verb_analyses(key), key=get_sort_key, default=("", key))
    if stem == key:
        return None
    get_frequency = frequencies.get_established_frequency
    if (
        max(get_frequency("ي" + stem), get_frequency("ت" + stem), get_frequency("م" + stem))
        > CONFIG.max_rare_form_frequency
    ):
        return None
    if max(get_frequency(stem), get_frequency("ال" + stem)) > CONFIG.max_form_frequency:
        return None
    is_derived = len(stem) > 3 and get_frequency(stem) > 10 * get_frequency(key)
    if not VERB_STEM.fullmatch(stem):  # A borrowed noun keeps its vowels as a verb: بيكراش.
        return stem if is_derived and prefix in THIRD_PERSON_PREFIXES else None
    if is_derived and set(stem).isdisjoint(LONG_VOWELS) and is_loan_stem(stem):  # كنسلت is from cancel, not consult.
        return stem
    is_verb = get_verb_frequency(stem) >= frequencies.general.get(key, 0.0) / 5
    has_other_forms = any(frequencies.get_frequency(form) for form in {"ي" + stem, "بي" + stem} - {key})
    if prefix in FIRST_PERSON_PREFIXES and not has_other_forms:  # Many loans and names begin with an alef.
        return None
    is_certain = has_other_forms and prefix in THIRD_PERSON_PREFIXES
    return stem if is_verb and (is_certain or not is_loan_stem(key)) else None  # ترند is not ت + رند.


def _iter_verb_analyses(key: str) -> Iterator[tuple[str, str]]:
    """Yield the prefix and stem of each analysis of `key` as a verb form."""
    for start in range(min(MAX_VERB_PREFIX_LENGTH, len(key) - 3) + 1):
        if suffixes := SUFFIXES_BY_PREFIX.get(key[:start]):
            ends = (start + length for length in VERB_STEM_LENGTHS if start + length <= len(key))
            yield from ((key[:start], key[start:end]) for end in ends if key[end:] in suffixes)
    if match := VERBAL_NOUN.fullmatch(key):
        yield "ت", match[1] + match[2]
