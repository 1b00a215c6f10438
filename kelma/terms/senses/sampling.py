"""A word's uses in their contexts, and the sample of them that is compared across the periods."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from kelma.terms.ranking.near_duplicates import split_bands
from kelma.text.context_window import WordSequence
from kelma.text.normalization import normalize_orthography

CONTEXT_RADIUS_WORDS = 4  # on each side of a use; the model's cost is proportional to it

FormId = tuple[int, str]  # a term's id, and a normalized spelling
Neighbours = tuple[str, str]  # the normalized words before and after a use; empty where there is none


class Use(NamedTuple):
    post_id: int
    position: int
    in_window: bool
    context: WordSequence  # the word, and up to CONTEXT_RADIUS_WORDS on each side
    word_index: int  # of the word in `context`
    author: str | None = None
    minhash_signature: bytes | None = None
    sense_id: int | None = None

    @property
    def key(self) -> tuple[int, int]:
        return self.post_id, self.position


@dataclass(frozen=True, slots=True)
class WordForm:
    """The spellings of a word that normalize alike.

    A term's forms are compared separately, because حياة and الحياة occur in different contexts, and a change in their
    proportions would look like a new sense.
    """

    key: str  # the normalized spelling
    word: str  # the most frequent spelling
    window_use_count: int
    reference_use_count: int
    uses: list[Use] = field(default_factory=list)  # the latest in each period


def draw_sample(uses: Iterable[Use], in_window: bool, size: int) -> list[Use]:
    """Return up to `size` independent `uses` of one period: no two share a post, an author, a text or a context.

    They are drawn in a fixed pseudo-random order of posts, so a redrawn sample is stable and its embeddings are reused.
    """
    sample: list[Use] = []
    seen: set[object] = set()
    for use in sorted((use for use in uses if use.in_window == in_window), key=_get_sample_order):
        keys = {use.post_id, use.author or use.post_id, use.context.words, *split_bands(use.minhash_signature or b"")}
        if seen.isdisjoint(keys):
            seen |= keys
            sample.append(use)
            if len(sample) == size:
                break
    return sample


def get_neighbours(use: Use) -> Neighbours:
    """Return the normalized words that are next to `use`, with no punctuation between."""
    (words, punctuation), index = (use.context.words, use.context.punctuation), use.word_index
    previous_word = words[index - 1] if index and not punctuation[index - 1] else ""
    next_word = words[index + 1] if index + 1 < len(words) and not punctuation[index] else ""
    return normalize_orthography(previous_word), normalize_orthography(next_word)


def _get_sample_order(use: Use) -> int:
    return use.post_id * 2654435761 % 2**32
