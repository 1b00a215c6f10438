"""Load a masked language model in the fastest precision that agrees with the original."""

import bisect
import copy
import hashlib
import itertools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from kelma.model.encoder import BERT_FAMILY, Encoder, LinearFactory, PackedEncoder, PaddedEncoder, build_float_linear
from kelma.model.int8 import Int8Linear, supports_fast_int8
from kelma.model.loading import select_device
from kelma.model.mask_planner import ModelInput

T = TypeVar("T")

CPU_BATCH_TOKENS = 512  # a larger batch exceeds the CPU cache
MIN_CORRELATION = 0.99


@dataclass(frozen=True)
class MaskedLanguageModel:
    encoder: Encoder
    head: Any
    layer_count: int
    precision: str
    batch_tokens: int
    thread_count: int

    def map_batches(self, inputs: Sequence[ModelInput], function: Callable[[list[ModelInput]], T]) -> list[T]:
        """Apply `function` to `inputs`, in batches of similar length.

        Each core takes whole batches. Sharing each matrix product instead is ten times slower on a busy machine,
        because the threads spin while they wait for each other.
        """
        ordered = sorted(inputs, key=len)
        ends = list(itertools.accumulate(map(len, ordered)))
        if not ends:
            return []
        # Each core gets equally many batches of equal size, so that none is idle at the end.
        batch_count = self.thread_count * math.ceil(ends[-1] / (self.thread_count * self.batch_tokens))
        boundaries = [bisect.bisect(ends, ends[-1] * index // batch_count) for index in range(batch_count + 1)]
        batches = [ordered[start:end] for start, end in itertools.pairwise(boundaries) if end > start]
        with ThreadPoolExecutor(self.thread_count, initializer=_limit_to_one_thread) as pool:
            results = list(pool.map(function, batches))
        torch.set_num_threads(torch.get_num_threads())  # the pool's setting would pass to the program's later threads
        return results

    def compute_log_probs(self, states: Tensor) -> Tensor:
        """Return the log probability of each output token for each of `states`."""
        return self.head(inputs_embeds=states[None]).logits[0].log_softmax(1, dtype=torch.float32)

    def predict_log_probs(self, inputs: Sequence[ModelInput]) -> Tensor:
        """Return the log probability of each output token at each target position of `inputs`."""
        return self.compute_log_probs(self.encoder(inputs, self.layer_count))


def _limit_to_one_thread() -> None:
    """Limit torch to one thread in the calling thread."""
    torch.get_num_threads()  # torch initializes a thread on first use, which would undo the next line
    torch.set_num_threads(1)


class IdentityBaseModel(nn.Module):
    """Replaces a base model, so that the model's own `forward` runs only its head."""

    def forward(self, *_: Any, inputs_embeds: Tensor, **__: Any) -> Any:
        return BaseModelOutput(last_hidden_state=inputs_embeds)


class PartialEmbeddings(nn.Module):
    """The embeddings of some token ids, in half precision."""

    def __init__(self, weight: Tensor, token_ids: Tensor) -> None:
        super().__init__()
        self.rows = torch.zeros(len(weight), dtype=torch.long).index_put_((token_ids,), torch.arange(len(token_ids)))
        self.table = weight.new_empty(len(token_ids), weight.shape[1], dtype=torch.half)
        for id_chunk, table_chunk in zip(token_ids.split(4096), self.table.split(4096), strict=True):
            table_chunk.copy_(weight[id_chunk])

    def forward(self, ids: Tensor) -> Tensor:
        return self.table[self.rows[ids]]


def build_fastest_model(
    model: Any, output_ids: list[int], probe: Sequence[ModelInput], input_ids: Sequence[int] = ()
) -> MaskedLanguageModel:
    """Return `model` in the fastest precision that agrees with float32 on `probe`, predicting only `output_ids`.

    `probe` also calibrates int8. If `input_ids` is given, any other token may be embedded as the first of them.
    """
    device = select_device()
    reference = build_model(model.to(device), output_ids, "float32", build_float_linear)
    if device.type != "cpu":
        fast = build_model(copy.deepcopy(model).half(), output_ids, "float16", build_float_linear)
    elif supports_fast_int8() and isinstance(reference.encoder, PackedEncoder):
        fast = build_model(model, output_ids, "int8", Int8Linear)
        fast.predict_log_probs(
            [ModelInput(model_input.ids, tuple(range(len(model_input.ids)))) for model_input in probe[::2]]
        )
    else:
        return reference
    correlation = _compute_correlation(fast.predict_log_probs(probe[1::2]), reference.predict_log_probs(probe[1::2]))
    if math.isnan(correlation) or correlation < MIN_CORRELATION:
        return reference
    if fast.precision == "int8":
        _release_checkpoint(model.base_model, input_ids or range(model.config.vocab_size))
    return fast


def _release_checkpoint(base_model: Any, input_ids: Sequence[int]) -> None:
    """Copy the weights of `base_model` that are still needed, so that the memory-mapped checkpoint is released."""
    base_model.set_input_embeddings(
        PartialEmbeddings(base_model.get_input_embeddings().weight, torch.tensor(input_ids))
    )
    for name, weights in base_model.named_parameters():
        if "embeddings" in name or "LayerNorm" in name:
            weights.data = weights.data.clone()


def _compute_correlation(fast_log_probs: Tensor, reference_log_probs: Tensor) -> float:
    """Return the correlation of `fast_log_probs` and `reference_log_probs` over the 500 likeliest tokens."""
    top_indices = reference_log_probs.topk(min(reference_log_probs.shape[1], 500)).indices
    log_probs = torch.stack(
        [fast_log_probs.gather(1, top_indices).flatten(), reference_log_probs.gather(1, top_indices).flatten()]
    )
    return float(torch.corrcoef(log_probs)[0, 1])


def build_model(model: Any, output_ids: list[int], precision: str, linear: LinearFactory) -> MaskedLanguageModel:
    """Build the encoder and head of `model` with layers from the `linear` factory."""
    config, base_model = model.config, model.base_model
    encoder = PackedEncoder(base_model, linear) if config.model_type in BERT_FAMILY else PaddedEncoder(base_model)
    thread_count = torch.get_num_threads() if model.device.type == "cpu" else 1
    return MaskedLanguageModel(
        encoder,
        _build_reduced_head(model, output_ids, linear),
        config.num_hidden_layers,
        precision,
        _compute_batch_tokens(model),
        thread_count,
    )


def _build_reduced_head(model: Any, output_ids: list[int], linear: LinearFactory) -> Any:
    """Return a copy of `model` with no base model, which predicts only `output_ids`."""
    output_layer = model.get_output_embeddings()
    rows = slice(len(output_ids)) if output_ids[-1] == len(output_ids) - 1 else output_ids  # a slice avoids a copy
    bias = output_layer.weight.new_zeros(len(output_ids)) if output_layer.bias is None else output_layer.bias[rows]
    return copy.deepcopy(
        model, {id(model.base_model): IdentityBaseModel(), id(output_layer): linear(output_layer.weight[rows], bias)}
    )


def _compute_batch_tokens(model: Any) -> int:
    """Return the number of tokens in a batch on the device of `model`."""
    if model.device.type == "cpu":
        return CPU_BATCH_TOKENS
    free_bytes = torch.cuda.mem_get_info()[0]
    # A token may hold a row of the head's output twice over, in 32 bits, beside its states.
    return min(free_bytes // 2 // (8 * model.config.vocab_size + 64 * model.config.hidden_size), 32_768)


def compute_fingerprint(model: Any) -> str:
    """Return a hash of the weights of `model`, which distinguishes models saved under one name."""
    sample = torch.cat([weights.detach().flatten()[:64].float().cpu() for weights in model.parameters()])
    return hashlib.sha256(sample.numpy().tobytes()).hexdigest()
