"""Test a candidate sense with the language model, which reads each use with its word masked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kelma.terms.senses.sampling import Use
from kelma.terms.senses.screening import Features
from kelma.terms.senses.vectors import compute_similarity_matrix

NEIGHBOUR_COUNT = 3
MAX_MISFIT = 0.35  # so that misfit alone never flags a word


@dataclass(frozen=True, slots=True)
class Sample:
    """A use with its embedding."""

    use: Use
    vector: bytes  # the model's state at the masked word, which determines the words that it predicts there
    log_prob: float  # of the word itself


def compute_shift_features(window: Sequence[Sample], reference: Sequence[Sample]) -> Features:
    """Return the evidence that the samples in `window` have another sense than those in `reference`.

    `separation`: how often a use's nearest neighbours are of its own period, from 0 by chance to 1 if always.
    `misfit`: how often the word is less probable in a use in `window` than in one in `reference`, less a half.
    It depends only on ranks, so its scale is the same for any model.
    """
    similarity_matrix = compute_similarity_matrix([sample.vector for sample in (*window, *reference)])
    np.fill_diagonal(similarity_matrix, -np.inf)
    window_fractions = (np.argsort(-similarity_matrix, axis=1)[:, :NEIGHBOUR_COUNT] < len(window)).mean(1)
    differences = np.subtract.outer(*([sample.log_prob for sample in samples] for samples in (reference, window)))
    return {
        "separation": float(window_fractions[: len(window)].mean() - window_fractions[len(window) :].mean()),
        "misfit": float(np.clip(np.sign(differences).mean() / 2, -MAX_MISFIT, MAX_MISFIT)),
    }
