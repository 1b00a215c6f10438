import numpy as np

from kelma.terms.classification.feedback import ENCODED_TYPE, FeedbackModel, fit_feedback_model


def encode_term(log_odds, evidence):
    return np.array((log_odds, evidence, 0, 0), ENCODED_TYPE).tobytes()


def test_score_without_decisions_is_prior_probability():
    assert FeedbackModel().compute_scores([encode_term(0, 1)]) == [0.5]
    assert fit_feedback_model(()).compute_scores([encode_term(0, 1)]) == [0.5]


def test_decisions_reverse_order_that_they_contradict():
    accepted, rejected = encode_term(-1, 1), encode_term(1, -1)
    model = fit_feedback_model(((accepted, True), (rejected, False)) * 3)
    accepted_score, rejected_score = model.compute_scores([accepted, rejected])
    assert accepted_score > 0.5 > rejected_score


def test_decision_moves_similar_term_more_than_dissimilar_one():
    model = fit_feedback_model(((encode_term(0, 1), False),))
    similar_score, dissimilar_score = model.compute_scores([encode_term(0, 0.8), encode_term(0, -2)])
    assert similar_score < 0.35 < 0.45 < dissimilar_score


def test_empty_queue_has_no_scores():
    assert fit_feedback_model(((encode_term(0, 1), False),)).compute_scores([]) == []
