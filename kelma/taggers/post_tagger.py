"""The public tagger API for both methods: train, tag, save and load, with no services."""

import dataclasses
import importlib
import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from kelma.errors import KelmaError
from kelma.taggers import archive
from kelma.taggers.archive import METHODS, FileOrPath, Manifest, PoolLabel
from kelma.taggers.examples import clean_text, validate_examples
from kelma.taggers.protocol import ProgressCallback, Tagger


@dataclass(frozen=True, slots=True)
class Tag:
    """The most probable label of one text."""

    label: str
    confidence: float
    chances: dict[str, float]  # the probability of each label


@dataclass(frozen=True, slots=True)
class Vote:
    """The prediction of one estimator of an ensemble, with its explanation."""

    model: str
    label: str
    confidence: float
    words: dict[str, float]  # weights, by descending magnitude; a negative one is evidence against the label


@dataclass(frozen=True, repr=False)
class PostTagger:
    """A trained post classifier with its training report."""

    method: str
    model: Tagger
    report: dict[str, Any]
    pool: list[PoolLabel] = field(default_factory=list)

    @classmethod
    def train(
        cls,
        examples: Iterable[tuple[str, object]],
        pool: Iterable[str] = (),
        method: str = "ensemble",
        *,
        progress: ProgressCallback = lambda step, fraction_done: None,
        checkpoints: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> "PostTagger":
        """Train a tagger on the (text, label) `examples` and the unlabelled `pool`.

        `options` are the fields of the `method`'s Options. Fine-tuning resumes from the `checkpoints` directory.
        """
        validated, texts = validate_examples(examples), [text for text in map(clean_text, pool) if text]
        if texts and method == "finetune":
            raise KelmaError("Only the ensemble learns from a pool. Leave the pool out, or use that method.")
        package, method_options = import_method(method), _build_options(method, options)
        if method == "finetune":
            with tempfile.TemporaryDirectory(prefix="kelma-") as temp_directory:
                result = package.train_tagger(validated, method_options, progress, Path(checkpoints or temp_directory))
            return cls(method, result.tagger, result.report)
        result = package.train_tagger(validated, texts, method_options, progress)
        labelled_pool = zip(texts, package.get_pool_labels(result), strict=True)
        return cls(
            method,
            result.tagger,
            result.report,
            [PoolLabel(text, *pseudo_label or ()) for text, pseudo_label in labelled_pool],
        )

    @classmethod
    def load(cls, file: FileOrPath) -> "PostTagger":
        """Load the tagger that `save` wrote to `file`, a path or a binary stream."""
        manifest = archive.read_manifest(file)
        model = import_method(manifest.method).load_tagger(archive.read_model_files(file))
        return cls(manifest.method, model, manifest.report, archive.read_pool(file))

    def save(self, file: FileOrPath) -> None:
        """Write the tagger to `file`, a path or a binary stream."""
        archive.write_archive(file, Manifest(self.method, self.labels, self.report), self.model.to_files(), self.pool)

    @property
    def labels(self) -> list[str]:
        return list(self.model.labels)

    def tag(self, texts: Sequence[str]) -> list[Tag]:
        """Return one tag for each of `texts`, in order."""
        if isinstance(texts, str):
            raise TypeError("texts must be a list of texts, got a single string.")
        cleaned, labels = list(map(clean_text, texts)), self.labels
        probabilities = np.asarray(self.model.predict_probabilities(cleaned) if cleaned else [], dtype=float)
        if not np.isfinite(probabilities).all():
            raise KelmaError("The tagger's probabilities are NaN or infinite. Train it again.")
        return [
            Tag(labels[row.argmax()], round(float(row.max()), 6), dict(zip(labels, row.round(6).tolist(), strict=True)))
            for row in probabilities
        ]

    def explain(self, text: str) -> list[Vote]:
        """Return each estimator's label, confidence and most influential words for `text`. Ensembles only."""
        if self.method != "ensemble":
            raise KelmaError("Only an ensemble's votes can be explained, and this tagger was fine-tuned.")
        votes = import_method(self.method).explain_prediction(self.model, clean_text(text))
        return [Vote(model, label, confidence, dict(words)) for model, (label, confidence, words) in votes.items()]


def import_method(method: str) -> ModuleType:
    """Import and return the package of the training `method`. The import is deferred because it loads torch."""
    if method not in METHODS:
        raise KelmaError(f"method must be one of {', '.join(METHODS)}, got {method!r}.")
    return importlib.import_module(f"kelma.taggers.{method}")


def _build_options(method: str, options: dict[str, Any]) -> Any:
    """Return the Options of `method` for the `options` mapping, refusing unknown names."""
    field_names = [option_field.name for option_field in dataclasses.fields(import_method(method).Options)]
    if unknown := options.keys() - field_names:
        raise KelmaError(f"The {method} method has no option {min(unknown)!r}. It has {', '.join(field_names)}.")
    return import_method(method).Options(**options)
