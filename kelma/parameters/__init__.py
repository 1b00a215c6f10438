"""Learned parameters: one JSON file for each model, which `kelma fit` writes."""

import functools
import hashlib
import json
from pathlib import Path
from typing import Any

from kelma.errors import KelmaError
from kelma.settings import read_parameters_directory

BUNDLED_DIRECTORY = Path(__file__).parent
# The packages whose configuration and data files determine the stored evidence and the grouping of words.
DETECTION_PACKAGES = ("text", "words", "terms/classification")


def find_parameter_file(name: str) -> Path:
    """Return the file of the parameters `name`: the one in KELMA_PARAMETERS if there is one, or else the bundled."""
    path = (read_parameters_directory() or BUNDLED_DIRECTORY) / f"{name}.json"
    return path if path.exists() else BUNDLED_DIRECTORY / path.name


@functools.cache
def load_parameters(name: str) -> Any:
    """Return the parameters `name`. The result is shared, and must not be modified."""
    path = find_parameter_file(name)
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise KelmaError(f"{path} is not valid JSON ({error}). Write it again with `kelma fit`.") from error


def save_parameters(name: str, value: Any, output_directory: Path = BUNDLED_DIRECTORY) -> None:
    """Write `value` as the parameters `name` in `output_directory`, with floats rounded to five digits."""
    rounded = json.loads(json.dumps(value), parse_float=lambda number: float(f"{float(number):.5g}"))
    text = json.dumps(rounded, ensure_ascii=False, separators=(",", ":"))
    (output_directory / f"{name}.json").write_text(text + "\n", "utf-8")
    load_parameters.cache_clear()


def compute_parameters_digest() -> str:
    """Return a hash of the learned parameters in use, and of the files in `DETECTION_PACKAGES`."""
    paths = [find_parameter_file(path.stem) for path in sorted(BUNDLED_DIRECTORY.glob("*.json"))]
    for package in DETECTION_PACKAGES:
        paths += sorted((BUNDLED_DIRECTORY.parent / package).rglob("[!.]*.*"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths if path.suffix != ".pyc")).hexdigest()
