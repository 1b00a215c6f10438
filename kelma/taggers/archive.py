"""The tagger file: a zip archive of JSON and safetensors. Reading it runs no code and extracts nothing to disk."""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from kelma.errors import KelmaError
from kelma.taggers.protocol import ModelFiles

FileOrPath = str | os.PathLike[str] | IO[bytes]

FORMAT_VERSION = 1
METHODS = ("ensemble", "finetune")  # the names of the subpackages that implement them
MANIFEST_FILENAME = "tagger.json"
POOL_FILENAME = "pool.json"
MODEL_PREFIX = "model/"


@dataclass(frozen=True)
class Manifest:
    method: str
    labels: list[str]
    report: dict[str, Any]


@dataclass(frozen=True)
class PoolLabel:
    """The ensemble's pseudo-label for one pool text. `label` is None if no round labelled the text."""

    text: str
    label: str | None = None
    confidence: float | None = None
    round: int | None = None


def write_archive(file: FileOrPath, manifest: Manifest, model_files: ModelFiles, pool: list[PoolLabel]) -> None:
    """Write `manifest`, `model_files` and the `pool` labels to `file` as an uncompressed zip archive."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(MANIFEST_FILENAME, json.dumps({"format": FORMAT_VERSION} | vars(manifest)))
        archive.writestr(POOL_FILENAME, json.dumps([vars(entry) for entry in pool], ensure_ascii=False))
        for name, content in model_files.items():
            archive.writestr(MODEL_PREFIX + name, content)


def read_manifest(file: FileOrPath) -> Manifest:
    """Return the manifest of the tagger in `file`, refusing an unknown format version or method."""
    with _open_archive(file) as archive:
        manifest = json.loads(archive.read(MANIFEST_FILENAME))
        if manifest["format"] != FORMAT_VERSION or manifest["method"] not in METHODS:
            raise KelmaError("That tagger was saved by another version of kelma. Upgrade kelma, or train it again.")
        return Manifest(manifest["method"], list(map(str, manifest["labels"])), dict(manifest["report"]))


def read_model_files(file: FileOrPath) -> ModelFiles:
    """Return the contents of the model's files in the archive `file`, by name."""
    with _open_archive(file) as archive:
        return {
            name.removeprefix(MODEL_PREFIX): archive.read(name)
            for name in archive.namelist()
            if name.startswith(MODEL_PREFIX)
        }


def read_pool(file: FileOrPath) -> list[PoolLabel]:
    """Return the pool texts and their pseudo-labels from the archive `file`."""
    with _open_archive(file) as archive:
        return [PoolLabel(**entry) for entry in json.loads(archive.read(POOL_FILENAME))]


@contextmanager
def _open_archive(file: FileOrPath) -> Iterator[zipfile.ZipFile]:
    """Open the zip archive `file`, and convert any parsing error in the block to a `KelmaError`.

    Compressed and encrypted members are refused, so reading needs no more memory than the file's size.
    """
    try:
        with zipfile.ZipFile(file) as archive:
            if any(member.compress_type != zipfile.ZIP_STORED or member.flag_bits & 1 for member in archive.infolist()):
                raise zipfile.BadZipFile
            yield archive
    except (zipfile.BadZipFile, EOFError, LookupError, TypeError, ValueError) as error:
        raise KelmaError("That file is not a tagger as kelma saves one, or it is damaged.") from error
