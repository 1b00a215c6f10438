"""Score predicted labels against gold labels, and tune the thresholds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kelma.records import Evidence, Label, LabelledWord, Thresholds
from kelma.text.normalization import normalize_orthography
from kelma.words.labels import judge

THRESHOLD_GRID = [step / 100 for step in range(101)]


@dataclass(frozen=True)
class EvaluationScores:
    """The confusion matrix and correction results at some thresholds."""

    thresholds: Thresholds
    confusion: Counter[tuple[Label, Label]]  # by gold label, then predicted label
    corrections: list[bool]  # for each detected typo whose gold correction is known

    @property
    def accuracy(self) -> float:
        return (
            sum(count for (expected, predicted), count in self.confusion.items() if expected == predicted)
            / self.confusion.total()
        )


def score_labels(
    cases: Sequence[LabelledWord], evidence_list: Sequence[Evidence], thresholds: Thresholds
) -> EvaluationScores:
    """Score the labels that `thresholds` give to `evidence_list` against the gold `cases`."""
    predicted = [judge(evidence, thresholds)[0] for evidence in evidence_list]
    corrections = [
        normalize_orthography(case.correction) == normalize_orthography(evidence.correction or "")
        for case, evidence, label in zip(cases, evidence_list, predicted, strict=True)
        if case.correction and case.label == label == "misspelled"
    ]
    return EvaluationScores(
        thresholds, Counter(zip((case.label for case in cases), predicted, strict=True)), corrections
    )


def tune_thresholds(
    cases: Sequence[LabelledWord], evidence_list: Sequence[Evidence], current: Thresholds
) -> EvaluationScores:
    """Return the best scores on `cases`, tuning each threshold in turn from `current`, which wins a tie."""
    best_scores = score_labels(cases, evidence_list, current)
    for name in ("novel", "meaning"):
        start = getattr(current, name)
        candidates = (
            replace(best_scores.thresholds, **{name: step})
            for step in sorted(THRESHOLD_GRID, key=lambda step: abs(step - start))
        )
        best_scores = max(
            [best_scores, *(score_labels(cases, evidence_list, thresholds) for thresholds in candidates)],
            key=lambda scores: scores.accuracy,
        )
    return best_scores
