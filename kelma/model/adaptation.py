"""Continue a model's masked-word training on the user's text."""

import contextlib
import itertools
import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from kelma.errors import KelmaError
from kelma.model.loading import load_pretrained, select_device
from kelma.model.masking import EncodedSequence, TrainingExample, WordMasker, deduplicate_posts
from kelma.model.scorer import ARABIC_TOKEN
from kelma.model.training import Trainer, batch_by_length, enable_autocast, get_max_length, pad_batch

LEARNING_RATE = 1e-4
BATCH_SIZE = 32
MAX_SEQUENCE_LENGTH = 128
MIN_POSTS = 200
VALIDATION_FRACTION = 0.1
MAX_VALIDATION_POSTS = 500


@dataclass(frozen=True)
class TrainingBudget:
    """Training ends at the first limit reached, and the learning rate is scheduled for that end."""

    minutes: float
    epochs: int
    steps: int | None = None


@dataclass(frozen=True)
class AdaptationResult:
    posts: int
    held_out: int
    steps: int
    epochs: float
    before: float  # mean validation loss per masked subword, in nats
    after: float


def train_masked_lm(
    name: str,
    texts: Iterable[str],
    budget: TrainingBudget,
    output_directory: Path,
    progress: Callable[[str, float], None],
    revision: str | None = None,
) -> AdaptationResult:
    """Adapt the model `name` to `texts` within `budget`, and save it to `output_directory`.

    `progress` is called with a stage name and the fraction of the training that is done.
    """
    progress("Reading the posts", 0)
    posts = deduplicate_posts(texts)
    if len(posts) < MIN_POSTS:
        raise KelmaError(
            f"Adapting needs at least {MIN_POSTS} different Arabic posts, and the baseline has {len(posts)}. "
            "Add some with `kelma baseline add`."
        )
    progress("Loading the model", 0)
    tokenizer, model = load_pretrained(name, revision)
    masker, rng = WordMasker(tokenizer, get_max_length(model.config, MAX_SEQUENCE_LENGTH)), random.Random(0)
    held_out = min(round(VALIDATION_FRACTION * len(posts)), MAX_VALIDATION_POSTS)
    validation_set = list(masker.encode_sequences(posts[:held_out]))
    train_set = list(masker.encode_sequences(posts[held_out:]))
    validation_examples = [masker.mask_words(sequence, rng) for sequence in validation_set]

    token_ids = _select_token_ids(tokenizer, model, validation_set + train_set)
    reduced_model = ReducedVocabularyModel(model.to(select_device()), token_ids)
    with reduced_model.reduce_vocabulary():
        progress("Measuring the loss", 0)
        loss_before = reduced_model.compute_mean_loss(validation_examples)
        trainer = Trainer((model.parameters(), LEARNING_RATE))
        steps = sequence_count = 0
        for batch, fraction_done in iter_batches(train_set, budget, rng):
            examples = [masker.mask_words(sequence, rng) for sequence in batch]
            trainer.run_step(partial(reduced_model.compute_loss, examples), fraction_done)
            steps, sequence_count = steps + 1, sequence_count + len(batch)
            progress("Training", fraction_done)
        progress("Measuring the loss", 1)
        loss_after = reduced_model.compute_mean_loss(validation_examples)
    model.save_pretrained(output_directory)
    tokenizer.save_pretrained(output_directory)
    return AdaptationResult(
        len(posts) - held_out, held_out, steps, sequence_count / len(train_set), loss_before, loss_after
    )


def iter_batches(
    sequences: list[EncodedSequence], budget: TrainingBudget, rng: random.Random
) -> Iterator[tuple[list[EncodedSequence], float]]:
    """Yield batches of `sequences`, each with the fraction of `budget` spent before it."""
    lengths, start = {index: len(sequence.ids) for index, sequence in enumerate(sequences)}, time.monotonic()
    max_steps = budget.epochs * len(range(0, len(sequences), BATCH_SIZE))
    max_steps = min(max_steps, budget.steps or max_steps)
    epochs = (batch_by_length(lengths, BATCH_SIZE, rng) for _ in itertools.count())
    for step, batch in enumerate(itertools.chain.from_iterable(epochs)):
        if (fraction_done := max(step / max_steps, (time.monotonic() - start) / 60 / budget.minutes)) >= 1:
            return
        yield [sequences[index] for index in batch], fraction_done


def _select_token_ids(tokenizer: Any, model: Any, sequences: Sequence[EncodedSequence]) -> list[int]:
    """Return the token ids in `sequences`, and all others that the scorer may compare them with."""
    vocabulary_size = min(len(tokenizer), model.config.vocab_size)
    decoded = tokenizer.backend_tokenizer.decode_batch([[token_id] for token_id in range(vocabulary_size)])
    used_ids = {token_id for sequence in sequences for token_id in sequence.ids}
    arabic_ids = (token_id for token_id, text in enumerate(decoded) if ARABIC_TOKEN.fullmatch(text))
    return sorted({*used_ids, *tokenizer.all_special_ids, *arabic_ids})


class ReducedVocabularyModel:
    """A model restricted to some token ids. Arabic needs about 9,000 of XLM-R's 250,000."""

    def __init__(self, model: Any, token_ids: list[int]) -> None:
        self.model, self.token_ids = model, torch.tensor(token_ids, device=model.device)
        self.rows = self.token_ids.new_zeros(model.config.vocab_size)
        self.rows[self.token_ids] = torch.arange(len(token_ids), device=model.device)
        self.embeddings, self.head = model.get_input_embeddings(), model.get_output_embeddings()

    @contextlib.contextmanager
    def reduce_vocabulary(self) -> Iterator[None]:
        """Restrict the embeddings and the head within the block, and write the trained rows back afterwards."""
        # A set, because the head often shares the embedding weights.
        tables = {self.embeddings.weight, *self.head.parameters()}
        full_tables = {table: table.data for table in tables}
        for table in tables:
            table.data = table.data[self.token_ids]
        padding, self.embeddings.padding_idx = self.embeddings.padding_idx, None
        with self.embeddings.register_forward_pre_hook(lambda _, ids: self.rows[ids[0]]):
            yield
        self.embeddings.padding_idx = padding
        for table in tables:
            table.data = full_tables[table].index_copy_(0, self.token_ids, table.data)

    def compute_loss(self, examples: Sequence[TrainingExample]) -> Tensor:
        """Return the cross-entropy on `examples`, running the output layer only at masked positions."""
        rows = [row for row, (masked, _) in enumerate(examples) for _ in masked.target_positions]
        positions = [position for masked, _ in examples for position in masked.target_positions]
        inputs = pad_batch([masked.ids for masked, _ in examples], self.model.config.pad_token_id)
        with self.head.register_forward_pre_hook(lambda _, states: states[0][rows, positions]):
            logits = self.model(**inputs).logits
        return functional.cross_entropy(
            logits, self.rows[[token_id for _, targets in examples for token_id in targets]]
        )

    def compute_mean_loss(self, examples: Sequence[TrainingExample]) -> float:
        """Return the mean loss per masked subword of `examples`."""
        total, lengths = 0.0, {index: len(masked.ids) for index, (masked, _) in enumerate(examples)}
        with torch.no_grad(), enable_autocast():
            for indices in batch_by_length(lengths, BATCH_SIZE):
                batch = [examples[index] for index in indices]
                total += float(self.compute_loss(batch)) * sum(len(targets) for _, targets in batch)
        return total / sum(len(targets) for _, targets in examples)
