"""The fine-tuning report's metrics and summary."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_fscore_support


def compute_label_metrics(
    labels: Sequence[str], expected: np.ndarray, predicted: np.ndarray
) -> dict[str, dict[str, float]]:
    """Return the precision, recall, F1 and support of each of `labels`."""
    metrics = precision_recall_fscore_support(expected, predicted, labels=range(len(labels)), zero_division=0)
    return {
        label: {"precision": float(precision), "recall": float(recall), "f1": float(f1), "posts": int(support)}
        for label, precision, recall, f1, support in zip(labels, *metrics, strict=True)
    }


def format_summary(report: dict[str, Any]) -> list[str]:
    """Return the lines that summarize `report` for the user."""
    counts, losses, best_epoch = report["examples"], report["held_out_losses"], report["best_epoch"]
    paraphrases = f" and {counts['paraphrases']:,} paraphrases" if report["options"]["augment"] else ""
    return [
        f"Trained {report['options']['model']} on {counts['taught']:,} posts{paraphrases}.",
        f"Held-out loss: {losses[0]:.3f} with the head alone"
        + "".join(f", {loss:.3f} after epoch {epoch}" for epoch, loss in enumerate(losses[1:], 1))
        + (f". Kept epoch {best_epoch}." if best_epoch else ". Kept the head alone."),
        f"On the {counts['held_out']:,} held-out posts, which also chose the epoch and the threshold:",
        *(
            f"  {label}: precision {metrics['precision']:.2f}, recall {metrics['recall']:.2f}, F1 {metrics['f1']:.2f}"
            f" ({metrics['posts']:,} posts)"
            for label, metrics in report["labels"].items()
        ),
    ]
