"""Oversample minority labels with variants of their posts, in which a masked language model replaces a few words."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from kelma.model.mask_planner import ModelInput
from kelma.settings import read_settings
from kelma.taggers.ensemble.dataset import TrainingExample
from kelma.taggers.ensemble.features import MAX_TEXT_LENGTH, WORD

BALANCED_FRACTION = 0.9  # A label with this fraction of the largest label's posts is not augmented.
MAX_VARIANTS_PER_POST = 3
MAX_VARIANTS_PER_ROUND = 2000
MASKED_WORD_FRACTION = 0.15
TOP_K = 5  # A masked word is replaced by one of this many top predictions.
MAX_SEQUENCE_LENGTH = 64


class MaskedExample(NamedTuple):
    example: TrainingExample
    spans: list[tuple[int, int]]
    model_input: ModelInput


class Augmenter:
    def __init__(self, model: str | None, texts: Sequence[str], rng: random.Random) -> None:
        """Load `model`, with its predictions restricted to the letters of `texts`.

        The restriction keeps a multilingual model in the script of the posts.
        """
        # transformers takes seconds to import, and prediction does not need it.
        from kelma.model.hub import choose_model
        from kelma.model.loading import load_pretrained
        from kelma.model.masked_lm import build_fastest_model

        self.tokenizer, pretrained = load_pretrained(choose_model(model or read_settings().model).name)
        self.rng, self.max_length = rng, min(MAX_SEQUENCE_LENGTH, pretrained.config.max_position_embeddings - 2)
        self.words = self._find_whole_word_tokens(set("".join(texts).lower()), pretrained.config.vocab_size)
        probe_examples = self._mask_examples([TrainingExample(text, 0, 0) for text in rng.choices(texts, k=40)])
        probe_inputs = [example.model_input for example in probe_examples]
        is_usable = len(self.words) > TOP_K and len(probe_inputs) > 1
        self.masked_lm = build_fastest_model(pretrained, list(self.words), probe_inputs) if is_usable else None

    def _find_whole_word_tokens(self, letters: set[str], vocabulary_size: int) -> dict[int, str]:
        """Return the vocabulary tokens that are whole words spelt in `letters`, by token id."""
        backend = self.tokenizer.backend_tokenizer
        decoded = backend.decode_batch([[token_id] for token_id in range(min(len(self.tokenizer), vocabulary_size))])
        return {
            token_id: word
            for token_id, word in enumerate(map(str.strip, decoded))
            if word[:1].isalpha() and letters.issuperset(word.lower())
            if backend.encode(word, add_special_tokens=False).ids[-1:] == [token_id]
        }

    def generate_variants(self, examples: Sequence[TrainingExample]) -> list[TrainingExample]:
        """Return variants of the `examples` of minority labels.

        A variant keeps the fold of its source, so that it does not leak into cross-validation scores.
        """
        masked_lm, words = self.masked_lm, list(self.words.values())
        if not masked_lm:
            return []

        def predict_batch(batch: list[ModelInput]) -> list[tuple[ModelInput, list[list[int]]]]:
            mask_counts = [len(model_input.target_positions) for model_input in batch]
            top_indices = masked_lm.predict_log_probs(batch).topk(TOP_K + 1).indices.split(mask_counts)
            return [(model_input, rows.tolist()) for model_input, rows in zip(batch, top_indices, strict=True)]

        masked_examples = self._mask_examples(sample_source_examples(examples, self.rng))
        inputs = [example.model_input for example in masked_examples]
        indices_by_input = dict(pair for batch in masked_lm.map_batches(inputs, predict_batch) for pair in batch)
        variants = []
        for example in masked_examples:
            predictions = [[words[index] for index in indices] for indices in indices_by_input[example.model_input]]
            variants.append(self._replace_masked_words(example, predictions))
        return variants

    def _mask_examples(self, examples: Sequence[TrainingExample]) -> list[MaskedExample]:
        """Mask words in each of `examples`, and drop those with no word to mask."""
        return [masked_example for masked_example in map(self._mask_words, examples) if masked_example.spans]

    def _mask_words(self, example: TrainingExample) -> MaskedExample:
        """Mask a random sample of the words of `example`. One mask token replaces all the subwords of a word."""
        text = example.text[:MAX_TEXT_LENGTH].encode(errors="replace").decode()
        encoded = self.tokenizer(text, truncation=True, max_length=self.max_length, return_offsets_mapping=True)
        tokens = list(zip(encoded["input_ids"], encoded["offset_mapping"], strict=True))
        end_offset = max(end for _, (_, end) in tokens)
        spans = [match.span() for match in WORD.finditer(text) if match[0][0].isalpha() and match.end() <= end_offset]
        # A one-word post would be replaced entirely, which would invalidate its label.
        spans = sorted(self.rng.sample(spans, math.ceil(MASKED_WORD_FRACTION * len(spans)))) if len(spans) > 1 else []
        token_ids, mask_positions = list[int](), dict[tuple[int, int], int]()
        for token_id, (start, end) in tokens:
            span = next((span for span in spans if start < span[1] and end > span[0]), None)
            if span and span not in mask_positions:
                mask_positions[span] = len(token_ids)
                token_ids.append(self.tokenizer.mask_token_id)
            elif not span:
                token_ids.append(token_id)
        return MaskedExample(
            example, list(mask_positions), ModelInput(tuple(token_ids), tuple(mask_positions.values()))
        )

    def _replace_masked_words(self, masked_example: MaskedExample, predictions: list[list[str]]) -> TrainingExample:
        """Return the example with each masked word replaced by a different word from its `predictions`."""
        text = masked_example.example.text
        for (start, end), words in reversed(list(zip(masked_example.spans, predictions, strict=True))):
            candidates = [word for word in words if word != text[start:end]][:TOP_K]
            text = text[:start] + self.rng.choice(candidates) + text[end:]
        return masked_example.example._replace(text=text, origin="augmented")


def sample_source_examples(examples: Sequence[TrainingExample], rng: random.Random) -> list[TrainingExample]:
    """Return the `examples` to generate variants from, once for each variant. A variant is never a source."""
    by_label = defaultdict[int, list[TrainingExample]](list)
    for example in examples:
        by_label[example.label].append(example)
    originals = {
        label: [example for example in label_examples if example.origin != "augmented"]
        for label, label_examples in by_label.items()
    }
    max_count, sources = max(map(len, originals.values())), []
    for label, label_examples in by_label.items():
        if len(label_examples) < BALANCED_FRACTION * max_count:
            deficit = min(max_count, (1 + MAX_VARIANTS_PER_POST) * len(originals[label])) - len(label_examples)
            sources += rng.sample(originals[label] * MAX_VARIANTS_PER_POST, max(deficit, 0))
    return rng.sample(sources, min(len(sources), MAX_VARIANTS_PER_ROUND))
