"""The bundled correction parameters, on the tiny model with no baseline. The model's random scores add only noise."""

import pytest

from kelma import Detector
from kelma.errors import KelmaError
from kelma.fitting.corrections import FittingConfig, fit_correction_parameters
from kelma.parameters.neural_classifier import NeuralClassifier, TrainingConfig
from kelma.samples import load_sample_typos
from kelma.text.normalization import normalize_orthography
from kelma.words.correction_features import FEATURE_NAMES
from kelma.words.posterior import load_correction_model


@pytest.fixture(scope="module")
def detector(tiny_model):
    return Detector(tiny_model)


@pytest.fixture(scope="module")
def outcomes(detector):
    """The confidence of each correction in the bundled labelled posts, and whether it is right."""
    posts, results = load_sample_typos(), []
    for post, tokens in zip(posts, detector.analyze([post["text"] for post in posts], "fast"), strict=True):
        expected = {word["word"]: normalize_orthography(word["correction"]) for word in post["words"]}
        corrected = [token for token in tokens if token.label == "misspelled"]
        results += [
            (token.confidence, normalize_orthography(token.correction) == expected.get(token.text))
            for token in corrected
        ]
    return results


def test_precision_and_recall_on_bundled_labels(outcomes):
    right_count = sum(is_right for _, is_right in outcomes)
    assert right_count >= 0.9 * len(outcomes)
    assert right_count >= 0.7 * sum(len(post["words"]) for post in load_sample_typos())


def test_confident_corrections_are_right(outcomes):
    confident = [is_right for confidence, is_right in outcomes if confidence >= 0.9]
    assert sum(confident) >= max(0.95 * len(confident), 15)


@pytest.mark.parametrize("depth", ["fast", "full"])
def test_obvious_typo_is_corrected_confidently(detector, depth):
    [tokens] = detector.analyze(["خلصنا المشتروع بتاع التخرج"], depth)
    assert [token.correction for token in tokens] == [None, "المشروع", None, None]
    assert tokens[1].confidence > 0.9


@pytest.mark.parametrize("word", ["فالدنيا", "يبابا", "معاي", "سىء", "عاللي", "يجماعه", "حجات"])
def test_egyptian_spelling_is_not_corrected(detector, word):
    [tokens] = detector.analyze([f"والله {word} كده"], "fast")
    assert tokens[1].correction is None


def test_short_listed_word_is_not_corrected_without_support_from_baseline(detector):
    [tokens] = detector.analyze(["بطل هبد يا عم"], "fast")
    assert tokens[1].correction is None


@pytest.mark.parametrize(("word", "expected"), [("تلقاىئيا", "تلقاييا"), ("بااقل", "باقل")])
def test_stray_letter_is_not_accepted_as_intentional_spelling(detector, word, expected):
    corrections = detector.featurizer.hypothesis_generator.get_hypotheses(word).corrections
    assert expected in [normalize_orthography(correction.text) for correction in corrections]


@pytest.mark.slow
def test_fitting_returns_loadable_parameters(detector):
    config = FittingConfig(opportunity_post_count=20, max_rescored_words=5, training=TrainingConfig(1, epoch_count=30))
    parameters = fit_correction_parameters(load_sample_typos(), detector, config)
    rates = parameters["error_model"]
    assert rates["substitution same_row"][""] > 10 * rates["substitution other"][""]
    classifier = NeuralClassifier.from_parameters(parameters["correction_model"]["classifier"], FEATURE_NAMES)
    bundled = load_correction_model()
    assert len(classifier.hidden_biases) == len(bundled.classifier.hidden_biases) + config.training.hidden_size
    assert parameters["correction_model"]["pattern_weights"].keys() >= bundled.pattern_weights.keys()


def test_fitting_rejects_too_few_typos(detector):
    with pytest.raises(KelmaError, match="at least 20 corrected typos, got 3"):
        fit_correction_parameters(load_sample_typos()[:3], detector)
