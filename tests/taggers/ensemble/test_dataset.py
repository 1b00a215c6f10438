import random
from collections import Counter

import pytest

from kelma.taggers.ensemble import Options, fitting, train_tagger
from kelma.taggers.ensemble.augmentation import Augmenter
from kelma.taggers.ensemble.dataset import split_examples
from kelma.taggers.ensemble.features import PostFeatures, build_duplicate_key, tokenize_text
from kelma.taggers.protocol import Example
from tests.support.tagger_examples import get_texts, ignore_progress, make_examples


def get_duplicate_key(text):
    return build_duplicate_key(tokenize_text(text))


def add_near_duplicates(examples):
    return examples + [Example(f"RT @someone: {text}!! https://example.org/1", label) for text, label in examples]


@pytest.mark.parametrize("seed", range(5))
def test_near_duplicates_share_fold_or_validation_set(seed):
    split = split_examples(add_near_duplicates(make_examples(20, seed=seed)), 0.2, random.Random(seed))
    assignments = {(get_duplicate_key(example.text), example.fold) for example in split.train_set}
    assignments |= {(get_duplicate_key(example.text), None) for example in split.validation_set}
    assert len(assignments) == len(dict(assignments)) == 60
    assert set(Counter(example.label for example in split.validation_set).values()) == {8}


def test_duplicates_collapse_to_majority_label():
    duplicates = [Example("عادي", label) for label in ("abuse", "praise", "praise")]
    split = split_examples(make_examples(3) + duplicates, 0, random.Random(0))
    assert [split.labels[example.label] for example in split.train_set if example.text == "عادي"] == ["praise"]


def test_validation_posts_do_not_leak_into_training(monkeypatch, tiny_model):
    examples, seen_texts = add_near_duplicates(make_examples(40)[:100]), []
    monkeypatch.setattr(
        fitting,
        "PostFeatures",
        type("Spy", (), {"from_texts": lambda batch: seen_texts.extend(batch) or PostFeatures.from_texts(batch)}),
    )
    mask_words = Augmenter._mask_words
    monkeypatch.setattr(
        Augmenter, "_mask_words", lambda self, example: seen_texts.append(example.text) or mask_words(self, example)
    )
    options = Options(gru=False, augment=True, model=tiny_model, rounds=2, threshold=0.5)

    report = train_tagger(
        examples, [f"{text} 🙂" for text in get_texts(examples + make_examples(5, seed=1))], options, ignore_progress
    ).report

    validation_set = split_examples(examples, options.held_out, random.Random(options.seed)).validation_set
    assert report["held_out"]["posts"] == len(validation_set) > 0
    assert min(report["posts"].values()) > 0
    assert set(map(get_duplicate_key, seen_texts)).isdisjoint(map(get_duplicate_key, get_texts(validation_set)))
