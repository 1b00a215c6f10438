"""The pseudo-labels that the rounds have assigned so far."""

from collections.abc import Sequence
from typing import NamedTuple

from kelma.taggers.ensemble.model import Ensemble


class PseudoLabel(NamedTuple):
    label: str
    confidence: float
    round: int


class PseudoLabels:
    """The pseudo-label of each of a list of texts, or None while it has none."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self.assignments: list[PseudoLabel | None] = [None] * len(texts)

    def assign_labels(self, ensemble: Ensemble, threshold: float, round_number: int) -> list[tuple[str, int]]:
        """Label each unlabelled text on which `ensemble` is unanimous, with a confidence of at least `threshold`.

        Return the newly labelled texts with their label indices.
        """
        unlabelled_indices = [
            index for index, text in enumerate(self.texts) if not self.assignments[index] and text.strip()
        ]
        predictions, labelled = ensemble.predict_with_members([self.texts[index] for index in unlabelled_indices]), []
        for index, probabilities, is_unanimous in zip(
            unlabelled_indices, predictions.probabilities, predictions.is_unanimous, strict=True
        ):
            if is_unanimous and probabilities.max() >= threshold:
                self.assignments[index] = PseudoLabel(
                    ensemble.labels[probabilities.argmax()], round(float(probabilities.max()), 6), round_number
                )
                labelled.append((self.texts[index], int(probabilities.argmax())))
        return labelled

    @property
    def labelled_count(self) -> int:
        return len(self.assignments) - self.assignments.count(None)
