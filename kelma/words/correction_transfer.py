"""Transfer a reviewer's correction of a term to each of its forms: after طبيق → تطبيق, للطبيق becomes للتطبيق."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from kelma.records import Decision
from kelma.text.normalization import normalize_orthography
from kelma.words.clitics import ARTICLES, PROCLITICS, PRONOUNS
from kelma.words.inflections import PLURAL_SUFFIXES, VERB_PREFIXES, VERB_SUFFIXES

PREFIX = re.compile(f"[{''.join(PROCLITICS)}]{{0,3}}(?:{'|'.join(ARTICLES)})?")
MAX_PREFIX_LENGTH = 6
MIN_STEM_LENGTH = 2
MIN_INFLECTED_STEM_LENGTH = 3
SUFFIXES = (*PRONOUNS, "ه", "ي")
INFLECTION_PREFIX = re.compile(f"[وف]?(?:{'|'.join(VERB_PREFIXES)}|يا)|{PREFIX.pattern}م")
INFLECTION_SUFFIXES = frozenset({*PLURAL_SUFFIXES, *VERB_SUFFIXES, "ة"} - {"", *SUFFIXES})
VERBAL_NOUN = re.compile(f"({PREFIX.pattern}ت)(..)ي(.)")
INNER_VOWELS = re.compile("(?<=.)[اوي]")
# The form that a final letter takes before a pronoun.
BOUND_LETTERS = {"ة": "ت", "ى": "ا"}


class Segmentation(NamedTuple):
    prefix: str
    stem: str
    suffix: str
    is_inflected: bool = False  # an affix is more than a clitic
    is_verbal_noun: bool = False  # ي stands before the stem's last letter: تهنيج


def adapt_decision(decision: Decision, word: str, spellings: Iterable[str]) -> Decision:
    """Return a term's `decision` as it applies to `word`. `spellings` are the term's known spellings.

    A `word` that is a form of the correction is spelt correctly, so its verdict is `normal`.
    """
    if not decision.correction:
        return Decision(decision.verdict)
    known_spellings = frozenset(spellings) or frozenset([word])
    base_form = _choose_base_form(decision.correction, known_spellings)
    # An extra letter can resemble an affix: تتطبيق is not a form of تطبيق if it is the form that was corrected.
    has_extra_letter = decision.correction not in known_spellings and _is_correct_form(base_form, decision.correction)
    if not has_extra_letter and _is_correct_form(word, decision.correction):
        return Decision("normal")
    correction = _transfer_correction(word, base_form, decision.correction)
    return Decision("normal") if correction == word else Decision(decision.verdict, correction)


def _is_correct_form(word: str, correction: str) -> bool:
    """Return whether `word` is `correction`, with or without affixes."""
    return _transfer_correction(word, correction, correction) == word


@functools.lru_cache(maxsize=1000)
def _choose_base_form(correction: str, spellings: frozenset[str]) -> str:
    """Return the form that `correction` was written for: the nearest of `spellings`, with or without its article."""
    correct_forms = {form for form in spellings if _is_correct_form(form, correction)}
    if correction in spellings:  # The term has the correct word too.
        spellings = spellings - correct_forms or spellings
    indefinite_forms = {stem for spelling in spellings for stem in _strip_article(spelling)}

    def get_sort_key(form: str) -> tuple[int, bool, bool, int, str]:
        # At a substitution cost of 1, the و of وطبيق would pass for a mistyped ت of تطبيق.
        distance = Indel.distance(normalize_orthography(form), normalize_orthography(correction))
        return distance, form not in spellings, form in correct_forms, len(form), form

    return min(spellings | indefinite_forms, key=get_sort_key)


@functools.lru_cache(maxsize=10_000)
def _transfer_correction(word: str, base_form: str, correction: str) -> str:
    """Return `correction` with the affixes of `word` in place of those of `base_form`."""
    sources = [
        *_segment_word(base_form),
        *(s for s in _segment_inflected_word(base_form) if _has_affixes(correction, s)),
    ]
    pairs: Iterable[tuple[Segmentation, Segmentation]] = itertools.product(
        [*_segment_word(word), *_segment_inflected_word(word)], sources
    )
    if base_form == correction:  # A typo that lacks a word's first letter is not a form of it: طبيق, تطبيق.
        pairs = (pair for pair in pairs if PREFIX.fullmatch(pair[1].prefix) or not PREFIX.fullmatch(pair[0].prefix))
    target, source = min(
        (pair for pair in pairs if _can_align(*pair)),
        key=lambda pair: (_measure_stem_distance(*pair), -len(pair[0].stem + pair[1].stem)),
    )
    stem = correction.removeprefix(source.prefix).removesuffix(source.suffix) or correction
    if source.is_verbal_noun:
        stem = stem[:-2] + stem[-1]
    if source.suffix and source.stem.endswith("ت") and stem.endswith("ت") and target.stem[-1] in "ةه":
        stem = stem[:-1] + "ة"
    if target.is_verbal_noun:
        stem = f"{stem[:-1]}ي{stem[-1]}"
    if target.suffix.startswith("ات"):
        stem = stem[:-1] if stem[-1] in "اة" or (stem[-1] == "ه" and not target.stem.endswith("ه")) else stem
    elif target.suffix:
        is_feminine = stem.endswith("ه") and target.stem.endswith("ت")
        stem = stem[:-1] + ("ت" if is_feminine else BOUND_LETTERS.get(stem[-1], stem[-1]))
    if target.suffix and not target.prefix and not source.stem.startswith("ال"):
        stem = stem.removeprefix("ال")  # A noun takes the article or a pronoun, never both.
    return _attach_prefix(target.prefix, stem) + target.suffix


def _has_affixes(word: str, segmentation: Segmentation) -> bool:
    """Return whether `word` has the affixes of `segmentation` around a stem."""
    prefix, _, suffix, _, is_verbal_noun = segmentation
    stem = word[len(prefix) : len(word) - len(suffix)]
    has_infix = not is_verbal_noun or stem[-2:-1] == "ي"
    return len(stem) >= MIN_INFLECTED_STEM_LENGTH and prefix + stem + suffix == word and has_infix


def _can_align(target: Segmentation, source: Segmentation) -> bool:
    """Return whether the stems of `target` and `source` can be one. Inflections need equal consonants as evidence."""
    if not (target.is_inflected or source.is_inflected):
        return True
    skeletons = {INNER_VOWELS.sub("", normalize_orthography(part.stem)).removesuffix("ه") for part in (target, source)}
    return len(skeletons) == 1


def _measure_stem_distance(target: Segmentation, source: Segmentation) -> int:
    """Return the edit distance between the stems of `target` and `source`. A ت before a pronoun may stand for ة."""
    stems = [target.stem, target.stem[:-1] + "ة"] if target.suffix and target.stem.endswith("ت") else [target.stem]
    return min(Levenshtein.distance(normalize_orthography(stem), normalize_orthography(source.stem)) for stem in stems)


def _segment_word(word: str) -> Iterator[Segmentation]:
    """Yield every split of `word` into proclitics, a stem and a pronoun, including the split with no clitic."""
    yield Segmentation("", word, "")
    prefixes = [word[:length] for length in range(MAX_PREFIX_LENGTH + 1) if PREFIX.fullmatch(word[:length])]
    suffixes = ["", *(pronoun for pronoun in SUFFIXES if word.endswith(pronoun))]
    for prefix, suffix in itertools.product(prefixes, suffixes):
        stem = word[len(prefix) : len(word) - len(suffix)]
        if (prefix or suffix) and len(stem) >= MIN_STEM_LENGTH:
            yield Segmentation(prefix, stem, suffix)


def _segment_inflected_word(word: str) -> Iterator[Segmentation]:
    """Yield every split of `word` that has a verb prefix, the vocative, or a plural, feminine or subject suffix."""
    suffixes = ["", *sorted(suffix for suffix in (*SUFFIXES, *INFLECTION_SUFFIXES) if word.endswith(suffix))]
    for length, suffix in itertools.product(range(MAX_PREFIX_LENGTH + 1), suffixes):
        prefix, stem = word[:length], word[length : len(word) - len(suffix)]
        is_inflected = INFLECTION_PREFIX.fullmatch(prefix) or (
            suffix in INFLECTION_SUFFIXES and PREFIX.fullmatch(prefix)
        )
        if is_inflected and len(stem) >= MIN_INFLECTED_STEM_LENGTH:
            yield Segmentation(prefix, stem, suffix, is_inflected=True)
    if match := VERBAL_NOUN.fullmatch(word):
        yield Segmentation(match[1], match[2] + match[3], "", is_inflected=True, is_verbal_noun=True)


def has_same_stem(first: str, second: str) -> bool:
    """Return whether `first` and `second` are equal after normalization, ignoring an article on either."""
    first_forms = set(map(normalize_orthography, [first, *_strip_article(first)]))
    return not first_forms.isdisjoint(map(normalize_orthography, [second, *_strip_article(second)]))


def _strip_article(word: str) -> set[str]:
    """Return the forms of `word` without its article and the proclitics before it. Empty if it has no article."""
    return {stem for prefix, stem, suffix, *_ in _segment_word(word) if _has_article(prefix) and not suffix}


def _has_article(prefix: str) -> bool:
    """Return whether `prefix` ends with the definite article."""
    return prefix.endswith(ARTICLES)


def _attach_prefix(prefix: str, stem: str) -> str:
    """Join `prefix` and `stem`, writing the article once and contracting ل + ال to لل."""
    if stem.startswith("ال") and _has_article(prefix):
        stem = stem[2:]
    elif stem.startswith("ال") and prefix.endswith("ل"):
        prefix, stem = prefix + "ل", stem[2:]
    return prefix + (stem.removeprefix("ل") if prefix.endswith("لل") else stem)
