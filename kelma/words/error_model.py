"""The error model: the learned probability that a slip turned an intended word into the written one."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kelma.parameters import load_parameters
from kelma.text.normalization import ALPHABET, build_translation_table, normalize_orthography

# The PC layout and the usual phone layout.
KEYBOARDS = (
    ("ضصثقفغعهخحجد", "شسيبلاتنمكط", "ئءؤر ىةوزظ"),
    ("ضصثقفغعهخحج", "شسيبلاتنمكط", "ذءؤرىةوزظد"),
)
SOUND_ALIKE = "سص سث تط تث تة تد دض دذ ذز زظ ضظ ذظ قك قء هح"
LOOK_ALIKE = "بتثني جحخ دذ رز سش صض طظ عغ فق"
FINAL_HOMOPHONES = ("ان", "ةت", "تة")  # the intended letter, then the typed one: جدن، رسالت
VOWELS = "اوي"
FINAL_LETTERS = "ةىء"  # they mark the end of a word, so a missing space after one is easy to overlook
NON_JOINING_LETTERS = "اأآدذرزو"
# Errors that follow pronunciation, by their intended and typed letters. Each pattern matches the normalized word,
# with `_` in place of the edit.
SYSTEMATIC_ERRORS = {
    ("", "ن"): ("insertion tanween", re.compile("..ا_$")),  # شكران
    ("", "ي"): ("insertion plural", re.compile("...(ي_|_ي)ن$")),  # موجوديين
    ("", "ا"): ("insertion proclitic", re.compile("^و?[بل](_ا|ا_)")),  # بااسم
    ("ا", ""): ("deletion article", re.compile("^(و?[بفكو]_ل|[وب]?ال_)...")),  # بلحساب، المتحان
    ("ل", ""): ("deletion article", re.compile("^[وب]?ا_[تثدذرزسشصضطظن]..")),  # اتطبيق
}
LETTERS = (*ALPHABET, *"ةىئؤ")
SPELLINGS = {key: [letter for letter in LETTERS if normalize_orthography(letter) == key] for key in ALPHABET}
BARE_ALEF_TABLE = build_translation_table("أإآ", "ااا")

# The probability of a slip in one word. It exceeds the true rate, so that candidate generation prunes few corrections.
WORD_ERROR_RATE = 0.06
UNSEEN_CATEGORY_RATE = 1e-6
PRIOR_COUNT = 2.0  # the weight, in slips, of a category's rate in the rate of one of its edits


def _build_letter_relations() -> dict[str, str]:
    """Return the closest relation of each pair of related letters, keyed by the two letters."""
    relations = {}
    keys_by_layout = [[(y, x, key) for y, row in enumerate(rows) for x, key in enumerate(row)] for rows in KEYBOARDS]
    for row_distance, relation in ((1, "adjacent_row"), (0, "same_row")):
        for keys in keys_by_layout:
            for (y1, x1, first), (y2, x2, second) in itertools.permutations(keys, 2):
                if abs(x1 - x2) <= 1 and abs(y1 - y2) == row_distance:
                    relations[first + second] = relation
    for groups, relation in ((LOOK_ALIKE, "visual"), (SOUND_ALIKE, "phonetic")):
        for first, second in (pair for group in groups.split() for pair in itertools.permutations(group, 2)):
            if relations.get(first + second) != "same_row":
                relations[first + second] = relation
    return relations


LETTER_RELATIONS = _build_letter_relations()


class Edit(NamedTuple):
    """A slip: `typed` was written for `intended`, between `before` and `after`."""

    before: str
    intended: str
    typed: str
    after: str

    @property
    def intended_word(self) -> str:
        return self.before + self.intended + self.after

    @property
    def typed_word(self) -> str:
        return self.before + self.typed + self.after

    @property
    def operation(self) -> str:
        """One of `run_on`, `split`, `deletion`, `insertion`, `substitution` and `transposition`."""
        if " " in (self.intended, self.typed):
            return "split" if self.typed else "run_on"
        if not (self.intended and self.typed):
            return "insertion" if self.typed else "deletion"
        return "substitution" if len(self.typed) == 1 else "transposition"

    @property
    def changes_vowel_length(self) -> bool:
        """Whether the slip adds or omits a long vowel inside the word, other than by doubling one."""
        letter = self.intended + self.typed
        return len(letter) == 1 and letter in VOWELS and self.classify()[0].endswith(("medial", "same_row"))

    def classify(self) -> tuple[str, str]:
        """Return the edit's category, and the letters by which its rate may differ within that category."""
        before, intended, typed, after = self
        if systematic_error := SYSTEMATIC_ERRORS.get((intended, typed)):
            category, pattern = systematic_error
            if pattern.search(normalize_orthography(f"{before}_{after}")):
                return category, intended + typed
        return _classify_in_context(before[-1:], intended, typed, after[:1])


@functools.lru_cache(100_000)
def _classify_in_context(before: str, intended: str, typed: str, after: str) -> tuple[str, str]:
    """Return the category and letters of an edit, from the one letter `before` it and the one `after` it."""
    operation, letters = Edit(before, intended, typed, after).operation, (intended + typed).translate(BARE_ALEF_TABLE)
    position = "initial" if not before else "medial" if after else "final"
    if operation == "substitution":
        if not after and letters in FINAL_HOMOPHONES:
            return "substitution final", letters
        return f"substitution {LETTER_RELATIONS.get(letters, 'other')}", letters
    if operation in ("transposition", "split"):
        return f"{operation} {position}", ""
    if operation == "run_on":
        shape = "final" if before in FINAL_LETTERS else "non_joining" if before in NON_JOINING_LETTERS else "joining"
        return f"run_on {shape}", ""
    neighbours = (before + after).translate(BARE_ALEF_TABLE)
    if letters in neighbours:
        return f"{operation} double", letters
    if typed and any(LETTER_RELATIONS.get(letters + other) == "same_row" for other in neighbours):
        return "insertion same_row", letters
    return f"{operation} {position}", normalize_orthography(letters)


@dataclass(frozen=True)
class ErrorModel:
    """The probability of each edit, by category and then by letters. The empty letters hold the category's default."""

    rates: dict[str, dict[str, float]]

    def compute_probability(self, edit: Edit) -> float:
        category, letters = edit.classify()
        rates = self.rates.get(category) or {"": UNSEEN_CATEGORY_RATE}
        return rates.get(letters) or rates[""]


def load_error_model() -> ErrorModel:
    return ErrorModel(load_parameters("error_model"))


def _iter_replacements(word: str) -> Iterator[tuple[int, int, Sequence[str]]]:
    """Yield the start and end of each range of `word` that one edit can change, with its possible replacements."""
    for offset in range(len(word) + 1):
        yield offset, offset, ALPHABET
        if offset < len(word):
            yield offset, offset + 1, ("", *ALPHABET)
        if offset + 1 < len(word):
            yield offset, offset + 2, (word[offset + 1] + word[offset],)


def generate_candidate_edits(
    word: str, frequencies: Mapping[str, float], min_frequency: float = 0.0, include_unknown: bool = False
) -> Iterator[tuple[str, Edit]]:
    """Yield each normalized word of `frequencies` above `min_frequency`, with each edit that turns it into `word`.

    With `include_unknown`, also yield the other strings from which an edit of a common category leads to `word`.
    """
    key = normalize_orthography(word)
    for start, end, replacements in _iter_replacements(key):
        prefix, suffix, typed = key[:start], key[end:], word[start:end]
        # One join and one split build all the strings much faster than a loop does.
        strings = f"{prefix}{f'{suffix} {prefix}'.join(replacements)}{suffix}".split(" ")
        candidates = [
            (candidate, letters)
            for candidate in filter(frequencies.__contains__, strings)
            if frequencies[candidate] > min_frequency
            for letters in _get_spellings(candidate[start : len(candidate) - len(suffix)], typed)
        ]
        if include_unknown:
            candidates += [
                (candidate, letters)
                for letters, normalized in _get_common_replacements(typed)
                if (candidate := prefix + normalized + suffix) not in frequencies
            ]
        for candidate, letters in candidates:
            if candidate != key:
                yield candidate, Edit(word[:start], letters, typed, word[end:])


def _get_spellings(replacement: str, replaced: str) -> Sequence[str]:
    """Return the spellings of the normalized `replacement` that an edit can exchange with `replaced`."""
    if len(replaced) == 2:
        return (replaced[::-1],)
    return SPELLINGS[replacement] if replacement and replaced else (replacement,)


@functools.cache
def _get_common_replacements(typed: str) -> list[tuple[str, str]]:
    """Return what a slip of a common category could have replaced with `typed`, each with its normalized form."""
    if len(typed) == 1:
        bare = typed.translate(BARE_ALEF_TABLE)
        related = (key for key in LETTERS if LETTER_RELATIONS.get(key + bare, "adjacent_row") != "adjacent_row")
        replacements = ["", *related]
    else:
        replacements = [typed[::-1]] if typed else list(VOWELS)
    return [(letters, normalize_orthography(letters)) for letters in replacements]


def generate_slips(word: str, next_word: str) -> Iterator[Edit]:
    """Yield every slip in the intended `word`, including a missing space before `next_word` unless that is empty."""
    key = normalize_orthography(word)
    for start, end, replacements in _iter_replacements(key):
        before, intended, after = word[:start], word[start:end], word[end:]
        for replacement in replacements:
            if replacement != key[start:end]:
                yield from (Edit(before, intended, typed, after) for typed in _get_spellings(replacement, intended))
    yield from (Edit(word[:offset], "", " ", word[offset:]) for offset in range(1, len(word)))
    if next_word:
        yield Edit(word, " ", "", next_word)


def find_edit(typed_word: str, correction: str) -> Edit | None:
    """Return the single edit that turned `correction` into `typed_word`, or None if there is none."""
    first, _, second = correction.partition(" ")
    key = normalize_orthography(typed_word)
    for edit in generate_slips(first, second):
        if normalize_orthography(edit.typed_word) == key and (not second or edit.operation == "run_on"):
            return edit._replace(typed=typed_word[len(edit.before) : len(edit.before) + len(edit.typed)])
    return None


def fit_error_model(pairs: Iterable[tuple[str, str]], bigrams: Sequence[tuple[str, str]]) -> ErrorModel:
    """Fit the rates to `pairs` of a typo and its correction.

    `bigrams` is a sample of running text, each a word and the next or "". It gives each edit's number of opportunities.
    """
    slip_counts = Counter(edit.classify() for pair in pairs if (edit := find_edit(*pair)))
    opportunities = Counter(edit.classify() for bigram in bigrams for edit in generate_slips(*bigram))
    scale = WORD_ERROR_RATE * len(bigrams) / max(slip_counts.total(), 1)
    rates = {}
    for category, group in itertools.groupby(sorted(opportunities), key=lambda edit_type: edit_type[0]):
        edit_types = list(group)
        default = (sum(map(slip_counts.__getitem__, edit_types)) + 1) / sum(map(opportunities.__getitem__, edit_types))
        rates[category] = {"": scale * default} | {
            edit_type[1]: scale
            * (slip_counts[edit_type] + PRIOR_COUNT)
            / (opportunities[edit_type] + PRIOR_COUNT / default)
            for edit_type in edit_types
            if edit_type[1]
        }
    return ErrorModel(rates)
