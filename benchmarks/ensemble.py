"""Run an ablation study of the ensemble tagger on your own labelled posts.

    python -m benchmarks.ensemble FILE --labels 100 --labels 1000

FILE is split at random into a small train set, a pool with hidden labels, and a test set. Each component is added
alone to the two linear estimators, on the same splits.
"""

import random
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from sklearn.metrics import f1_score

from kelma.formats.archives import create_input_file
from kelma.formats.columns import Problem
from kelma.formats.labelled_posts import read_labelled_texts
from kelma.taggers.ensemble import Options, get_pool_labels, train_tagger
from kelma.taggers.ensemble.features import build_duplicate_key, tokenize_text
from kelma.taggers.protocol import Example

BASE_OPTIONS = Options(self_label=False, gru=False, search=False, augment=False, held_out=0)
CONFIGURATIONS = {
    "linear": BASE_OPTIONS,
    "search": replace(BASE_OPTIONS, search=True),
    "gru": replace(BASE_OPTIONS, gru=True),
    "self-label": replace(BASE_OPTIONS, self_label=True),
    "augment": replace(BASE_OPTIONS, augment=True),
    "all-three": replace(BASE_OPTIONS, search=True, gru=True, self_label=True),
}
COLUMNS = ("Accuracy", "Macro F1", "Surest 84%", "Confidence", "Pool labelled", "Pool precision", "CPU seconds")


def _read_examples(path: Path) -> list[Example]:
    """Return the labelled examples in `path` without near duplicates, so that no test post leaks into training."""
    rows = list(read_labelled_texts(create_input_file(path, path.name), {}))
    if problem := next((row for row in rows if isinstance(row, Problem)), None):
        raise click.ClickException(str(problem))
    labelled = [Example(row.text, str(row.label)) for row in rows if row.label is not None]
    return list({build_duplicate_key(tokenize_text(example.text)): example for example in labelled}.values())


def _evaluate_options(
    train_set: list[Example], pool: list[Example], test_set: list[Example], options: Options
) -> list[float]:
    """Train on `train_set` and `pool` with `options`, and return the value of each of `COLUMNS`."""
    start = time.process_time()
    result = train_tagger(train_set, [example.text for example in pool], options, lambda *_: None)
    seconds = time.process_time() - start
    probabilities = result.tagger.predict_probabilities([example.text for example in test_set])
    expected = [example.label for example in test_set]
    predicted, confidence = np.array(result.tagger.labels)[probabilities.argmax(1)], probabilities.max(1)
    is_correct, most_confident = predicted == expected, np.argsort(-confidence)[: int(0.84 * len(test_set))]
    pool_correct = [
        pseudo_label.label == example.label
        for pseudo_label, example in zip(get_pool_labels(result), pool, strict=True)
        if pseudo_label
    ]
    fractions = [
        is_correct.mean(),
        f1_score(expected, predicted, average="macro"),
        is_correct[most_confident].mean(),
        confidence.mean(),
    ]
    fractions += [len(pool_correct) / len(pool), np.mean(pool_correct) if pool_correct else np.nan]
    return [*(100 * fraction for fraction in fractions), seconds]


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--labels", "sizes", multiple=True, default=[100, 1000], help="Size of the train set.")
@click.option("--pool", default=1500, type=click.IntRange(1), show_default=True)
@click.option("--test", default=1500, type=click.IntRange(2), show_default=True)
@click.option("--repeats", default=3, type=click.IntRange(1), show_default=True, help="Splits to average over.")
@click.option("--recipe", "recipes", multiple=True, type=click.Choice(CONFIGURATIONS), default=list(CONFIGURATIONS))
@click.option("--model", help="The masked language model for augmentation.")
def main(file: Path, sizes: list[int], pool: int, test: int, repeats: int, recipes: list[str], model: str) -> None:
    examples = _read_examples(file)
    if (required_count := max(sizes) + pool + test) > len(examples):
        raise click.ClickException(
            f"--labels, --pool and --test need {required_count:,} distinct posts, but {file} has {len(examples):,}."
        )
    print(dict(Counter(example.label for example in examples)))
    print("| Labels | Recipe |", " | ".join(COLUMNS), "|\n" + "| --- " * (len(COLUMNS) + 2) + "|")
    shuffles = [random.Random(seed).sample(examples, len(examples)) for seed in range(repeats)]
    for size in sizes:
        for name in recipes:
            options = replace(CONFIGURATIONS[name], model=model)
            runs = [
                _evaluate_options(shuffled[-size:], shuffled[:pool], shuffled[pool : pool + test], options)
                for shuffled in shuffles
            ]
            print(f"| {size:,} | {name} |", " | ".join(f"{mean:.1f}" for mean in np.mean(runs, 0)), "|", flush=True)


if __name__ == "__main__":
    main()
