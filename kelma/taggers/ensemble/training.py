"""The self-training loop: augment minority labels, fit, pseudo-label the pool, and refit."""

import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from kelma.taggers.ensemble.augmentation import Augmenter
from kelma.taggers.ensemble.dataset import FOLD_COUNT, Dataset, TrainingExample, split_examples
from kelma.taggers.ensemble.estimators import ESTIMATOR_SPECS, Hyperparameters
from kelma.taggers.ensemble.fitting import CrossValidator
from kelma.taggers.ensemble.model import Ensemble
from kelma.taggers.ensemble.options import MIN_POSTS_FOR_GRU, Options
from kelma.taggers.ensemble.pseudo_labels import PseudoLabel, PseudoLabels
from kelma.taggers.ensemble.report import compute_round_metrics, compute_validation_metrics, format_summary
from kelma.taggers.protocol import Example, ProgressCallback, TrainingResult

MAX_POOL_POSTS_PER_ROUND = 10_000  # added to the train set, so a large pool costs little beyond prediction
SEARCH_PROGRESS_FRACTION = 0.3


@dataclass(frozen=True)
class SelfTrainingResult(TrainingResult):
    pool: Sequence[PseudoLabel | None]


def train_tagger(
    examples: Sequence[Example], pool: Sequence[str], options: Options, progress: ProgressCallback
) -> TrainingResult:
    """Train an ensemble on `examples`, pseudo-labelling the `pool` in each of `options.rounds`."""
    rng = random.Random(options.seed)
    split = split_examples(examples, options.held_out, rng)
    augmenter = (
        Augmenter(options.model, [example.text for example in split.train_set], rng) if options.augment else None
    )
    supervised, dataset = CrossValidator(split.train_set, options.seed), Dataset(split)
    hyperparameters = _select_hyperparameters(supervised, options, progress)
    # The validation set is pseudo-labelled like the pool, to estimate the precision of the pool's labels.
    pool_labels = PseudoLabels(pool)
    validation_labels = PseudoLabels([example.text for example in split.validation_set])

    def fit_round(step: str, rounds_done: int) -> Ensemble:
        progress(step, SEARCH_PROGRESS_FRACTION + (1 - SEARCH_PROGRESS_FRACTION) * rounds_done / (options.rounds + 2))
        if augmenter:
            dataset.add_examples(augmenter.generate_variants(dataset.examples))
        return CrossValidator(dataset.examples, options.seed).fit_ensemble(split.labels, hyperparameters)

    ensemble, rounds = fit_round("Learning from the labelled posts", 0), []
    for round_number, threshold in enumerate(options.thresholds, 1):
        labelled, previous_size = pool_labels.assign_labels(ensemble, threshold, round_number), len(dataset.examples)
        validation_labels.assign_labels(ensemble, threshold, round_number)
        rounds.append(
            {"round": round_number, "threshold": threshold}
            | compute_round_metrics(pool_labels, validation_labels, split.validation_set, dataset)
        )
        if options.self_label:
            sampled = rng.sample(labelled, min(len(labelled), MAX_POOL_POSTS_PER_ROUND))
            dataset.add_examples(
                TrainingExample(text, label, rng.randrange(FOLD_COUNT), "pool") for text, label in sampled
            )
        if len(dataset.examples) > previous_size:
            ensemble = fit_round(f"Learning from round {round_number} of {options.rounds}", round_number)
    if dataset.count_examples("pool"):
        progress("Calibrating", 1 - (1 - SEARCH_PROGRESS_FRACTION) / (options.rounds + 2))
        ensemble = CrossValidator(dataset.examples, options.seed).recalibrate_ensemble(
            ensemble, supervised, hyperparameters
        )

    report = {
        "options": asdict(options),
        "settings": hyperparameters,
        "posts": {origin: dataset.count_examples(origin) for origin in ("given", "pool", "augmented")},
        "pool": len(pool),
        "rounds": rounds,
        "held_out": compute_validation_metrics(ensemble, split.validation_set),
    }
    progress("Trained", 1.0)
    return SelfTrainingResult(ensemble, report | {"summary": format_summary(report)}, pool_labels.assignments)


def _select_hyperparameters(
    validator: CrossValidator, options: Options, progress: ProgressCallback
) -> dict[str, Hyperparameters]:
    """Return the hyperparameters of each estimator to train: searched by `validator`, or else the defaults."""
    use_gru = len(validator.labels) >= MIN_POSTS_FOR_GRU if options.gru is None else options.gru
    hyperparameters = {name: spec.grid[0] for name, spec in ESTIMATOR_SPECS.items() if use_gru or name != "GRU"}
    if options.search:
        for index, name in enumerate(hyperparameters):
            progress(f"Searching settings for the {name}", SEARCH_PROGRESS_FRACTION * index / len(hyperparameters))
            hyperparameters[name] = validator.search_hyperparameters(name)
    return hyperparameters


def get_pool_labels(result: TrainingResult) -> Sequence[PseudoLabel | None]:
    """Return the pseudo-label of each pool post in `result`, in order, or None for one that no round labelled."""
    assert isinstance(result, SelfTrainingResult)
    return result.pool
