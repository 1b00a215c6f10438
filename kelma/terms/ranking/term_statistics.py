"""The inputs of a term's ranking: its counts and a sample of its uses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from kelma.records import Basis, Evidence
from kelma.terms.ranking.near_duplicates import split_bands

MIN_INDEPENDENT_USES = 3  # for a term to be classified, or to rise


class Occurrence(NamedTuple):
    """One use in the stream. It is a tuple because one ranking step reads tens of thousands."""

    post_id: int
    in_window: bool
    author: str | None
    created_at: datetime | None
    minhash_signature: bytes
    egyptian_probability: float
    previous_id: int | None = None
    word_id: int | None = None
    next_id: int | None = None
    basis: Basis = "listed"
    doubt: float = 0.0
    slip: float = 0.0
    correction: str | None = None
    confidence: float | None = None
    class_probabilities: Sequence[float] | None = None

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.basis, self.doubt, self.slip, self.correction, confidence=self.confidence)


@dataclass(frozen=True, slots=True)
class TermStatistics:
    """The counts and sampled uses of a term, or of one of its variants."""

    word: str
    uses: int
    window_uses: int
    reference_uses: int
    baseline_uses: int
    occurrences: Sequence[Occurrence]  # all for a rare word, and the latest for a common one

    @property
    def window_occurrences(self) -> list[Occurrence]:
        return [occurrence for occurrence in self.occurrences if occurrence.in_window]


@dataclass(frozen=True, slots=True)
class CorpusSizes:
    """The word counts that are the denominators of rates."""

    window_words: int
    reference_words: int
    recent_since: datetime | None = None  # the start of the recent interval
    recent_words: int = 0
    has_baseline: bool = False


def merge_statistics(word: str, parts: Sequence[TermStatistics]) -> TermStatistics:
    """Sum the statistics of `parts` under the spelling `word`."""
    if len(parts) == 1 and parts[0].word == word:
        return parts[0]
    return TermStatistics(
        word,
        sum(part.uses for part in parts),
        sum(part.window_uses for part in parts),
        sum(part.reference_uses for part in parts),
        sum(part.baseline_uses for part in parts),
        [occurrence for part in parts for occurrence in part.occurrences],
    )


def remove_near_duplicates(occurrences: Iterable[Occurrence]) -> list[Occurrence]:
    """Return one of `occurrences` for each post, skipping reposts and near-duplicates."""
    seen: set[bytes] = set()
    originals = []
    for occurrence in occurrences:
        bands = split_bands(occurrence.minhash_signature)
        if seen.isdisjoint(bands):
            originals.append(occurrence)
        seen |= bands
    return originals


def select_independent_occurrences(occurrences: Iterable[Occurrence]) -> list[Occurrence]:
    """Return one of `occurrences` for each author, skipping near-duplicates. A post with no author counts alone."""
    originals = remove_near_duplicates(occurrences)
    return list({occurrence.author or occurrence.post_id: occurrence for occurrence in originals}.values())


def count_contexts(occurrences: Iterable[Occurrence]) -> int:
    """Count the distinct neighbour pairs of `occurrences`. A use with no neighbour counts as distinct."""
    return len(
        {
            (occurrence.previous_id, occurrence.next_id)
            if occurrence.previous_id or occurrence.next_id
            else occurrence.post_id
            for occurrence in occurrences
        }
    )
