"""Run a transformer over many short sequences, and return its hidden states at the target positions."""

import contextlib
import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from kelma.model.loading import copy_to_device
from kelma.model.mask_planner import ModelInput

LinearFactory = Callable[[Tensor, Tensor], nn.Module]

BERT_FAMILY = ("bert", "roberta", "xlm-roberta", "camembert")
# cuDNN is omitted, because it compiles a kernel for each new shape.
GPU_ATTENTION_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def build_float_linear(weight: Tensor, bias: Tensor) -> nn.Module:
    """Wrap `weight` and `bias` in a frozen linear layer without copying them."""
    linear = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    linear.weight, linear.bias = nn.Parameter(weight), nn.Parameter(bias)
    return linear.requires_grad_(False)


class Encoder(Protocol):
    def __call__(self, inputs: Sequence[ModelInput], layers: int) -> Tensor:
        """Return the hidden state at each target position of `inputs` after this many `layers`."""


class PaddedEncoder:
    """An encoder for any architecture, run by transformers. Each branch costs a whole pass."""

    def __init__(self, base_model: Any) -> None:
        self.base_model = base_model

    def __call__(self, inputs: Sequence[ModelInput], layers: int) -> Tensor:
        inputs = [
            expanded
            for model_input in inputs
            for expanded in (replace(model_input, branches=()), *map(model_input.expand_branch, model_input.branches))
        ]
        device, lengths = self.base_model.device, np.array([len(model_input.ids) for model_input in inputs])
        is_token = np.arange(lengths.max()) < lengths[:, None]
        packed_ids, _, target_rows = _pack_inputs(inputs)
        ids = np.full(is_token.shape, self.base_model.config.pad_token_id or 0)
        ids[is_token] = packed_ids
        with _select_attention_backends(device):
            output = self.base_model(
                input_ids=copy_to_device(ids, device),
                attention_mask=copy_to_device(is_token, device).long(),
                output_hidden_states=True,
            )
        is_last_layer = layers == self.base_model.config.num_hidden_layers
        states = output.last_hidden_state if is_last_layer else output.hidden_states[layers]
        return states.flatten(0, 1)[copy_to_device(np.flatnonzero(is_token)[target_rows], device)]


def _select_attention_backends(device: torch.device) -> contextlib.AbstractContextManager[Any]:
    """Return a context manager that restricts attention on `device` to the kernels that suit varying shapes."""
    return sdpa_kernel(GPU_ATTENTION_BACKENDS) if device.type == "cuda" else contextlib.nullcontext()


def _pack_inputs(inputs: Sequence[ModelInput]) -> tuple[list[int], list[int], list[int]]:
    """Concatenate `inputs`, each followed by its branches. Return the token ids, positions and target rows."""
    ids: list[int] = []
    positions: list[int] = []
    target_rows: list[int] = []
    for model_input in inputs:
        target_rows += map(len(ids).__add__, model_input.target_positions)
        ids += model_input.ids
        positions += range(len(model_input.ids))
        for branch in model_input.branches:
            target_rows.append(len(ids) + len(branch.revealed))
            ids += (*branch.revealed, *model_input.ids[branch.target_position : branch.end])
            positions += range(branch.start, branch.end)
    return ids, positions, target_rows


class AttentionGroup:
    """Consecutive inputs that share one attention call, in which they are padded to the longest."""

    def __init__(self, inputs: Sequence[ModelInput], device: torch.device) -> None:
        lengths = np.array([len(model_input) for model_input in inputs])
        is_token = np.arange(lengths.max()) < lengths[:, None]
        self.shape, self.token_count = is_token.shape, int(lengths.sum())
        self.attention_mask: Tensor | None = None
        self.padded_rows: Tensor | slice = slice(None)
        self.unpadded_rows: Tensor | slice = slice(None)
        if self.token_count < is_token.size:  # The padding repeats an input's last token, and is masked.
            self.padded_rows = copy_to_device(is_token.cumsum() - 1, device)
            self.unpadded_rows = copy_to_device(np.flatnonzero(is_token), device)
        if any(model_input.branches for model_input in inputs):
            self.attention_mask = copy_to_device(_build_branch_mask(inputs, lengths.max()), device)[:, None]
        elif self.token_count < is_token.size:
            self.attention_mask = copy_to_device(is_token, device)[:, None, None]

    def apply_attention(self, projected: Tensor, head_count: int) -> Tensor:
        """Return the attention output for each row of `projected`, which holds a token's query, key and value."""
        query, key, value = projected[self.padded_rows].view(*self.shape, 3, head_count, -1).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value, self.attention_mask)
        return attended.transpose(1, 2).reshape(-1, projected.shape[1] // 3)[self.unpadded_rows]


def _build_branch_mask(inputs: Sequence[ModelInput], length: int) -> np.ndarray:
    """Return which keys each query of `inputs` attends to, padded to `length`.

    A branch attends to itself and to the rest of its input, which never attends to it. So the context is computed once,
    with the whole word masked, and each further subword costs only the word's own tokens.
    """
    masks = np.zeros((len(inputs), length, length), dtype=bool)
    for mask, model_input in zip(masks, inputs, strict=True):
        row = len(model_input.ids)
        mask[:, :row] = True
        for start, end, _ in model_input.branches:
            branch_rows = slice(row, row + end - start)
            mask[branch_rows, start:end] = False
            mask[branch_rows, branch_rows] = True
            row = branch_rows.stop
    return masks


class PackedEncoder:
    """BERT and RoBERTa with no padding outside attention, computing the last layer only at the target positions.

    All tokens of a batch are rows of one matrix. Only attention needs sequence boundaries, and it takes each run of
    similarly long sequences at once, so inputs should be sorted by length.
    """

    def __init__(self, base_model: Any, linear: LinearFactory) -> None:
        self.embeddings, self.device = base_model.embeddings, base_model.device
        # On a GPU, a call costs more than padding does, so the lengths in a group differ by up to a factor of two.
        self.get_group_key: Callable[[ModelInput], int] = len if self.device.type == "cpu" else get_length_bucket
        self.first_position = 0 if base_model.config.model_type == "bert" else base_model.config.pad_token_id + 1
        self.layers = [
            EncoderLayer(layer, base_model.config.num_attention_heads, linear) for layer in base_model.encoder.layer
        ]

    def __call__(self, inputs: Sequence[ModelInput], layers: int) -> Tensor:
        ids, positions, target_rows = (copy_to_device(values, self.device) for values in _pack_inputs(inputs))
        groups = [AttentionGroup(list(run), self.device) for _, run in itertools.groupby(inputs, self.get_group_key)]
        [states] = self.embeddings(
            input_ids=ids[None], token_type_ids=0 * ids[None], position_ids=positions[None] + self.first_position
        )
        with _select_attention_backends(self.device):
            for index, layer in enumerate(self.layers[:layers], 1):
                states = layer(states, groups, target_rows if index == layers else slice(None))
        return states


def get_length_bucket(model_input: ModelInput) -> int:
    """Return the base-2 logarithm of the length of `model_input`, rounded up."""
    return (len(model_input) - 1).bit_length()


class EncoderLayer:
    def __init__(self, layer: Any, heads: int, linear: LinearFactory) -> None:
        attention = layer.attention
        parts = attention.self.query, attention.self.key, attention.self.value
        self.heads, self.activation = heads, layer.intermediate.intermediate_act_fn
        self.qkv_projection = linear(
            torch.cat([projection.weight for projection in parts]), torch.cat([projection.bias for projection in parts])
        )
        self.attention_output, self.feed_forward_in, self.feed_forward_out = (
            linear(part.dense.weight, part.dense.bias) for part in (attention.output, layer.intermediate, layer.output)
        )
        self.attention_norm, self.output_norm = attention.output.LayerNorm, layer.output.LayerNorm

    def __call__(self, states: Tensor, groups: Sequence[AttentionGroup], output_rows: Tensor | slice) -> Tensor:
        projected = self.qkv_projection(states).split([group.token_count for group in groups])
        attended = torch.cat(
            [group.apply_attention(rows, self.heads) for group, rows in zip(groups, projected, strict=True)]
        )
        states = self.attention_norm(self.attention_output(attended[output_rows]).add_(states[output_rows]))
        return self.output_norm(self.feed_forward_out(self.activation(self.feed_forward_in(states))).add_(states))
