"""Measure Egyptian dialect identification on model-written sentences."""

import json
from collections import Counter
from pathlib import Path

from sklearn.metrics import f1_score, roc_auc_score

from kelma.text.dialect import compute_text_egyptian_probability

SENTENCES_PATH = Path(__file__).parent / "data" / "dialects.jsonl"


def score_sentences() -> tuple[list[str], list[float]]:
    """Return the variety of each bundled sentence, and its probability of being Egyptian."""
    rows = list(map(json.loads, SENTENCES_PATH.read_text("utf-8").splitlines()))
    return [row["variety"] for row in rows], [compute_text_egyptian_probability(row["text"]) for row in rows]


def compute_metrics(varieties: list[str], probabilities: list[float]) -> dict[str, float]:
    """Return the F1 at a threshold of 0.5, and the area under the ROC curve."""
    is_egyptian = [variety == "egyptian" for variety in varieties]
    predictions = [probability > 0.5 for probability in probabilities]
    return {"F1": f1_score(is_egyptian, predictions), "AUC": roc_auc_score(is_egyptian, probabilities)}


def main() -> None:
    varieties, probabilities = score_sentences()
    positives = Counter(variety for variety, value in zip(varieties, probabilities, strict=True) if value > 0.5)
    for variety, count in Counter(varieties).items():
        print(f"{variety:<10} {positives[variety]:>3} of {count:>3} classified as Egyptian")
    for name, value in compute_metrics(varieties, probabilities).items():
        print(f"{name}: {value:.1%}")


if __name__ == "__main__":
    main()
