import pytest

from kelma.errors import KelmaError
from kelma.taggers.finetune.dataset import split_examples
from kelma.taggers.protocol import Example
from tests.support.tiny_encoders import make_cue_examples


def test_split_drops_duplicates_that_differ_by_links_and_mentions():
    examples = make_cue_examples(300)
    duplicates = [Example(f"@a {text} https://example.com/1", label) for text, label in examples]
    train_set, validation_set = split_examples(examples + duplicates, 0)
    assert sorted(train_set + validation_set) == sorted(set(examples))


def test_near_duplicates_are_in_the_same_set():
    examples = make_cue_examples(300)
    train_set, validation_set = split_examples(examples + [Example(f"{text} !", label) for text, label in examples], 0)
    assert not {text.rstrip(" !") for text, _ in train_set} & {text.rstrip(" !") for text, _ in validation_set}


def test_both_sets_have_every_label():
    for examples in split_examples(make_cue_examples(300), 0):
        assert {label for _, label in examples} == {"sport", "books", "weather"}


@pytest.mark.parametrize(
    ("examples", "message"),
    [(make_cue_examples(30)[::3], "two labels"), ([*make_cue_examples(30), Example("a", "rare")], "'rare' needs")],
)
def test_insufficient_examples_are_refused(examples, message):
    with pytest.raises(KelmaError, match=message):
        split_examples(examples, 0)
