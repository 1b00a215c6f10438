"""The trained ensemble: its estimators, their blend, and its serialization."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from kelma.errors import KelmaError
from kelma.taggers.ensemble.blending import Blend
from kelma.taggers.ensemble.estimators import ESTIMATOR_SPECS, Estimator
from kelma.taggers.ensemble.features import PostFeatures
from kelma.taggers.protocol import ModelFiles, wrap_load_errors

FORMAT_VERSION = 1  # Increment it when the features or the architectures change, which invalidates saved weights.
MANIFEST_FILENAME = "ensemble.json"
CHUNK_SIZE_POSTS = 1000  # limits the memory that n-grams take


class Member(NamedTuple):
    name: str
    estimator: Estimator
    blend: Blend  # calibrates this estimator's own scores


class Predictions(NamedTuple):
    """The label probabilities of a batch of posts, from the blend and from each member."""

    probabilities: np.ndarray
    member_probabilities: dict[str, np.ndarray]

    @property
    def is_unanimous(self) -> np.ndarray:
        """Whether every member predicts the blend's label, for each post."""
        member_labels = [probabilities.argmax(1) for probabilities in self.member_probabilities.values()]
        return np.all(np.equal(member_labels, self.probabilities.argmax(1)), axis=0)


@dataclass(frozen=True)
class Ensemble:
    labels: Sequence[str]
    members: Sequence[Member]
    blend: Blend

    def predict_probabilities(self, texts: Sequence[str]) -> np.ndarray:
        """Return the blended label probabilities of `texts`."""
        return self.predict_with_members(texts).probabilities

    def predict_with_members(self, texts: Sequence[str]) -> Predictions:
        """Return the label probabilities of `texts` from the blend and from each member."""
        scores = np.concatenate(
            [np.empty((len(self.members), 0, len(self.labels))), *self._iter_chunk_scores(texts)], 1
        )
        member_probabilities = {
            member.name: member.blend.compute_probabilities([member_scores])
            for member, member_scores in zip(self.members, scores, strict=True)
        }
        return Predictions(self.blend.compute_probabilities(list(scores)), member_probabilities)

    def _iter_chunk_scores(self, texts: Sequence[str]) -> Iterator[np.ndarray]:
        """Yield the scores (member, post, label) of each chunk of `texts`."""
        for start in range(0, len(texts), CHUNK_SIZE_POSTS):
            features = PostFeatures.from_texts(texts[start : start + CHUNK_SIZE_POSTS])
            yield np.array([member.estimator.compute_scores(features) for member in self.members])

    def to_files(self) -> ModelFiles:
        """Serialize the ensemble as a JSON manifest and one safetensors file for each member."""
        members = {member.name: asdict(member.blend) for member in self.members}
        manifest = {
            "format": FORMAT_VERSION,
            "labels": list(self.labels),
            "members": members,
            "blend": asdict(self.blend),
        }
        weights = {
            _build_weights_filename(member.name): safetensors.numpy.save(member.estimator.to_arrays())
            for member in self.members
        }
        return {MANIFEST_FILENAME: json.dumps(manifest).encode(), **weights}


def _build_weights_filename(estimator_name: str) -> str:
    """Return the name of the safetensors file that stores the estimator `estimator_name`."""
    return f"{estimator_name.lower().replace(' ', '-')}.safetensors"


@wrap_load_errors()
def load_tagger(files: ModelFiles) -> Ensemble:
    """Deserialize the ensemble that `Ensemble.to_files` wrote to `files`."""
    manifest = json.loads(files[MANIFEST_FILENAME])
    if manifest["format"] != FORMAT_VERSION:
        raise KelmaError("The tagger was saved by another version of kelma. Train it again.")
    members = []
    for name, blend in manifest["members"].items():
        arrays = safetensors.numpy.load(files[_build_weights_filename(name)])
        members.append(Member(name, ESTIMATOR_SPECS[name].restore(**arrays), Blend(**blend)))
    return Ensemble(manifest["labels"], members, Blend(**manifest["blend"]))
