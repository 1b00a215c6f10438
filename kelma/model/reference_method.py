"""The published method that kelma is compared with ("Novel terms and usage detection", University of Ottawa).

An out-of-vocabulary word is corrected to its nearest entry. The result is masked, all subwords at once, and its
relevance is its loss scaled between those of the model's best and worst predictions.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from kelma.model.embeddings import Use, UseEmbedder
from kelma.model.scorer import ScoringRequest
from kelma.records import Evidence
from kelma.text.normalization import ALPHABET, normalize_orthography


class ReferenceMethod:
    def __init__(self, embedder: UseEmbedder, dictionary: Iterable[str]) -> None:
        self.embedder, self.entries = embedder, list(dictionary)
        self.vocabulary = set(self.entries)
        self.letter_sets = np.array([_encode_letter_set(entry) for entry in self.entries])

    def examine(self, uses: Sequence[Use]) -> list[Evidence]:
        """Return the evidence for each of `uses`, in the form that kelma's two thresholds apply to."""
        corrections = [
            None
            if normalize_orthography(sequence.words[index]) in self.vocabulary
            else self._correct_word(sequence.words[index])
            for sequence, index in uses
        ]
        return [
            Evidence("unknown", 1.0, relevance, correction, relevance) if correction else Evidence(relevance=relevance)
            for (sequence, index), correction in zip(uses, corrections, strict=True)
            for relevance in [
                self._compute_relevance(sequence.replace_word(index, correction or sequence.words[index]))
            ]
        ]

    def _correct_word(self, word: str) -> str:
        """Return the entry nearest to `word` by Jaccard similarity of letters, then by cosine of letter vectors."""
        key, word_letters = normalize_orthography(word), _encode_letter_set(normalize_orthography(word))
        jaccard = np.bitwise_count(self.letter_sets & word_letters) / np.bitwise_count(self.letter_sets | word_letters)
        nearest = [self.entries[index] for index in np.flatnonzero(jaccard == jaccard.max())]
        return max(nearest, key=lambda entry: float(_encode_letter_vector(entry) @ _encode_letter_vector(key)))

    def _compute_relevance(self, request: ScoringRequest) -> float:
        """Return the min-max scaled loss of the word in `request`."""
        sequence, [index] = request
        model_input, rows = self.embedder.mask_word((sequence, index))
        losses = -self.embedder.scorer.masked_lm.predict_log_probs([model_input])
        actual_loss = losses[range(len(rows)), rows].mean()
        min_loss, max_loss = losses.amin(1).mean(), losses.amax(1).mean()
        return float((max_loss - actual_loss) / (max_loss - min_loss))


def _encode_letter_set(key: str) -> int:
    """Return the set of letters in `key` as a bit mask."""
    return sum({2 ** (ALPHABET.find(letter) + 1) for letter in key})


def _encode_letter_vector(key: str) -> np.ndarray:
    """Return the unit vector of the letters in `key`, weighted by position."""
    letters = [ALPHABET.find(letter) + 1 for letter in key]
    vector = np.bincount(letters, weights=np.arange(1, len(key) + 1), minlength=len(ALPHABET) + 1)
    return vector / np.linalg.norm(vector)
