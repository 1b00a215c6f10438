"""Rank the `novel` queue by the probability that a term is a new word."""

from kelma.terms.classification.classifier import Classification
from kelma.terms.classification.feedback import FeedbackModel, encode_features
from kelma.terms.ranking.reasons import REASONS, Ranking
from kelma.terms.ranking.term_statistics import count_contexts

MIN_NOVEL_PROBABILITY = 0.015


def rank_novel(word: str, classification: Classification, feedback_model: FeedbackModel) -> Ranking | None:
    """Rank the term `word` by its `classification` and the `feedback_model`, or return None if it is too unlikely."""
    if classification.queue_probability < MIN_NOVEL_PROBABILITY:
        return None
    occurrences, features = classification.evidence.occurrences, encode_features(word, classification)
    reason = REASONS["probable_novel" if classification.word_class == "novel" else "possible_novel"]
    values = {"posts": len(occurrences), "contexts": count_contexts(occurrences)}
    return Ranking(feedback_model.compute_scores([features])[0], reason, values, features)
