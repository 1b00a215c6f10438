"""The bundled word classifier, on the tiny model with no baseline. The model's random embeddings add only noise."""

from collections import Counter

import pytest

from kelma import Detector
from kelma.records import WORD_CLASSES
from kelma.samples import load_class_examples
from kelma.words.roots import count_root_derivations


@pytest.fixture(scope="module")
def detector(tiny_model):
    return Detector(tiny_model)


@pytest.fixture(scope="module")
def confusion(detector):
    """The count of each pair of expected and predicted class, over every second bundled post."""
    posts, counts = load_class_examples()[::2], Counter()
    for post, examined in zip(posts, detector.examine([post["text"] for post in posts]), strict=True):
        labels = {word["word"]: word["label"] for word in post["words"]}
        for span, evidence in examined:
            if evidence.class_probabilities:
                _, predicted = max(zip(evidence.class_probabilities, WORD_CLASSES, strict=True))
                counts[labels.get(span.word, "ordinary"), predicted] += 1
    return counts


@pytest.mark.parametrize(("word_class", "min_f1"), [("novel", 0.75), ("name", 0.7), ("ordinary", 0.85)])
def test_f1_on_bundled_labels(confusion, word_class, min_f1):
    total = sum(count * pair.count(word_class) for pair, count in confusion.items())
    assert 2 * confusion[word_class, word_class] / total > min_f1


def test_listed_loanword_is_novel(detector):
    assert detector.analyze(["نزلت الابلكيشن امبارح"], "fast")[0][1].label == "novel"


def test_native_stem_has_root_derivations():
    assert count_root_derivations("غسول") > 4 > (count_root_derivations("كرينج") or 0)
