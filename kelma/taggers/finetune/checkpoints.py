"""The files from which an interrupted training resumes: cached translations and the latest state."""

import contextlib
import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from kelma.taggers.finetune.translation import Translator

State = dict[str, dict[str, Tensor]]


class Checkpoint:
    """A state file that is replaced atomically, and is loaded only by a training with the same `identity`."""

    def __init__(self, directory: Path, identity: object) -> None:
        self.path, self.key = directory / "state.safetensors", _compute_digest(identity)

    def write_state(self, state: Mapping[str, Mapping[str, Tensor]], metadata: dict[str, Any]) -> None:
        """Write the tensors in `state` and the JSON `metadata`."""
        tensors = {
            f"{group}/{name}": tensor
            for group, group_tensors in state.items()
            for name, tensor in group_tensors.items()
        }
        temp_path = self.path.with_suffix(".partial")
        temp_path.write_bytes(safetensors.torch.save(tensors, {"key": self.key, "notes": json.dumps(metadata)}))
        temp_path.replace(self.path)

    def read_state(self) -> tuple[State, dict[str, Any]] | None:
        """Return the saved state and metadata, or None if the file is missing, damaged or from another training."""
        state: State = {}
        with contextlib.suppress(OSError, safetensors.SafetensorError), safetensors.safe_open(self.path, "pt") as file:
            if file.metadata()["key"] == self.key:
                for key in file.keys():  # noqa: SIM118
                    group, _, name = key.partition("/")
                    state.setdefault(group, {})[name] = file.get_tensor(key).clone()
                return state, json.loads(file.metadata()["notes"])
        return None


def translate_with_cache(
    translator: Translator, texts: Sequence[str], directory: Path, progress: Callable[[float], None]
) -> list[str]:
    """Translate `texts`, appending each batch to a cache file in `directory`.

    The cache serves any later training with the same `translator`.
    """
    translations: dict[str, str] = {}
    path = directory / f"translations-{_compute_digest(translator.identity)[:16]}.jsonl"
    with path.open("a+", encoding="ascii", errors="replace") as file:
        file.seek(0)
        for line in file:
            with contextlib.suppress(ValueError):  # a truncated line
                translations |= json.loads(line)
        missing = set(texts) - translations.keys()
        for batch in translator.iter_translated_batches(sorted(missing)):
            print("\n" + json.dumps(batch), end="", file=file, flush=True)
            translations |= batch
            missing -= batch.keys()
            progress(1 - len(missing) / len(texts))
    return [translations[text] for text in texts]


def _compute_digest(value: object) -> str:
    """Return the SHA-256 digest of `value` as JSON."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
