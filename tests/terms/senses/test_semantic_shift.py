"""The model's evidence, on synthetic vectors."""

from kelma.terms.senses.semantic_shift import MAX_MISFIT, compute_shift_features
from tests.support.sense_corpus import generate_samples

REFERENCE = generate_samples(1, 18, False)


def test_other_sense_is_separated():
    assert compute_shift_features(generate_samples(2, 14, True), REFERENCE)["separation"] > 0.8


def test_same_sense_is_not_separated():
    assert abs(compute_shift_features(generate_samples(1, 14, True), REFERENCE)["separation"]) < 0.3


def test_misfit_is_capped():
    assert compute_shift_features(generate_samples(1, 14, True, log_prob=-50), REFERENCE)["misfit"] == MAX_MISFIT
