"""Split labelled posts into cross-validation folds and a validation set, keeping near duplicates together."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from kelma.taggers.ensemble.features import Words, build_duplicate_key, tokenize_text
from kelma.taggers.protocol import Example
from kelma.taggers.splitting import split_stratified

FOLD_COUNT = 3
MAX_VALIDATION_POSTS = 1000


class TrainingExample(NamedTuple):
    text: str
    label: int
    fold: int
    origin: Literal["given", "pool", "augmented"] = "given"


class DataSplit(NamedTuple):
    labels: list[str]
    train_set: list[TrainingExample]
    validation_set: list[Example]


def split_examples(examples: Sequence[Example], validation_fraction: float, rng: random.Random) -> DataSplit:
    """Split `examples` by label into a train set with folds and a validation set of `validation_fraction`."""
    labels = sorted({example.label for example in examples})
    fraction = min(validation_fraction, MAX_VALIDATION_POSTS / max(len(examples), 1))
    train_groups, validation_set = split_stratified(
        group_duplicates_by_label(examples), labels, fraction, rng, min_train_count=FOLD_COUNT, min_validation_count=0
    )
    train_set = [
        TrainingExample(text, labels.index(label), index % FOLD_COUNT)
        for groups in train_groups
        for index, group in enumerate(groups)
        for text, label in group
    ]
    return DataSplit(labels, train_set, validation_set)


def group_duplicates_by_label(examples: Sequence[Example]) -> defaultdict[str, list[list[Example]]]:
    """Group the near duplicates in `examples`, and return the groups by label.

    A group with several labels is assigned to the rarest, which has the fewest examples.
    """
    groups, groups_by_label = defaultdict[Words, list[Example]](list), defaultdict[str, list[list[Example]]](list)
    for words, example in _deduplicate_examples(examples).items():
        groups[build_duplicate_key(words)].append(example)
    label_counts = Counter(example.label for example in examples)
    for group in groups.values():
        groups_by_label[min((example.label for example in group), key=label_counts.__getitem__)].append(group)
    return groups_by_label


def _deduplicate_examples(examples: Sequence[Example]) -> dict[Words, Example]:
    """Return one of `examples` for each distinct token sequence, with the majority label of its duplicates."""
    duplicates = defaultdict[Words, list[Example]](list)
    for example in examples:
        duplicates[tokenize_text(example.text)].append(example)
    return {
        words: Example(group[0].text, Counter(example.label for example in group).most_common(1)[0][0])
        for words, group in duplicates.items()
    }


class Dataset:
    """The growing train set. It refuses near duplicates of its own posts and of validation posts."""

    def __init__(self, split: DataSplit) -> None:
        self.examples = list(split.train_set)
        texts = [example.text for example in split.train_set] + [example.text for example in split.validation_set]
        self.seen_keys = {build_duplicate_key(tokenize_text(text)) for text in texts}

    def add_examples(self, examples: Iterable[TrainingExample]) -> None:
        """Add those `examples` that have words and are not near duplicates of a known post."""
        for example in examples:
            if (key := build_duplicate_key(tokenize_text(example.text))) and key not in self.seen_keys:
                self.seen_keys.add(key)
                self.examples.append(example)

    def count_examples(self, origin: str) -> int:
        """Return the number of examples that have `origin`."""
        return sum(example.origin == origin for example in self.examples)
