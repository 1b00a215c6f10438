"""Quantize usage vectors, and compare them."""

from collections.abc import Sequence

import numpy as np

QUANTIZATION_SCALE = 20


def quantize_vector(vector: np.ndarray) -> bytes:
    """Quantize `vector` to a byte per dimension, after a square root that compresses outlier dimensions."""
    scaled = np.sign(vector) * np.sqrt(np.abs(vector)) * QUANTIZATION_SCALE
    return np.clip(scaled, -127, 127).round().astype(np.int8).tobytes()


def compute_similarity_matrix(quantized: Sequence[bytes]) -> np.ndarray:
    """Return the cosine similarities of the `quantized` vectors, after standardizing each dimension."""
    levels = np.frombuffer(b"".join(quantized), np.int8).reshape(len(quantized), -1).astype(np.float32)
    vectors = levels * np.abs(levels)
    # Reposts would bias the mean.
    distinct = vectors[list({vector: index for index, vector in enumerate(quantized)}.values())]
    vectors = (vectors - distinct.mean(0)) / (distinct.std(0) + 1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
    return vectors @ vectors.T
