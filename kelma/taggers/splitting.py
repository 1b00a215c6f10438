"""The stratified split of labelled examples into a train set and a validation set."""

import random
from collections.abc import Mapping, Sequence
from itertools import chain

from kelma.errors import KelmaError
from kelma.taggers.protocol import Example

Group = list[Example]  # A post and its near duplicates, which stay on one side of the split.


def split_stratified(
    groups_by_label: Mapping[str, Sequence[Group]],
    labels: Sequence[str],
    validation_fraction: float,
    rng: random.Random,
    *,
    min_train_count: int,
    min_validation_count: int,
) -> tuple[list[list[Group]], list[Example]]:
    """Return the shuffled train groups of each of `labels`, and the validation examples.

    `validation_fraction` and the minimum counts apply to the groups of each label.
    """
    if len(labels) < 2:
        raise KelmaError(f"A tagger needs posts with at least two labels, and these have {len(labels)}.")
    train_groups, validation_set = list[list[Group]](), list[Example]()
    for label in labels:
        groups = list(groups_by_label.get(label, ()))
        if len(groups) < (min_count := min_train_count + min_validation_count):
            raise KelmaError(
                f"The label {label!r} needs at least {min_count} different posts, apart from links and handles, "
                f"and has {len(groups)}."
            )
        rng.shuffle(groups)
        validation_count = min(
            max(round(validation_fraction * len(groups)), min_validation_count), len(groups) - min_train_count
        )
        validation_set += chain.from_iterable(groups[:validation_count])
        train_groups.append(groups[validation_count:])
    return train_groups, validation_set
