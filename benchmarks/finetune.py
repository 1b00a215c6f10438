"""Run an ablation study of the fine-tuned tagger on your own labelled posts.

    python -m benchmarks.finetune posts.csv --posts 300 --try head-alone --try bilingual --set language=es

The metric is the F1 of the rarest label. It is printed with its difference from the default and a 95% bootstrap
interval over the test posts. The interval excludes the variance between trainings: vary `--set seed=N` for that.
"""

import contextlib
import json
import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import click
import numpy as np

from kelma.formats.archives import create_input_file
from kelma.formats.labelled_posts import TextRow, read_labelled_texts
from kelma.taggers.ensemble.features import PostFeatures
from kelma.taggers.examples import validate_examples
from kelma.taggers.finetune import Options, fitting, train_tagger
from kelma.taggers.finetune.model import preprocess_text
from kelma.taggers.protocol import Example

VARIANTS: dict[str, dict[str, Any]] = {
    "head-alone": {"frozen_layers": 7, "tuned_layers": 0},
    "all-layers": {"frozen_layers": 0, "tuned_layers": 99},
    "every-example": {},
    "mbert": {"model": "google-bert/bert-base-multilingual-cased"},
    "back-translation": {"augment": "back-translation"},
    "bilingual": {"bilingual": True},
}
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(help=__doc__)
@click.argument("file", type=EXISTING_FILE)
@click.option("--test", type=EXISTING_FILE, help="The test set. By default, a quarter of FILE.")
@click.option("--posts", type=click.IntRange(20), help="Maximum size of the train set.")
@click.option("--test-posts", type=click.IntRange(20), help="Maximum size of the test set.")
@click.option("--try", "variants", type=click.Choice(list(VARIANTS)), multiple=True, help="A variant to train as well.")
@click.option("--set", "settings", metavar="OPTION=VALUE", multiple=True, help="An option for every variant.")
def main(file: Path, test: Path | None, posts: int, test_posts: int, variants: list[str], settings: list[str]) -> None:
    examples = _read_shuffled_examples(file)
    train_set, test_set = (
        (examples, _read_shuffled_examples(test))
        if test
        else (examples[len(examples) // 4 :], examples[: len(examples) // 4])
    )
    train_set, test_set = train_set[:posts], test_set[:test_posts]
    label = Counter(example_label for _, example_label in train_set).most_common()[-1][0]
    expected = np.array([example_label == label for _, example_label in test_set])
    options = Options(**dict(map(_parse_setting, settings)))
    print(
        f"F1 of {label!r}, trained on {len(train_set)} posts and scored on {len(test_set)}, "
        f"of which {expected.sum()} have it"
    )
    default_predicted = None
    with tempfile.TemporaryDirectory() as directory:  # shared, so that the variants reuse translations
        for variant in ("default", *variants):
            with patch.object(
                fitting,
                "MIN_SAMPLING_PROBABILITY",
                1 if variant == "every-example" else fitting.MIN_SAMPLING_PROBABILITY,
            ):
                start, variant_options = time.process_time(), replace(options, **VARIANTS.get(variant, {}))
                result = train_tagger(train_set, variant_options, lambda *_: None, Path(directory))
            cost = f"{time.process_time() - start:.0f} CPU s, kept epoch {result.report['best_epoch']}"
            (Path(directory) / "state.safetensors").unlink()
            for name, scores in _iter_ablation_scores(result.tagger, [preprocess_text(text) for text, _ in test_set]):
                predicted = scores.argmax(1) == result.tagger.labels.index(label)
                default_predicted = predicted if default_predicted is None else default_predicted
                comparison = _format_f1_comparison(predicted, default_predicted, expected)
                print(f"{name or variant:<22}{comparison}  {'' if name else cost}", flush=True)


def _iter_ablation_scores(tagger: Any, texts: list[str]) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the scores of `tagger` for `texts`, and then its scores without each of its components."""
    english = tagger.translator.translate_texts(texts) if tagger.options.bilingual else []
    scores = [
        tagger.compute_scores(tagger.encode_posts(texts, english)),
        tagger.ngram_model.compute_scores(PostFeatures.from_texts(texts)),
    ]
    yield "", tagger.blend.compute_probabilities(scores)
    yield "  threshold not tuned", tagger.blend.compute_logits(scores) - tagger.blend.bias
    yield "  encoder alone", scores[0]
    yield "  n-grams alone", scores[1]


def _format_f1_comparison(predicted: np.ndarray, default_predicted: np.ndarray, expected: np.ndarray) -> str:
    """Format the F1 of `predicted`, and its difference from `default_predicted` with a 95% bootstrap interval."""
    resamples = np.random.default_rng(0).integers(len(expected), size=(1000, len(expected)))
    low, high = np.quantile(
        _compute_f1(predicted[resamples], expected[resamples])
        - _compute_f1(default_predicted[resamples], expected[resamples]),
        [0.025, 0.975],
    )
    f1 = _compute_f1(predicted, expected)
    return f"{f1:.3f}  {f1 - _compute_f1(default_predicted, expected):+.3f} ({low:+.3f} to {high:+.3f})"


def _compute_f1(predicted: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return the F1 of the boolean array `predicted` along its last axis."""
    return 2 * (predicted & expected).sum(-1) / np.maximum(predicted.sum(-1) + expected.sum(-1), 1)


def _read_shuffled_examples(path: Path) -> list[Example]:
    """Return the distinct labelled examples in `path`, shuffled with a fixed seed."""
    rows = list(read_labelled_texts(create_input_file(path, str(path)), {}))
    if problem := next((row for row in rows if not isinstance(row, TextRow)), None):
        raise click.ClickException(str(problem))
    examples = list(dict.fromkeys(validate_examples((row.text, row.label) for row in rows if row.label is not None)))
    return random.Random(0).sample(examples, len(examples))


def _parse_setting(assignment: str) -> tuple[str, Any]:
    """Parse `OPTION=VALUE`. The value is JSON if it parses, and otherwise a string."""
    name, _, value = assignment.partition("=")
    with contextlib.suppress(ValueError):
        return name, json.loads(value)
    return name, value


if __name__ == "__main__":
    main()
