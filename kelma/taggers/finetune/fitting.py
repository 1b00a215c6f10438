"""Fit the heads alone, then fine-tune the layers with them, sampling examples in proportion to their loss."""

import random
import time
from dataclasses import asdict, dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from kelma.model.loading import select_device
from kelma.model.training import Trainer, batch_by_length, enable_autocast
from kelma.taggers.finetune.checkpoints import Checkpoint
from kelma.taggers.finetune.dataset import EncodedDataset
from kelma.taggers.finetune.model import BATCH_SIZE, FineTunedTagger, count_tokens
from kelma.taggers.finetune.threshold import compute_calibrated_loss
from kelma.taggers.protocol import ProgressCallback

HEAD_LEARNING_RATE = 1e-3
BACKBONE_LEARNING_RATE = 1e-4
HEAD_EPOCHS = 2
MIN_HEAD_STEPS = 150
MAX_HEAD_TOKENS = 500_000  # whose states are in memory while the heads are fitted
HEAD_PROGRESS_FRACTION = 0.45
# An example with a lower loss is sampled in fewer epochs, and has a higher importance weight.
ALWAYS_SAMPLED_LOSS = 0.2
MIN_SAMPLING_PROBABILITY = 0.15
CHECKPOINT_INTERVAL_SECONDS = 120


@dataclass
class TrainingPosition:
    epoch: int = 1
    step: int = 0
    # validation losses: of the heads alone, then after each epoch
    losses: list[float] = field(default_factory=list)


class FineTuner:
    """The resumable training loop of a fine-tuned tagger."""

    def __init__(
        self,
        tagger: FineTunedTagger,
        train_set: EncodedDataset,
        validation_set: EncodedDataset,
        checkpoint: Checkpoint,
        progress: ProgressCallback,
    ) -> None:
        self.tagger = tagger
        self.train_set = train_set
        self.validation_set = validation_set
        self.checkpoint = checkpoint
        self.progress = progress
        self.lengths = dict(enumerate(map(count_tokens, train_set.posts)))
        self.targets = torch.tensor(train_set.label_indices, device=select_device())
        tuned_parameters = [
            parameter for backbone in tagger.backbones for parameter in backbone.get_tuned_parameters().values()
        ]
        self.head_parameters = [parameter for head in tagger.heads for parameter in head.parameters()]
        self.trainer = Trainer(
            (self.head_parameters, HEAD_LEARNING_RATE / 4), (tuned_parameters, BACKBONE_LEARNING_RATE)
        )
        self.epochs = tagger.options.epochs if tuned_parameters else 0
        # Each example's latest loss, and its probability of being sampled in this epoch.
        self.example_losses = torch.ones(len(train_set.posts))
        self.sampling_probabilities = torch.ones(len(train_set.posts))
        self.position, self.saved_at = TrainingPosition(), time.monotonic()
        self.is_resumed = False
        self.best_weights: dict[str, Tensor] = {}

    def run_training(self) -> list[float]:
        """Train the tagger, and return the validation losses.

        The tagger is left with the best epoch's weights, at the precision in which they are stored.
        """
        self.is_resumed = self._restore_checkpoint()
        if not self.is_resumed:
            self._fit_heads()
            self._evaluate_epoch()
        while self.position.epoch <= self.epochs and not self._should_stop_early():
            self._run_epoch()
            self.position.epoch, self.position.step = self.position.epoch + 1, 0
            self._evaluate_epoch()
        self.tagger.load_weights(self.best_weights)
        return self.position.losses

    def _should_stop_early(self) -> bool:
        """Return whether two epochs have passed since the lowest validation loss."""
        return len(self.position.losses) - int(np.argmin(self.position.losses)) > 2

    def _evaluate_epoch(self) -> None:
        """Record the validation loss and the best weights, update the sampling probabilities, and save a checkpoint."""
        scores = self.tagger.compute_scores(self.validation_set.posts, use_cache=True)
        self.position.losses.append(compute_calibrated_loss(scores, self.validation_set.label_indices))
        if self.position.losses[-1] == min(self.position.losses):
            self.best_weights = self.tagger.export_half_precision_weights()
        self.sampling_probabilities = (self.example_losses / ALWAYS_SAMPLED_LOSS).clamp(MIN_SAMPLING_PROBABILITY, 1)
        self._save_checkpoint()

    def _fit_heads(self) -> None:
        """Fit the heads to fixed backbone states.

        The gradients of random heads would damage the pretrained layers, and the first epoch would be spent repairing
        them.
        """
        post_count = int(np.searchsorted(np.cumsum(list(self.lengths.values())), MAX_HEAD_TOKENS))
        lengths = {index: self.lengths[index] for index in range(post_count)}
        states = self._precompute_states(lengths)
        for backbone_index, head in enumerate(self.tagger.heads):
            head.fit_standardization(
                torch.cat([states[index][backbone_index] for index in range(min(post_count, 500))]).float()
            )

        def compute_batch_loss(batch: list[int]) -> Tensor:
            states_by_backbone = zip(*(states[index] for index in batch), strict=True)
            padded = [pad_sequence(list(tensors), True).to(select_device()) for tensors in states_by_backbone]
            return self._compute_losses(batch, padded).mean()

        rng, trainer = random.Random(self.tagger.options.seed), Trainer((self.head_parameters, HEAD_LEARNING_RATE))
        batches: list[list[int]] = []
        while len(batches) < max(MIN_HEAD_STEPS, HEAD_EPOCHS * post_count / BATCH_SIZE):
            batches += batch_by_length(lengths, BATCH_SIZE, rng)
        for step, batch in enumerate(batches):
            trainer.run_step(partial(compute_batch_loss, batch), step / len(batches))
            self.progress("Fitting the head", HEAD_PROGRESS_FRACTION * (0.9 + 0.1 * step / len(batches)))

    def _precompute_states(self, lengths: dict[int, int]) -> dict[int, list[Tensor]]:
        """Return each backbone's unpadded hidden states for the posts whose indices are the keys of `lengths`."""
        states = {}
        for batch in batch_by_length(lengths, BATCH_SIZE, random.Random(0)):
            with torch.no_grad(), enable_autocast():
                batch_states = self._compute_states(batch)
            for row, index in enumerate(batch):
                pairs = zip(batch_states, self.train_set.posts[index], strict=True)
                states[index] = [
                    backbone_states[row, : len(token_ids)].to("cpu", torch.bfloat16, copy=True)
                    for backbone_states, token_ids in pairs
                ]
            self.progress("Reading the posts", HEAD_PROGRESS_FRACTION * 0.9 * len(states) / len(lengths))
        return states

    def _run_epoch(self) -> None:
        """Run the remaining steps of the current epoch on a sample of the train set."""
        rng = random.Random(f"{self.tagger.options.seed} {self.position.epoch}")
        sampled_lengths = {
            index: self.lengths[index]
            for index, probability in enumerate(self.sampling_probabilities.tolist())
            if rng.random() < probability
        }
        batches = batch_by_length(sampled_lengths, BATCH_SIZE, rng)
        for batch in batches[self.position.step :]:
            fraction_done = (self.position.epoch - 1 + self.position.step / len(batches)) / self.epochs
            self.trainer.run_step(partial(self._compute_weighted_loss, batch), fraction_done)
            self.position.step += 1
            if time.monotonic() - self.saved_at >= CHECKPOINT_INTERVAL_SECONDS:
                self._save_checkpoint()
            description = f"Tuning, epoch {self.position.epoch} of {self.epochs}{', resumed' * self.is_resumed}"
            self.progress(description, HEAD_PROGRESS_FRACTION + (1 - HEAD_PROGRESS_FRACTION) * fraction_done)

    def _compute_weighted_loss(self, batch: list[int]) -> Tensor:
        """Return the mean loss of `batch`, weighted by the inverse of each example's sampling probability."""
        losses = self._compute_losses(batch, self._compute_states(batch))
        return (losses / self.sampling_probabilities[batch].to(select_device())).sum() / BATCH_SIZE

    def _compute_states(self, batch: list[int]) -> list[Tensor]:
        """Return each backbone's hidden states for the train posts in `batch`."""
        return self.tagger.compute_states([self.train_set.posts[index] for index in batch], use_cache=True)

    def _compute_losses(self, batch: list[int], states: list[Tensor]) -> Tensor:
        """Return and record the loss of each example in `batch`, given its hidden `states`."""
        logits = self.tagger.compute_logits([self.train_set.posts[index] for index in batch], states)
        losses = cross_entropy(logits, self.targets[batch], reduction="none")
        self.example_losses[batch] = losses.detach().cpu()
        return losses

    def _save_checkpoint(self) -> None:
        """Write the weights, the optimizer state and the position to the checkpoint."""
        sampling_state = {"hardness": self.example_losses, "chances": self.sampling_probabilities}
        state = {
            "now": self.tagger.get_weights(),
            "best": self.best_weights,
            "learner": self.trainer.export_state(),
            "examples": sampling_state,
        }
        self.checkpoint.write_state(state, asdict(self.position))
        self.saved_at = time.monotonic()

    def _restore_checkpoint(self) -> bool:
        """Restore the training state from the checkpoint, and return whether there was one."""
        if not (saved := self.checkpoint.read_state()):
            return False
        state, self.position = saved[0], TrainingPosition(**saved[1])
        self.tagger.load_weights(state["now"])
        self.trainer.restore_state(state.get("learner", {}))
        self.best_weights = state["best"]
        self.example_losses, self.sampling_probabilities = state["examples"]["hardness"], state["examples"]["chances"]
        return True
