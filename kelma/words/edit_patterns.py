"""Sparse features of an edit: its letters, the letters around it, and the written word's first and last letters."""

from collections.abc import Mapping

from kelma.text.normalization import normalize_orthography
from kelma.words.error_model import Edit

MAX_AFFIX_LENGTH = 3  # Longer text on one side of an edit is abbreviated, so that no pattern identifies a long word.


def list_edit_patterns(edit: Edit) -> list[str]:
    """Return the patterns that `edit` matches. `_` marks the edit's position, and `…` the omitted letters."""
    before, after = normalize_orthography(edit.before), normalize_orthography(edit.after)
    word, operation, letters = normalize_orthography(edit.typed_word), edit.operation, f"{edit.intended}>{edit.typed}"
    prefix = before if len(before) <= MAX_AFFIX_LENGTH else f"…{before[-1]}"
    suffix = after if len(after) <= MAX_AFFIX_LENGTH else f"{after[0]}…"
    return [
        letters,
        f"{letters} after {before[-1:]}",
        f"{letters} before {after[:1]}",
        f"{letters} {prefix}_",
        f"{letters} _{suffix}",
        f"{letters} {min(len(before), MAX_AFFIX_LENGTH + 1)}_{min(len(after), MAX_AFFIX_LENGTH + 1)}",
        f"{operation} of {edit.intended}",
        f"{operation} by {edit.typed}",
        f"{operation} {prefix}_",
        f"{operation} _{suffix}",
        f"starts {word[:2]}_",
        f"starts {word[:3]}",
        f"ends {word[-2:]}",
        f"ends _{edit.typed_word[-1]}",
    ]


def sum_pattern_weights(edit: Edit, weights: Mapping[str, float]) -> float:
    """Return the sum of `weights` over the patterns of `edit`."""
    return sum(weights.get(pattern, 0.0) for pattern in list_edit_patterns(edit))
