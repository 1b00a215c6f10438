"""Load a masked language model from the hub or a directory."""

import contextlib
import functools
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from kelma.errors import ModelError
from kelma.model.hub import check_hub, enable_request_timeout, find_cached_revision, find_snapshot

log = logging.getLogger(__name__)


def load_pretrained(name: str, revision: str | None = None) -> tuple[Any, Any]:
    """Return the tokenizer and the masked language model `name` at `revision`."""
    tokenizer, model, missing_weights = load_model(
        transformers.AutoModelForMaskedLM, "a masked language model", name, revision
    )
    if missing_weights or tokenizer.mask_token_id is None:
        raise ModelError(f"{name!r} has no trained head for masked words. Name a masked language model.")
    return tokenizer, model


def load_model(auto_class: Any, description: str, name: str, revision: str | None = None) -> tuple[Any, Any, set[str]]:
    """Return the tokenizer, the model `name` as `auto_class`, and the names of its missing weights.

    Missing weights are initialized randomly. `description` names the model type in errors. The hub is contacted only if
    the cache has no loadable copy. `revision` defaults to the cached one.
    """
    load = functools.partial(_load_checkpoint, auto_class, description, name)
    if Path(name).is_dir():
        return load(name)
    revision = revision or find_cached_revision(name)
    if snapshot := find_snapshot(name, revision):
        with contextlib.suppress(ModelError):
            return load(str(snapshot))
    check_hub(name, revision)
    enable_request_timeout()
    # Otherwise transformers downloads a second copy of a pytorch_model.bin, in a thread that blocks exit.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    return load(name, revision)


def _load_checkpoint(
    auto_class: Any, description: str, name: str, location: str, revision: str | None = None
) -> tuple[Any, Any, set[str]]:
    """Load the model `name` from `location`, a directory or a hub name. None of its own code is run."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    options = {"revision": revision or "main", "trust_remote_code": False}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(location, add_prefix_space=True, **options)
        model, report = auto_class.from_pretrained(location, dtype=torch.float32, output_loading_info=True, **options)
        tokenizer("ض ☃")  # a corrupt vocabulary fails only on use
        # Without a vocabulary file, transformers builds a tokenizer of special tokens and at most a word delimiter.
        if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
            raise ValueError("its tokenizer has no vocabulary")
    except Exception as error:  # A corrupt file can raise any type, including Exception itself.
        raise ModelError(f"Can't load {name!r} as {description}: {_summarize_error(error)}") from error
    # A checkpoint converted from TensorFlow has transposed views, which safetensors and fused optimizers can't handle.
    for parameter in model.parameters():
        parameter.data = parameter.data.contiguous()
    return tokenizer, model.eval().requires_grad_(False), set(report["missing_keys"])


def _summarize_error(error: Exception) -> str:
    """Return the first sentence of the message of `error`."""
    return str(error).strip().partition("\n")[0].partition(". ")[0]


def select_device() -> torch.device:
    """Return the CUDA device if it can run kernels, and otherwise the CPU."""
    # Apple's GPU is excluded, because Metal is unusable after the fork that starts a worker.
    return torch.device("cuda" if torch.cuda.is_available() and _can_run_cuda_kernels(os.getpid()) else "cpu")


def copy_to_device(values: Sequence[int] | np.ndarray, device: torch.device) -> torch.Tensor:
    """Return `values` as a tensor on `device`, without waiting for the kernels that are queued on a GPU."""
    tensor = torch.from_numpy(values if isinstance(values, np.ndarray) else np.fromiter(values, np.int64, len(values)))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


@functools.cache
def _can_run_cuda_kernels(process_id: int) -> bool:
    """Run a matrix product on the GPU. `is_available` is true even for a GPU that torch has no kernels for.

    `process_id` is the cache key, because a forked process cannot use CUDA if its parent has.
    """
    try:
        matrix = torch.ones(8, 8, device="cuda")
        (matrix @ matrix).sum().item()
    except Exception as error:  # The type depends on the build of torch and on the driver.
        log.warning(
            "torch %s can't run on the GPU, so kelma uses the CPU: %s", torch.__version__, _summarize_error(error)
        )
        return False
    return True
