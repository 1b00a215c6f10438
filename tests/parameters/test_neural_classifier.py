import numpy as np
import pytest

from kelma.errors import KelmaError
from kelma.parameters.neural_classifier import NeuralClassifier, TrainingConfig, fit_neural_classifier

FEATURES = np.random.default_rng(0).normal(size=(200, 2))
CONFIG = TrainingConfig(network_count=2, l2_penalty=0.01, epoch_count=60, learning_rate=0.05)


@pytest.mark.parametrize("class_count", [2, 3])
def test_stored_classifier_separates_nonlinear_classes(class_count):
    labels = ["third" if class_count == 3 and x > 1 else "same" if x * y > 0 else "opposite" for x, y in FEATURES]
    parameters = fit_neural_classifier(FEATURES, labels, ["x", "y"], CONFIG).to_parameters()
    classifier = NeuralClassifier.from_parameters(parameters, ["x", "y"])
    predicted = np.array(classifier.classes)[classifier.predict_probabilities(FEATURES).argmax(axis=1)]
    assert (predicted == labels).mean() > 0.9


def test_parameters_of_other_features_are_rejected():
    with pytest.raises(KelmaError, match="kelma fit"):
        NeuralClassifier.from_parameters({"feature_names": ["x"]}, ["x", "y"])


def test_fit_with_base_averages_its_logits():
    features = np.random.default_rng(0).normal(size=(40, 2))
    config = TrainingConfig(network_count=1, hidden_size=2, epoch_count=2)
    first, second = (np.where(column > 0, "positive", "negative").tolist() for column in features.T)
    base, other = (fit_neural_classifier(features, labels, ["x", "y"], config) for labels in (first, second))
    averaged = fit_neural_classifier(features, second, ["x", "y"], config, base=base)
    expected = (base.compute_logits(features) + other.compute_logits(features)) / 2
    assert averaged.compute_logits(features) == pytest.approx(expected)
