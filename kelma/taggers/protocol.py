"""The interface that the taggers of every method implement. This module does not import torch."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from safetensors import SafetensorError

from kelma.errors import KelmaError

ModelFiles = Mapping[str, bytes]  # A serialized model: JSON and safetensors, which run no code when loaded.
# Takes the current step's name and the fraction of the training that is done.
ProgressCallback = Callable[[str, float], None]


class Example(NamedTuple):
    text: str
    label: str


class Tagger(Protocol):
    @property
    def labels(self) -> Sequence[str]: ...

    def predict_probabilities(self, texts: Sequence[str]) -> np.ndarray:
        """Return the label probabilities of `texts`, with a row for each text and a column for each label."""

    def to_files(self) -> ModelFiles:
        """Serialize the model, as file contents by name."""


@dataclass(frozen=True)
class TrainingResult:
    tagger: Tagger
    report: dict[str, Any]  # JSON


@contextlib.contextmanager
def wrap_load_errors() -> Iterator[None]:
    """Convert the errors that damaged or incomplete model files raise in the block to a `KelmaError`."""
    try:
        yield
    except (KeyError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
        raise KelmaError("The tagger's files are damaged or incomplete. Train it again.") from error
