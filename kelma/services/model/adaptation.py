"""Adapt the database's model to its baseline, and save the result in a directory."""

import heapq
import shutil
import tempfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from kelma.db.engine import transaction
from kelma.db.posts.storage import iter_baseline_texts
from kelma.errors import KelmaError

if TYPE_CHECKING:
    from kelma.model.adaptation import AdaptationResult, TrainingBudget

MAX_SAMPLE_POSTS = 300_000


def sample_baseline_texts() -> list[str]:
    """Return a deterministic sample of at most `MAX_SAMPLE_POSTS` baseline texts."""
    with transaction() as db:
        return heapq.nsmallest(MAX_SAMPLE_POSTS, iter_baseline_texts(db), key=lambda text: zlib.crc32(text.encode()))


def validate_output_directory(output_directory: Path) -> None:
    """Raise KelmaError unless `output_directory` is missing or empty. Workers or taggers may be using a model there."""
    if output_directory.exists() and not (output_directory.is_dir() and not any(output_directory.iterdir())):
        raise KelmaError(f"{output_directory} already exists. Choose a new output directory.")


def adapt_model(
    name: str,
    texts: Sequence[str],
    budget: "TrainingBudget",
    output_directory: Path,
    progress: Callable[[str, float], None],
    revision: str | None = None,
) -> "AdaptationResult":
    """Train the model `name` on `texts` within `budget`, and save it atomically as `output_directory`.

    Nothing is saved unless the held-out loss decreases.
    """
    from kelma.model.adaptation import train_masked_lm  # imports torch

    output_directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix=f".{output_directory.name}-", dir=output_directory.parent
    ) as temporary_directory:
        staging_directory = Path(temporary_directory) / "model"
        result = train_masked_lm(name, texts, budget, staging_directory, progress, revision)
        if not result.after < result.before:
            raise KelmaError(
                f"The held-out loss went from {result.before:.3f} to {result.after:.3f}, so nothing was saved. "
                "Try more text or more time."
            )
        # safetensors writes them with mode 0600, ignoring the umask.
        for weights_path in staging_directory.glob("*.safetensors"):
            shutil.copymode(staging_directory / "config.json", weights_path)
        staging_directory.rename(output_directory)
    return result
