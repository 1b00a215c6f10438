"""Evaluate kelma and the published method on labelled words, with the database's model, baseline and thresholds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kelma.db.engine import transaction
from kelma.db.posts.tokens import read_tokens
from kelma.db.reviews.gold_labels import list_gold_uses
from kelma.db.system.stored_settings import read_thresholds
from kelma.records import Evidence, LabelledWord, Thresholds
from kelma.services.model.model_sync import load_detector
from kelma.text.context_window import WordSequence
from kelma.words.evaluation import EvaluationScores, score_labels, tune_thresholds
from kelma.words.labels import judge

MAX_USES_PER_DECISION = 5
BATCH_SIZE_CASES = 50


@dataclass(frozen=True)
class Evaluation:
    kelma: EvaluationScores
    kelma_tuned: EvaluationScores
    published: EvaluationScores
    published_tuned: EvaluationScores
    other_words: list[Evidence]  # the evidence of all other words in the cases' posts

    def compute_flag_rate(self, thresholds: Thresholds) -> float:
        """Return how many of every 1,000 `other_words` are flagged at `thresholds`."""
        flagged_count = sum(judge(evidence, thresholds)[0] != "normal" for evidence in self.other_words)
        return 1000 * flagged_count / max(len(self.other_words), 1)


def list_reviewed_words() -> list[LabelledWord]:
    """Return a sample of the uses that reviewers' decisions cover, as gold labels."""
    with transaction() as db:
        uses = list_gold_uses(db, MAX_USES_PER_DECISION)
        tokens_by_post = read_tokens(db, [use.id for use in uses])
    token_by_position = {
        (post_id, stored_token.position): stored_token
        for post_id, tokens in tokens_by_post.items()
        for stored_token in tokens
    }
    return [
        LabelledWord(use.text, use.position, stored_token.token.label, stored_token.token.correction)
        for use in uses
        if (stored_token := token_by_position.get((use.id, use.position))) and stored_token.token.reviewed
        # Without a sense, the model's own score selected such a use, so evaluating on it would be circular.
        if stored_token.token.label != "new_meaning" or stored_token.sense_id
    ]


def evaluate_model(cases: Sequence[LabelledWord], report_progress: Callable[[int], None]) -> Evaluation:
    """Score both methods on `cases`, passing the size of each finished batch to `report_progress`.

    The model runs in this process, with no decisions applied.
    """
    from kelma.model.reference_method import ReferenceMethod  # imports torch

    detector = load_detector(None).detector
    method = ReferenceMethod(detector.embedder, detector.featurizer.hypothesis_generator.lexicon.frequencies)
    kelma_evidence, published_evidence, other_evidence = [], [], []
    for start in range(0, len(cases), BATCH_SIZE_CASES):
        batch = cases[start : start + BATCH_SIZE_CASES]
        for case, words in zip(batch, detector.examine([case.text for case in batch], "full"), strict=True):
            kelma_evidence.append(words.pop(case.position)[1])
            other_evidence += [evidence for _, evidence in words]
        published_evidence += method.examine([(WordSequence.from_text(case.text), case.position) for case in batch])
        report_progress(len(batch))
    with transaction() as db:
        thresholds = read_thresholds(db)
    return Evaluation(
        kelma=score_labels(cases, kelma_evidence, thresholds),
        kelma_tuned=tune_thresholds(cases, kelma_evidence, thresholds),
        published=score_labels(cases, published_evidence, Thresholds()),
        published_tuned=tune_thresholds(cases, published_evidence, Thresholds()),
        other_words=other_evidence,
    )
