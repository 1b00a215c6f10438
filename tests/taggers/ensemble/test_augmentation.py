import random
from collections import Counter

from kelma.taggers.ensemble.augmentation import Augmenter, sample_source_examples
from kelma.taggers.ensemble.dataset import TrainingExample
from tests.support.tagger_examples import get_texts, make_examples


def test_variant_changes_one_word_and_keeps_label_and_fold(tiny_model):
    minority = [TrainingExample("الجو اليوم جميل 👍", 1, 2), TrainingExample("حلو", 1, 0)]
    examples = [TrainingExample(text, 0, 0) for text in get_texts(make_examples(5))] + minority
    variants = Augmenter(tiny_model, get_texts(examples), random.Random(0)).generate_variants(examples)
    assert len(variants) == 3
    for text, *attributes in variants:
        assert attributes == [1, 2, "augmented"]
        assert sum(new != old for new, old in zip(text.split(), minority[0].text.split(), strict=True)) == 1


def test_oversampling_stops_at_largest_label_or_four_times():
    examples = [TrainingExample("a b", label, 0) for label, size in enumerate([100, 95, 60, 10]) for _ in range(size)]
    examples += [TrainingExample("a c", 3, 0, "augmented")] * 5
    sources = sample_source_examples(examples, random.Random(0))
    assert Counter(example.label for example in sources) == {2: 40, 3: 25}
    assert {example.origin for example in sources} == {"given"}
