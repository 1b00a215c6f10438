"""A pretrained encoder of which only the middle layers are fine-tuned.

The top layers, which are specialized for masked-word prediction, are dropped. The bottom layers are frozen, so their
output for each text is computed once and cached.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from kelma.errors import ModelError
from kelma.model.hub import find_cached_revision, resolve_model_name
from kelma.model.loading import load_model, select_device
from kelma.model.masked_lm import compute_fingerprint
from kelma.model.training import get_max_length, pad_batch

TokenIds = tuple[int, ...]

MAX_SEQUENCE_LENGTH = 256
MAX_CACHED_VALUES = 2**30  # of two bytes each


class Backbone:
    def __init__(
        self, name: str, frozen_count: int | None, tuned_count: int | None, revision: str | None = None
    ) -> None:
        """Load the encoder `name`, freeze its first `frozen_count` layers, and keep `tuned_count` more."""
        self.name = resolve_model_name(name, revision)
        self.revision = revision or find_cached_revision(self.name)
        self.tokenizer, self.model = _load_encoder(self.name, self.revision)
        self.fingerprint, self.layers = compute_fingerprint(self.model), _find_layer_list(self.model)
        layer_count = len(self.layers)
        self.frozen_count = min(layer_count // 3 if frozen_count is None else frozen_count, layer_count)
        self.tuned_count = min(
            max(round(layer_count * 0.6) - self.frozen_count, 1) if tuned_count is None else tuned_count,
            layer_count - self.frozen_count,
        )
        del self.layers[max(self.frozen_count + self.tuned_count, 1) :]
        self.model.to(select_device())
        self.cache: dict[TokenIds, Tensor] = {}
        self.cache_capacity = MAX_CACHED_VALUES

    def get_tuned_parameters(self) -> dict[str, nn.Parameter]:
        """Return the fine-tuned parameters by name.

        For a model with no layer list, such as ALBERT, they are all parameters except the embeddings.
        """
        if self.layers:
            return dict(self.layers[self.frozen_count : self.frozen_count + self.tuned_count].named_parameters())
        return {name: parameter for name, parameter in self.model.named_parameters() if "embeddings" not in name}

    def encode_texts(self, texts: Sequence[str]) -> list[TokenIds]:
        """Return the token ids of each of `texts`, truncated to the maximum length."""
        max_length = get_max_length(self.model.config, MAX_SEQUENCE_LENGTH)
        encoded = self.tokenizer(list(texts), truncation=True, max_length=max_length, split_special_tokens=True)
        return [tuple(token_ids) for token_ids in encoded["input_ids"]]

    def compute_states(self, sequences: Sequence[TokenIds]) -> Tensor:
        """Return the last hidden states of `sequences`, padded to one length."""
        return self.model(**pad_batch(sequences, self.tokenizer.pad_token_id)).last_hidden_state

    def compute_states_with_cache(self, sequences: Sequence[TokenIds]) -> Tensor:
        """Return the last hidden states of `sequences`, caching the frozen layers' output for later epochs."""
        if not (self.frozen_count and self.tuned_count):
            return self.compute_states(sequences)
        frozen_output = (
            nn.utils.rnn.pad_sequence(self._get_frozen_states(sequences), batch_first=True).to(select_device()).float()
        )
        hook = self.layers[self.frozen_count].register_forward_pre_hook(lambda _, inputs: (frozen_output, *inputs[1:]))
        with hook, self._restrict_layers(self.layers[self.frozen_count :]):
            return self.compute_states(sequences)

    def _get_frozen_states(self, sequences: Sequence[TokenIds]) -> list[Tensor]:
        """Return the frozen layers' output for each of `sequences`, from the cache where possible."""
        states_by_sequence = {sequence: self.cache[sequence] for sequence in sequences if sequence in self.cache}
        if uncached := list(dict.fromkeys(sequence for sequence in sequences if sequence not in states_by_sequence)):
            for sequence, states in zip(uncached, self._run_frozen_layers(uncached), strict=True):
                states_by_sequence[sequence] = states[: len(sequence)].to("cpu", torch.bfloat16, copy=True)
                self.cache_capacity -= states_by_sequence[sequence].numel()
                if self.cache_capacity >= 0:
                    self.cache[sequence] = states_by_sequence[sequence]
        return [states_by_sequence[sequence] for sequence in sequences]

    def _run_frozen_layers(self, sequences: Sequence[TokenIds]) -> Tensor:
        """Run the frozen layers on `sequences`.

        A hook captures the output, because some models apply a normalization after their last layer.
        """
        outputs: list[Any] = []
        hook = self.layers[self.frozen_count - 1].register_forward_hook(lambda _, __, output: outputs.append(output))
        with hook, self._restrict_layers(self.layers[: self.frozen_count]), torch.no_grad():
            self.compute_states(sequences)
        return outputs[0][0] if isinstance(outputs[0], tuple) else outputs[0]

    @contextlib.contextmanager
    def _restrict_layers(self, layers: nn.ModuleList) -> Iterator[None]:
        """Make the model run only `layers` in the block."""
        all_layers, self.layers._modules = self.layers._modules, layers._modules
        try:
            yield
        finally:
            self.layers._modules = all_layers


def _load_encoder(name: str, revision: str | None = None) -> tuple[Any, Any]:
    """Return the tokenizer and the model of `name` at `revision`, refusing any but a trained bidirectional encoder."""
    tokenizer, model, missing_keys = load_model(transformers.AutoModel, "a text encoder", name, revision)
    is_bidirectional = type(model.config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    if not is_bidirectional or model.config.is_encoder_decoder or any("pooler" not in key for key in missing_keys):
        raise ModelError(f"{name!r} is not a trained text encoder. Name a model such as BERT or RoBERTa.")
    if getattr(model, "pooler", None):
        model.pooler = None  # It is unused and often random, which would change the fingerprint at each load.
    return tokenizer, model


def _find_layer_list(model: Any) -> nn.ModuleList:
    """Return the list of `model`'s transformer layers, or an empty list if it cannot be identified."""
    layer_count = getattr(model.config, "num_hidden_layers", None)
    candidates = [
        module for module in model.modules() if isinstance(module, nn.ModuleList) and len(module) == layer_count
    ]
    return candidates[0] if len(candidates) == 1 else nn.ModuleList()
