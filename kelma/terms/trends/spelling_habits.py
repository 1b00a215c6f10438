"""Recognize a word that only replaces another spelling of itself: حجات for حاجات, or برضه for برضو."""

from collections.abc import Iterable

import regex

from kelma.terms.trends.records import Contrast, Counts, Usage
from kelma.terms.trends.significance import compute_z_score
from kelma.text.frequencies import get_general_frequency
from kelma.text.normalization import normalize_orthography

# Each pattern with what Egyptians also write in its position, in normalized letters.
ALTERNATIONS = [
    (regex.compile(pattern), replacements)
    for pattern, replacements in [
        ("(?<=..)(وا|اء|[اهيو])$", ("ا", "ه", "ي", "و", "وا", "اء", "")),
        ("(?<=..[^اهيو])$", ("ي",)),
        ("(?<=.)[اوي](?=.)", ("",)),
        ("(?<=.)(?=.)", ("ا", "و", "ي")),
        (r"(?<=(.))\1", ("",)),
        ("^(ال|ا|ق|ه|ح)(?=...)", ("ال", "ا", "ق", "ه", "ح")),
        ("^(يا|ما|[يمفع])(?=...)", ("",)),
        *((f"[{letters}]", tuple(letters)) for letters in ("ثت", "ثس", "ذد", "ذز", "ظض", "ظز", "ضد", "ءي")),
    ]
]
MIN_REPLACED_FRACTION = 0.5  # of a word's excess uses, that another spelling must have lost
MIN_REPLACED_Z = 2.5
MIN_STANDARD_FREQUENCY_RATIO = 20  # of a standard spelling to its variant, in general Arabic
MAX_POOLED_RATIO = 1.5


def generate_alternative_spellings(word: str) -> set[str]:
    """Return the normalized strings that differ from `word` by one usual alternation. Most are not words."""
    key = normalize_orthography(word)
    return {
        key[: match.start()] + replacement + key[match.end() :]
        for pattern, replacements in ALTERNATIONS
        for match in pattern.finditer(key)
        for replacement in replacements
    } - {key}


def is_spelling_habit(usage: Usage, alternatives: Iterable[Usage], contrast: Contrast) -> bool:
    """Return whether one of the `alternatives`, the other spellings in use, explains the excess uses of `usage`."""
    counts = contrast.count_uses(usage)
    for alternative in alternatives:
        other = contrast.count_uses(alternative)
        has_lost_uses = (
            other.expected_uses - other.uses >= MIN_REPLACED_FRACTION * (counts.uses - counts.expected_uses)
            and compute_z_score(Counts(other.other_uses, other.other_words, other.uses, other.words)) >= MIN_REPLACED_Z
        )
        # The loss of a far more frequent spelling is too small to measure, so the two are counted together.
        is_standard = get_general_frequency(alternative.text) > MIN_STANDARD_FREQUENCY_RATIO * get_general_frequency(
            usage.text
        )
        is_sum_steady = counts.uses + other.uses < MAX_POOLED_RATIO * (counts.expected_uses + other.expected_uses)
        if has_lost_uses or (is_standard and is_sum_steady):
            return True
    return False
