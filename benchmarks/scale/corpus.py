"""Generate posts of real Arabic words with Zipfian frequencies, and synthetic evidence for each word."""

import functools
import json
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from kelma.records import Evidence
from kelma.text.frequencies import load_spelling_frequencies
from kelma.text.tokenization import ELONGATION

# Fitted to the token and type counts of 23,000 Egyptian tweets.
ZIPF_EXPONENT = 1.07
ZIPF_SHIFT = 2.7
MEAN_POST_WORDS = 11.4
MAX_POST_WORDS = 50
POSTS_PER_AUTHOR = 8
# Beyond this rank, words at these intervals are slips, neologisms and out-of-vocabulary inflections.
VOCABULARY_SIZE = 30_000
TYPO_INTERVAL = 11
NEOLOGISM_INTERVAL = 97
INFLECTION_INTERVAL = 3
# The ranks of the words that burst in the window, and the fraction of its posts with one. Pairs form phrases.
BURST_RANKS = np.arange(400, 600) * NEOLOGISM_INTERVAL + np.arange(200) % 2
BURST_POST_FRACTION = 0.1


@functools.cache
def load_vocabulary() -> np.ndarray:
    """Return the words to sample from, most frequent first."""
    return np.array(
        [word for word in load_spelling_frequencies() if len(word) > 1 and not ELONGATION.search(word)], object
    )


@functools.cache
def _compute_cumulative_distribution() -> np.ndarray:
    """Return the cumulative Zipf distribution over the vocabulary."""
    weights = np.cumsum((np.arange(len(load_vocabulary())) + ZIPF_SHIFT) ** -ZIPF_EXPONENT)
    return weights / weights[-1]


def build_evidence(rank: int) -> Evidence:
    """Return the synthetic evidence for the word at `rank`."""
    if rank < VOCABULARY_SIZE:
        return Evidence()
    if rank % NEOLOGISM_INTERVAL == 0:
        return Evidence("unknown", 0.95, 0.05, None, 0.2)
    if rank % TYPO_INTERVAL == 0:
        return Evidence("unknown", 0.95, 0.95, load_vocabulary()[rank % VOCABULARY_SIZE], 0.2)
    return Evidence("inflected" if rank % INFLECTION_INTERVAL == 0 else "listed", 0.05, 0.5)


@dataclass(frozen=True)
class Corpus:
    ranks: np.ndarray  # of every word of every post, concatenated
    bounds: np.ndarray  # the offset of each post in `ranks`, and the end of the last
    authors: np.ndarray

    @classmethod
    def sample_posts(cls, post_count: int, seed: int | None = None, burst_start: int | None = None) -> "Corpus":
        """Sample `post_count` posts. Those from index `burst_start` on may contain a bursting word."""
        rng = np.random.default_rng(seed)
        lengths = np.minimum(2 + rng.negative_binomial(2, 2 / MEAN_POST_WORDS, post_count), MAX_POST_WORDS)
        bounds = np.concatenate([[0], np.cumsum(lengths)])
        ranks = np.searchsorted(_compute_cumulative_distribution(), rng.random(bounds[-1])).astype(np.int32)
        window_offsets = bounds[post_count if burst_start is None else burst_start : -1]
        burst_offsets = window_offsets[rng.random(len(window_offsets)) < BURST_POST_FRACTION]
        burst_indices = (rng.random(len(burst_offsets)) ** 3 * (len(BURST_RANKS) - 1)).astype(int)
        ranks[burst_offsets] = BURST_RANKS[burst_indices]
        ranks[burst_offsets[::4] + 1] = BURST_RANKS[burst_indices[::4] + 1]
        return cls(
            ranks, bounds, (rng.random(post_count) ** 2 * (post_count // POSTS_PER_AUTHOR + 100)).astype(np.int64)
        )

    def iter_texts(self) -> Iterator[str]:
        words = load_vocabulary()[self.ranks].tolist()
        return (" ".join(words[start:end]) for start, end in pairwise(self.bounds.tolist()))

    def iter_api_posts(self) -> Iterator[dict[str, str]]:
        """Yield the posts in the API's format, with ids that are unique to this call."""
        run_id = secrets.token_hex(4)
        for index, (text, author) in enumerate(zip(self.iter_texts(), self.authors.tolist(), strict=True)):
            yield {"id": f"{run_id}{index:011}", "text": text, "author": f"user{author}"}


def generate_posts(count: int) -> list[dict[str, str]]:
    """Return `count` random posts in the API's format."""
    return list(Corpus.sample_posts(count).iter_api_posts())


def write_random_posts(path: Path, count: int) -> Path:
    """Write `count` random posts to `path` as JSON Lines, and return `path`."""
    with path.open("w", encoding="utf-8") as file:
        file.writelines(
            json.dumps(post, ensure_ascii=False) + "\n" for post in Corpus.sample_posts(count).iter_api_posts()
        )
    return path
