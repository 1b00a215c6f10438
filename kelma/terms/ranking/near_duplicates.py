"""Detect reposts and near-duplicates by MinHash on word bigrams."""

import zlib
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from kelma.text.normalization import normalize_orthography

# Posts with 70% of their bigrams in common share a band 9 times in 10, and those with 10% once in 1,000.
BAND_COUNT = 8
HASHES_PER_BAND = 4
BAND_BYTES = 4
MULTIPLIERS = np.array(
    [
        zlib.crc32(b"high%d" % index) << 32 | zlib.crc32(b"low%d" % index) | 1
        for index in range(BAND_COUNT * HASHES_PER_BAND)
    ],
    np.uint64,
)


def compute_minhash_signature(words: Sequence[str]) -> bytes:
    """Return the banded MinHash signature of `words`."""
    bigrams = pairwise(["", *map(normalize_orthography, words), ""])
    hashes = np.array([zlib.crc32(f"{first} {second}".encode()) for first, second in bigrams], np.uint64)
    minima = (np.outer(hashes, MULTIPLIERS) >> np.uint64(32)).min(axis=0)
    return minima.reshape(BAND_COUNT, HASHES_PER_BAND).sum(axis=1).astype("<u4").tobytes()


def split_bands(signature: bytes) -> set[bytes]:
    """Return the bands of `signature`. Posts that share a band are near-duplicates."""
    return {signature[offset : offset + BAND_BYTES] for offset in range(0, len(signature), BAND_BYTES)}
