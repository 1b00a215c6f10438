"""Fit the error model and the correction model to labelled posts."""

import itertools
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.feature_extraction import DictVectorizer

from kelma.errors import KelmaError
from kelma.model.calibration import Calibration
from kelma.model.context_features import ContextFeaturizer
from kelma.model.inference import InferencePipeline, WordState, build_word_states
from kelma.parameters.neural_classifier import TrainingConfig, fit_neural_classifier
from kelma.text.normalization import normalize_orthography
from kelma.text.tokenization import tokenize
from kelma.words.baseline import Baseline
from kelma.words.correction_features import FEATURE_NAMES
from kelma.words.edit_patterns import list_edit_patterns
from kelma.words.error_model import fit_error_model
from kelma.words.posterior import CorrectionModel, load_correction_model
from kelma.words.synthetic_typos import insert_typo

if TYPE_CHECKING:
    from kelma.detector import Detector

# `text`, and `words`: for each word that is not ordinary, its `word`, its `label` and any `correction`.
LabelledText = Mapping[str, Any]

RESCORED_RANGE = (0.15, 0.65)  # of a best correction's probability, where the masked model is most informative
DEFAULT_TRAINING = TrainingConfig(network_count=5, hidden_size=24, l2_penalty=0.07, epoch_count=18, learning_rate=0.002)


@dataclass(frozen=True, slots=True)
class FittingConfig:
    min_typo_count: int = 20
    opportunity_post_count: int = 400  # the posts in which the error model counts each edit's opportunities
    synthetic_fraction: float = 0.25  # of the posts, each of which gets a copy with one synthetic typo
    synthetic_weight: float = 0.35  # of such a typo, against a real word
    # The fractions of the posts that are also featurized with no baseline and with a small one.
    empty_baseline_fraction: float = 0.15
    small_baseline_fraction: float = 0.08
    small_baseline_post_count: int = 6000
    max_rescored_words: int = 500
    training: TrainingConfig = DEFAULT_TRAINING
    # Average the new networks with those in use, which keeps what they learned. Set to False after changing a feature.
    extends_current_model: bool = True
    min_pattern_count: int = 8
    min_pattern_weight: float = 0.05
    pattern_l2_penalty: float = 6.0


@dataclass(frozen=True, slots=True)
class CorrectionExample:
    """A use of a word with its corrections' features, and whether each correction is right."""

    word: WordState
    rows: np.ndarray
    targets: list[bool]
    weight: float


def fit_correction_parameters(
    posts: Sequence[LabelledText], detector: "Detector", config: FittingConfig = FittingConfig()
) -> dict[str, Any]:
    """Return the parameters `error_model` and `correction_model`, fitted to `posts` with the baseline of `detector`.

    A word labelled `unsure` is skipped, and every word without the label `misspelled` is spelt as intended.
    """
    pairs = [pair for post in posts for pair in _get_corrections(post).items()]
    if len(pairs) < config.min_typo_count:
        raise KelmaError(f"Fitting needs at least {config.min_typo_count} corrected typos, got {len(pairs)}.")
    rng = random.Random(0)
    posts = rng.sample(posts, len(posts))
    error_model = fit_error_model(pairs, list(_iter_bigrams(posts[: config.opportunity_post_count])))

    baseline = detector.baseline.exclude_texts(post["text"] for post in posts)
    featurizer = ContextFeaturizer(detector.scorer, baseline, error_model)
    examples = _build_examples(featurizer, posts, config, rng)
    all_examples = list(examples)
    for texts, fraction in (
        ([], config.empty_baseline_fraction),
        (baseline.sample[: config.small_baseline_post_count], config.small_baseline_fraction),
    ):
        reduced_featurizer = ContextFeaturizer(detector.scorer, Baseline.from_texts(texts), error_model)
        all_examples += _build_examples(reduced_featurizer, rng.sample(posts, int(fraction * len(posts))), config, rng)

    model = fit_correction_model(all_examples, config)
    pipeline = InferencePipeline(featurizer, Calibration.from_bytes(detector.calibration), model)
    rescoring_weight = _fit_rescoring_weight(pipeline, rng.sample(examples, len(examples)), config.max_rescored_words)
    return {
        "error_model": error_model.rates,
        "correction_model": replace(model, rescoring_weight=rescoring_weight).to_parameters(),
    }


def _get_corrections(post: LabelledText) -> dict[str, str]:
    """Return the correction of each misspelled word of `post` that has one."""
    misspelled_words = (word for word in post["words"] if word["label"] == "misspelled")
    return {word["word"]: word["correction"] for word in misspelled_words if word.get("correction")}


def _iter_bigrams(posts: Iterable[LabelledText]) -> Iterator[tuple[str, str]]:
    """Yield each word of `posts` with the next word, or with "" unless only spaces separate them."""
    for post in posts:
        for span, next_span in itertools.zip_longest(spans := tokenize(post["text"]), spans[1:]):
            yield span.word, next_span.word if next_span and next_span.joined else ""


def _build_examples(
    featurizer: ContextFeaturizer, posts: Sequence[LabelledText], config: FittingConfig, rng: random.Random
) -> list[CorrectionExample]:
    """Return an example for each word of `posts` that has candidates, and for synthetic typos in some of them."""
    generator = featurizer.hypothesis_generator
    labelled_words: list[tuple[WordState, str, float]] = []
    for post in posts:
        text, corrections = post["text"], _get_corrections(post)
        skipped = {word["word"] for word in post["words"] if word["label"] in ("unsure", "misspelled")} - {*corrections}
        for word in build_word_states(featurizer, text):
            if (surface_form := text[word.span.start : word.span.end]) not in skipped:
                labelled_words.append((word, corrections.get(surface_form, ""), 1.0))
        if rng.random() < config.synthetic_fraction and (
            typo := insert_typo(text, generator.error_model, generator.lexicon, rng)
        ):
            words = (word for word in build_word_states(featurizer, typo.text) if word.span.start == typo.start)
            labelled_words += [(word, typo.correction, config.synthetic_weight) for word in words]
    return [
        CorrectionExample(
            word,
            np.array(featurizer.correction_featurizer.compute_features(word.sequence, word.index, word.hypotheses)),
            [
                normalize_orthography(other.text) == normalize_orthography(correction)
                for other in word.hypotheses.corrections
            ],
            weight,
        )
        for word, correction, weight in labelled_words
        if word.hypotheses.corrections
    ]


def fit_correction_model(examples: Sequence[CorrectionExample], config: FittingConfig) -> CorrectionModel:
    """Fit the classifier to `examples`, and then the weights of the edit patterns to its residuals."""
    base = load_correction_model() if config.extends_current_model else None
    corrections = [correction for example in examples for correction in example.word.hypotheses.corrections]
    rows = np.vstack([example.rows for example in examples])
    targets = np.concatenate([example.targets for example in examples])
    weights = np.array([example.weight for example in examples for _ in example.targets])
    labels = np.where(targets, "right", "other").tolist()
    classifier = fit_neural_classifier(
        rows, labels, FEATURE_NAMES, config.training, weights, base.classifier if base else None
    )
    model = CorrectionModel(classifier, 0.0, base.pattern_weights if base else {})
    patterns = [list_edit_patterns(correction.edit) for correction in corrections]
    increments = _fit_pattern_weights(patterns, model.compute_log_odds(corrections, rows), targets, weights, config)
    totals = {pattern: model.pattern_weights.get(pattern, 0.0) + value for pattern, value in increments.items()}
    return replace(model, pattern_weights={**model.pattern_weights, **totals})


def _fit_pattern_weights(
    patterns: Sequence[Sequence[str]],
    offsets: np.ndarray,
    targets: np.ndarray,
    sample_weights: np.ndarray,
    config: FittingConfig,
) -> dict[str, float]:
    """Fit a logistic regression of `targets` on each correction's `patterns`, with its log odds in `offsets`."""
    counts = Counter(itertools.chain.from_iterable(patterns))
    vectorizer = DictVectorizer().fit([{key: 1 for key, count in counts.items() if count >= config.min_pattern_count}])
    matrix = vectorizer.transform([dict.fromkeys(row, 1) for row in patterns])

    def compute_loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, penalties = offsets + matrix @ weights, config.pattern_l2_penalty * weights
        loss = sample_weights @ (np.logaddexp(0, log_odds) - targets * log_odds) + penalties @ weights / 2
        return loss, matrix.T @ (sample_weights * (expit(log_odds) - targets)) + penalties

    solution = minimize(compute_loss_and_gradient, np.zeros(matrix.shape[1]), jac=True, method="L-BFGS-B").x
    fitted = zip(vectorizer.feature_names_, solution.round(2).tolist(), strict=True)
    return {pattern: weight for pattern, weight in fitted if abs(weight) >= config.min_pattern_weight}


def _fit_rescoring_weight(pipeline: InferencePipeline, examples: Sequence[CorrectionExample], max_words: int) -> float:
    """Return the weight of the masked model's fit with the least log loss on up to `max_words` ambiguous `examples`."""
    for example in examples:
        corrections = example.word.hypotheses.corrections
        example.word.probabilities = pipeline.correction_model.predict_probabilities(corrections, example.rows)
    lower, upper = RESCORED_RANGE
    ambiguous = [example for example in examples if lower < max(example.word.probabilities) < upper][:max_words]
    fit_gains = [gains for _, gains in pipeline.compute_fits([example.word for example in ambiguous], "fast")]

    def compute_loss(rescoring_weight: float) -> float:
        model, loss = replace(pipeline.correction_model, rescoring_weight=rescoring_weight), 0.0
        for example, gains in zip(ambiguous, fit_gains, strict=True):
            probabilities = np.array(model.rescore_probabilities(example.word.probabilities, gains))
            likelihood = probabilities[example.targets].sum() if any(example.targets) else 1 - probabilities.sum()
            loss -= example.weight * np.log(likelihood)
        return loss

    return min((step / 20 for step in range(31)), key=compute_loss)
