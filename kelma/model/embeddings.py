"""Contextual embeddings of uses, and the model's lexical substitutes for them."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from kelma.model.hamza import restore_hamza
from kelma.model.mask_planner import ModelInput
from kelma.model.scorer import Scorer
from kelma.terms.senses.vectors import quantize_vector
from kelma.text.context_window import WordSequence
from kelma.text.normalization import normalize_orthography

MASKED_CONTEXT_FRACTION = 0.6  # of the usual context length; distant words add little

Use = tuple[WordSequence, int]


@dataclass(frozen=True)
class UseEmbedder:
    scorer: Scorer

    def embed_masked(self, uses: Sequence[Use]) -> list[tuple[bytes, float]]:
        """Return, for each of `uses` with its word masked, the quantized state and the word's log probability."""
        masked_inputs = [self.mask_word(use) for use in uses]
        rows_by_input: defaultdict[ModelInput, set[tuple[int, ...]]] = defaultdict(set)
        for model_input, rows in masked_inputs:
            rows_by_input[model_input].add(rows)
        masked_lm, results = self.scorer.masked_lm, {}

        def embed_batch(batch: list[ModelInput]) -> None:
            states = masked_lm.encoder(batch, masked_lm.layer_count)
            sizes = [len(model_input.target_positions) for model_input in batch]
            for model_input, word_states, log_probs in zip(
                batch, states.split(sizes), masked_lm.compute_log_probs(states).split(sizes), strict=True
            ):
                vector = quantize_vector(word_states.float().mean(0).cpu().numpy())
                for rows in rows_by_input[model_input]:
                    results[model_input, rows] = vector, float(log_probs[range(len(rows)), rows].sum())

        masked_lm.map_batches(list(rows_by_input), embed_batch)
        return [results[key] for key in masked_inputs]

    def predict_substitutes(self, groups: Sequence[Sequence[Use]], limit: int) -> list[list[str]]:
        """Return up to `limit` whole words that best replace all the uses in each of `groups`."""
        masked_inputs = [[self.mask_word(use, mask_count=1)[0] for use in uses] for uses in groups]
        masked_lm, (vocabulary, rows) = self.scorer.masked_lm, self.substitute_vocabulary
        # The fourth root lets several agreeing contexts outweigh one confident context.
        scores = self._run_groups(masked_inputs, lambda batch: (masked_lm.predict_log_probs(batch)[:, rows] / 4).exp())
        results = []
        for uses, group_scores in zip(groups, scores, strict=True):
            top_indices = torch.from_numpy(group_scores.sum(0)).topk(min(2 * limit, len(vocabulary))).indices.tolist()
            original_words = {normalize_orthography(sequence.words[index]) for sequence, index in uses}
            candidates = (vocabulary[index] for index in top_indices)
            results.append([word for word in candidates if normalize_orthography(word) not in original_words][:limit])
        return results

    @functools.cached_property
    def substitute_vocabulary(self) -> tuple[list[str], Tensor]:
        """The words that may be substitutes, and their rows in the head."""
        words = {word: row for word, row in self.scorer.whole_words.items() if len(word) > 2}
        strips_hamza = self.scorer.get_token_ids("مسؤول") == self.scorer.get_token_ids("مسوول")
        rows = torch.tensor(list(words.values()), dtype=torch.long)
        return restore_hamza(words) if strips_hamza else list(words), rows

    def mask_word(self, use: Use, mask_count: int | None = None) -> tuple[ModelInput, tuple[int, ...]]:
        """Return an input with the word of `use` masked, and the head's rows for its subwords.

        `mask_count` defaults to the word's subword count.
        """
        (sequence, index), planner = use, self.scorer.planner
        ids, [(start, end)] = self.scorer.encode_sequence(sequence, [index])
        planner = replace(planner, context_length=round(MASKED_CONTEXT_FRACTION * planner.context_length))
        size = mask_count or end - start
        [model_input] = planner.plan_unmasked_inputs(
            [*ids[:start], *[planner.mask_id] * size, *ids[end:]], [(start, start + size)]
        )
        return model_input, tuple(map(self.scorer.get_head_row, ids[start:end]))

    def _run_groups(
        self, groups: Sequence[Sequence[ModelInput]], function: Callable[[list[ModelInput]], Tensor]
    ) -> list[np.ndarray]:
        """Return the rows that `function` gives for the inputs in each of `groups`. A repeated input is run once."""

        def split_outputs(batch: list[ModelInput]) -> Iterable[tuple[ModelInput, np.ndarray]]:
            outputs = function(batch).float().cpu().split([len(model_input.target_positions) for model_input in batch])
            return zip(batch, map(Tensor.numpy, outputs), strict=True)

        distinct = dict.fromkeys(itertools.chain(*groups))
        results = dict(itertools.chain(*self.scorer.masked_lm.map_batches(list(distinct), split_outputs)))
        return [np.concatenate([results[model_input] for model_input in inputs]) for inputs in groups]
