"""Train a fine-tuned tagger and build its report."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from kelma.model.hub import resolve_model_name
from kelma.taggers.ensemble.features import PostFeatures
from kelma.taggers.ensemble.linear import LinearEstimator, fit_logistic_regression
from kelma.taggers.finetune.checkpoints import Checkpoint
from kelma.taggers.finetune.dataset import EncodedDataset, prepare_datasets, split_examples
from kelma.taggers.finetune.fitting import FineTuner
from kelma.taggers.finetune.model import FORMAT_VERSION, FineTunedTagger
from kelma.taggers.finetune.options import Options
from kelma.taggers.finetune.report import compute_label_metrics, format_summary
from kelma.taggers.finetune.threshold import compute_calibrated_loss, tune_blend
from kelma.taggers.protocol import Example, ProgressCallback, TrainingResult

TRANSLATION_PROGRESS_FRACTION = 0.7  # if the options need translation


def train_tagger(
    examples: Sequence[Example], options: Options, progress: ProgressCallback, checkpoint_directory: Path
) -> TrainingResult:
    """Fine-tune a tagger on `examples`.

    It resumes from `checkpoint_directory` if that holds an interrupted training with the same `examples` and `options`.
    """
    train_examples, validation_examples = split_examples(examples, options.seed)
    checkpoint_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    progress("Loading the model", 0)
    tagger = FineTunedTagger(sorted({label for _, label in validation_examples}), _resolve_model_paths(options))
    translation_fraction = TRANSLATION_PROGRESS_FRACTION if options.augment or options.bilingual else 0
    train_set, validation_set = prepare_datasets(
        tagger,
        train_examples,
        validation_examples,
        checkpoint_directory,
        _rescale_progress(0, translation_fraction, progress),
    )

    encoded_data = [(dataset.posts, dataset.label_indices.tolist()) for dataset in (train_set, validation_set)]
    checkpoint = Checkpoint(
        checkpoint_directory,
        [FORMAT_VERSION, asdict(options), [backbone.fingerprint for backbone in tagger.backbones], encoded_data],
    )
    losses = FineTuner(
        tagger, train_set, validation_set, checkpoint, _rescale_progress(translation_fraction, 1, progress)
    ).run_training()
    tagger.ngram_model = _fit_ngram_model(train_set, validation_set, options.seed)
    scores = [
        tagger.compute_scores(validation_set.posts, use_cache=True),
        tagger.ngram_model.compute_scores(PostFeatures.from_texts(validation_set.texts)),
    ]
    tagger.blend = tune_blend(scores, validation_set.label_indices)
    for backbone in tagger.backbones:
        backbone.cache.clear()
    progress("Done", 1)

    report = {
        "options": asdict(tagger.options),
        "examples": {
            "taught": len(train_examples),
            "paraphrases": len(train_set.posts) - len(train_examples),
            "held_out": len(validation_examples),
        },
        "held_out_losses": losses,
        "best_epoch": int(np.argmin(losses)),
        "decision": tagger.serialize_blend(),
        "labels": compute_label_metrics(
            tagger.labels, validation_set.label_indices, tagger.blend.compute_probabilities(scores).argmax(1)
        ),
    }
    return TrainingResult(tagger, report | {"summary": format_summary(report)})


def _fit_ngram_model(train_set: EncodedDataset, validation_set: EncodedDataset, seed: int) -> LinearEstimator:
    """Fit the n-gram model to `train_set`, with the naive Bayes exponent that is best on `validation_set`.

    A label that one keyword determines needs a high exponent, and a sentiment label needs a lower one.
    """
    train_features = PostFeatures.from_texts(train_set.texts)
    validation_features = PostFeatures.from_texts(validation_set.texts)
    candidates = (
        fit_logistic_regression(train_features, train_set.label_indices, seed, cost=10, bayes=bayes)
        for bayes in (0.5, 1, 2)
    )
    return min(
        candidates,
        key=lambda model: compute_calibrated_loss(
            model.compute_scores(validation_features), validation_set.label_indices
        ),
    )


def _resolve_model_paths(options: Options) -> Options:
    """Return `options` with absolute paths for the models that a worker loads, as its working directory differs."""
    option_names = ("model", "english_model", "translator") if options.bilingual else ("model",)
    paths: dict[str, Any] = {option: resolve_model_name(getattr(options, option)) for option in option_names}
    return replace(options, **paths)


def _rescale_progress(start: float, end: float, progress: ProgressCallback) -> ProgressCallback:
    """Return a callback that maps fractions from 0 to 1 to the range from `start` to `end` of `progress`."""
    return lambda step, fraction_done: progress(step, start + (end - start) * fraction_done)
