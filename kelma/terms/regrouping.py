"""Reassign words to terms when headwords change, preserving as many term ids as possible."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

from kelma.words.family_config import is_established

# These verdicts may concern one spelling only, so they do not extend to words that were grouped apart from it.
SPELLING_VERDICTS = ("misspelled", "noise")


@dataclass(frozen=True, slots=True)
class TermGroup:
    """A term and the new headwords of its words."""

    term_id: int
    key: str | None
    is_reviewed: bool  # a reviewed term keeps its words
    headwords: Mapping[int, str]  # by word id, for unpinned words, most frequent first
    verdict: str | None = None

    def find_new_key(self) -> str | None:
        """Return the headword of the term's most frequent word, if none of its words has its key any longer."""
        headwords = list(self.headwords.values())
        return headwords[0] if self.key and headwords and self.key not in headwords else None


def plan_key_transfers(groups: Sequence[TermGroup]) -> dict[str, int]:
    """Map each new key that a decided term in `groups` should take from an unreviewed term to the decided term's id.

    Its decision then reaches its whole family. The key of an established word is never taken.
    """
    return {
        key: group.term_id
        for group in reversed(groups)
        if group.verdict not in (None, *SPELLING_VERDICTS) and (key := group.find_new_key()) and not is_established(key)
    }


def plan_regrouping(
    groups: Sequence[TermGroup], existing_keys: Container[str]
) -> tuple[dict[int, str], dict[int, str]]:
    """Return the new keys of the terms in `groups`, and the keys that their words move to."""
    new_keys: dict[int, str] = {}
    moves: dict[int, str] = {}
    for group in groups:
        key, new_key = group.key, group.find_new_key()
        if new_key and new_key not in existing_keys and new_key not in new_keys.values():
            key = new_keys[group.term_id] = new_key
        if not group.is_reviewed:
            moves |= {word_id: headword for word_id, headword in group.headwords.items() if headword != key}
    return new_keys, moves
