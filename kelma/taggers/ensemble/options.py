"""The ensemble's training options."""

from dataclasses import dataclass

from kelma.errors import KelmaError

MIN_POSTS_FOR_GRU = 3000


@dataclass(frozen=True)
class Options:
    rounds: int = 3  # of pseudo-labelling
    threshold: float = 0.9  # minimum confidence of a pseudo-label in the first round
    decay: float = 0.05  # subtracted from the threshold in each later round
    self_label: bool = True  # whether pseudo-labelled posts are added to the train set
    gru: bool | None = None  # None: only with at least MIN_POSTS_FOR_GRU labelled posts
    search: bool = True
    augment: bool = False
    model: str | None = None  # masked language model for augmentation; None: KELMA_MODEL or the default
    held_out: float = 0.1  # fraction of the labelled posts in the validation set
    seed: int = 0

    def __post_init__(self) -> None:
        for name, minimum, maximum in (("rounds", 1, 20), ("threshold", 0, 1), ("decay", 0, 1), ("held_out", 0, 0.5)):
            if not minimum <= getattr(self, name) <= maximum:
                raise KelmaError(f"{name} must be between {minimum} and {maximum}, got {getattr(self, name)}.")
        if not 0 <= self.seed < 2**32:
            raise KelmaError(f"seed must be between 0 and {2**32 - 1}, got {self.seed}.")

    @property
    def thresholds(self) -> list[float]:
        """The confidence threshold of each round."""
        return [max(round(self.threshold - self.decay * round_index, 6), 0.0) for round_index in range(self.rounds)]
