"""Training metrics, as JSON and as printable lines. A ratio with a zero denominator is None."""

from collections.abc import Sequence
from typing import Any

from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from kelma.taggers.ensemble.dataset import Dataset
from kelma.taggers.ensemble.model import Ensemble
from kelma.taggers.ensemble.options import MIN_POSTS_FOR_GRU
from kelma.taggers.ensemble.pseudo_labels import PseudoLabels
from kelma.taggers.protocol import Example

MIN_RELIABLE_VALIDATION_POSTS = 100


def _compute_ratio(numerator: int, denominator: int) -> float | None:
    """Return `numerator` / `denominator`, or None if `denominator` is 0."""
    return numerator / denominator if denominator else None


def compute_round_metrics(
    pool_labels: PseudoLabels, validation_labels: PseudoLabels, validation_set: Sequence[Example], dataset: Dataset
) -> dict[str, Any]:
    """Return the cumulative coverage of `pool_labels`, and the coverage and precision of `validation_labels`."""
    correct_count = sum(
        assigned.label == example.label
        for assigned, example in zip(validation_labels.assignments, validation_set, strict=True)
        if assigned
    )
    return {
        "trained_on": len(dataset.examples),
        "labelled": pool_labels.labelled_count,
        "coverage": _compute_ratio(pool_labels.labelled_count, len(pool_labels.texts)),
        "held_out_labelled": validation_labels.labelled_count,
        "held_out_coverage": _compute_ratio(validation_labels.labelled_count, len(validation_set)),
        "held_out_precision": _compute_ratio(correct_count, validation_labels.labelled_count),
    }


def compute_validation_metrics(ensemble: Ensemble, validation_set: Sequence[Example]) -> dict[str, Any] | None:
    """Return the accuracy and per-label metrics of `ensemble` on `validation_set`, or None if that is empty."""
    if not validation_set:
        return None
    texts, expected = zip(*validation_set, strict=True)
    predictions, present_labels = ensemble.predict_with_members(texts), sorted(set(expected))
    predicted = [ensemble.labels[index] for index in predictions.probabilities.argmax(1)]
    metrics = precision_recall_fscore_support(expected, predicted, labels=present_labels, zero_division=0)
    return {
        "posts": len(validation_set),
        "accuracy": accuracy_score(expected, predicted),
        "macro_f1": float(metrics[2].mean()),
        "labels": {
            label: {"precision": float(precision), "recall": float(recall), "f1": float(f1), "posts": int(support)}
            for label, precision, recall, f1, support in zip(present_labels, *metrics, strict=True)
        },
        "voters": {
            name: accuracy_score(expected, [ensemble.labels[index] for index in probabilities.argmax(1)])
            for name, probabilities in predictions.member_probabilities.items()
        },
    }


def format_summary(report: dict[str, Any]) -> list[str]:
    """Return the lines that summarize `report` for the user."""
    post_counts, validation = report["posts"], report["held_out"]
    augmented = f"{post_counts['augmented']:,} augmented" if report["options"]["augment"] else "no augmentation"
    training_line = (
        f"Trained on {post_counts['given']:,} labelled posts and {post_counts['pool']:,} of the pool, with {augmented}."
    )
    lines = [training_line, _format_estimators_line(report)]
    if report["pool"]:
        lines += map(_format_round_line, report["rounds"])
        lines.append(f"Left unlabelled: {report['pool'] - report['rounds'][-1]['labelled']:,} of {report['pool']:,}.")
    if not validation:
        return [*lines, "No post was held out, so the tagger is unmeasured."]
    lines.append(
        f"On {validation['posts']:,} held-out posts: accuracy {validation['accuracy']:.1%}, "
        f"macro F1 {validation['macro_f1']:.2f}."
    )
    for label, metrics in validation["labels"].items():
        lines.append(
            f"  {label}: precision {metrics['precision']:.1%}, recall {metrics['recall']:.1%}, of {metrics['posts']:,}"
        )
    if validation["posts"] < MIN_RELIABLE_VALIDATION_POSTS:
        lines.append("The held-out set is small, so these estimates have a high variance.")
    return lines


def _format_estimators_line(report: dict[str, Any]) -> str:
    """Return the line that lists the estimators in `report`, with the reason if the GRU was omitted."""
    line = f"Voters: {', '.join(report['settings'])}."
    if "GRU" in report["settings"] or report["options"]["gru"] is False:
        return line
    return f"{line} The GRU is left out, as it adds nothing under {MIN_POSTS_FOR_GRU:,} labelled posts. --gru adds it."


def _format_round_line(metrics: dict[str, Any]) -> str:
    """Return the summary line for the `metrics` of one round."""
    coverage, precision, count = metrics["coverage"], metrics["held_out_precision"], metrics["held_out_labelled"]
    line = f"Round {metrics['round']}, threshold {metrics['threshold']:g}: {coverage:.1%} of the pool is labelled"
    if not count:
        return f"{line}."
    return f"{line}, with held-out precision {precision:.1%} on {count:,} posts."
