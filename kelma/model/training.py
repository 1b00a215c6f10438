"""Shared transformer training code: precision, batching and optimizer steps."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from kelma.errors import KelmaError
from kelma.model.loading import select_device

WARM_UP_FRACTION = 0.08  # the learning rate rises for this fraction, then decays linearly
LENGTH_JITTER = 0.1  # noise on lengths, so that batches differ between epochs


def select_training_dtype() -> torch.dtype:
    """Return bfloat16 where the hardware supports it natively, and float32 elsewhere."""
    if select_device().type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if is_native else torch.float32


def enable_autocast() -> torch.autocast:
    """Return a context manager that computes in the dtype of `select_training_dtype`."""
    return torch.autocast(select_device().type, torch.bfloat16, enabled=select_training_dtype() == torch.bfloat16)


def batch_by_length(lengths: Mapping[int, int], batch_size: int, rng: random.Random | None = None) -> list[list[int]]:
    """Return the keys of `lengths` in batches of similar length, shuffled if `rng` is given."""
    ordered = sorted(lengths, key=lambda key: lengths[key] * (rng.uniform(1, 1 + LENGTH_JITTER) if rng else 1))
    batches = [ordered[start : start + batch_size] for start in range(0, len(ordered), batch_size)]
    if rng:
        rng.shuffle(batches)
    return batches


def pad_batch(rows: Sequence[Sequence[int]], pad_token_id: int | None) -> dict[str, Tensor]:
    """Return the model's keyword arguments for `rows` of token ids, padded with `pad_token_id`."""
    ids = nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=-1)
    ids = ids.to(select_device())
    return {"input_ids": ids.masked_fill(ids < 0, pad_token_id or 0), "attention_mask": (ids >= 0).long()}


def get_max_length(config: Any, requested_length: int) -> int:
    """Return `requested_length`, capped at the number of positions that `config` allows."""
    max_positions = getattr(config, "max_position_embeddings", requested_length + 2)
    return min(requested_length, max_positions - 2)  # RoBERTa counts positions from 2.


class Trainer:
    """AdamW on parameter groups, each with its own peak learning rate.

    Models stay in evaluation mode: dropout is slow on a CPU, and without it a resumed run is deterministic.
    """

    def __init__(self, *groups: tuple[Iterable[nn.Parameter], float]) -> None:
        self.optimizer = torch.optim.AdamW(
            [{"params": list(parameters), "peak": rate} for parameters, rate in groups], fused=True
        )
        self.weights = [weights for group in self.optimizer.param_groups for weights in group["params"]]
        for weights in self.weights:
            weights.requires_grad_()

    def run_step(self, compute_loss: Callable[[], Tensor], fraction_done: float) -> None:
        """Run one optimizer step on `compute_loss`, at the learning rate scheduled for `fraction_done`."""
        rate_factor = max(0.01, min(fraction_done / WARM_UP_FRACTION, (1 - fraction_done) / (1 - WARM_UP_FRACTION)))
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * rate_factor
        with enable_autocast():
            loss = compute_loss()
        loss.backward()
        if not nn.utils.clip_grad_norm_(self.weights, 1.0).isfinite():
            raise KelmaError("The training diverged: its loss is no longer a number. Try another model.")
        self.optimizer.step()
        self.optimizer.zero_grad()

    def export_state(self) -> dict[str, Tensor]:
        """Return the optimizer's moments as a flat mapping of tensors."""
        moments = self.optimizer.state_dict()["state"]
        return {f"{index}.{name}": value for index, tensors in moments.items() for name, value in tensors.items()}

    def restore_state(self, state: Mapping[str, Tensor]) -> None:
        """Restore the optimizer's moments from `state`, as `export_state` returned it."""
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in state.items():
            index, _, name = key.partition(".")
            moments.setdefault(int(index), {})[name] = value
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
