"""Count the new words that a reviewer reaches in the `novel` queue, with and without learning from the decisions.

Usage: python benchmarks/feedback.py STREAM [--baseline OLDER]. Both files have the format that `kelma fit` reads.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from kelma import Detector
from kelma.fitting.labelled_corpus import LabelledCorpus
from kelma.fitting.term_classifier import collect_term_statistics, find_term_label
from kelma.formats.annotated_posts import read_annotated_posts
from kelma.formats.archives import create_input_file
from kelma.records import Thresholds
from kelma.terms.classification.classifier import classify_term
from kelma.terms.classification.feedback import FeedbackModel, fit_feedback_model
from kelma.terms.ranking.novel import rank_novel

DECISION_COUNTS = (50, 100)
Candidate = tuple[bytes, bool]  # a term's encoded features, and whether it is novel


def build_queue(corpus: LabelledCorpus, detector: Detector) -> list[Candidate]:
    """Return the labelled terms of the `novel` queue for `corpus`."""
    examined = detector.examine(corpus.texts)
    terms, corpus_sizes = collect_term_statistics(examined, detector.baseline.spellings, detector.get_headword)
    return [
        (ranking.features, label == "novel")
        for spellings in terms
        if (label := find_term_label(spellings, corpus))
        and (classification := classify_term(spellings, corpus_sizes, Thresholds()))
        and (ranking := rank_novel(spellings[0].word, classification, FeedbackModel()))
    ]


def simulate_review(queue: Sequence[Candidate], learns: bool) -> list[int]:
    """Decide the best remaining term of `queue` repeatedly, and count the new words at each of DECISION_COUNTS."""
    remaining, decided = list(queue), []
    while remaining and len(decided) < max(DECISION_COUNTS):
        model = fit_feedback_model(tuple(decided)) if learns else FeedbackModel()
        scores = model.compute_scores(features for features, _ in remaining)
        decided.append(remaining.pop(scores.index(max(scores))))
    return [sum(is_novel for _, is_novel in decided[:count]) for count in DECISION_COUNTS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stream", type=Path)
    parser.add_argument("--baseline", type=Path)
    arguments = parser.parse_args()
    baseline = read_annotated_posts(create_input_file(arguments.baseline)) if arguments.baseline else []
    corpus = LabelledCorpus.from_posts(read_annotated_posts(create_input_file(arguments.stream)))
    queue = build_queue(corpus, Detector(baseline=[post["text"] for post in baseline]))
    print(f"{len(queue)} labelled terms, of which {sum(is_novel for _, is_novel in queue)} are novel")
    for name, learns in (("Fixed order", False), ("Learning", True)):
        print(name, dict(zip(DECISION_COUNTS, simulate_review(queue, learns), strict=True)))


if __name__ == "__main__":
    main()
