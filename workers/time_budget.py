"""Divide a worker's time between kinds of work, whatever the speed of its machine."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

# After a budgeted step, other work goes first for this multiple of the step's duration.
DEFAULT_COOLDOWN_FACTOR = 8
MAX_BATCH_GROWTH_FACTOR = 3
MIN_YIELD_INTERVAL_SECONDS = 0.25

YieldCallback = Callable[[], None]  # Runs urgent work between the slices of a long step.


@dataclass
class AdaptiveBatchSize:
    """The number of bytes of text that a batch can process in `target_seconds`."""

    target_seconds: float
    initial_bytes: int
    min_bytes: int
    max_bytes: int
    current_bytes: int = field(init=False)

    def __post_init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Restore `initial_bytes`, after a failed batch."""
        self.current_bytes = self.initial_bytes

    def record_batch(self, byte_count: int, elapsed_seconds: float) -> None:
        """Adapt to the measured throughput. A batch under half the current size is ignored, unless it was slow."""
        if 2 * byte_count > self.current_bytes or elapsed_seconds > self.target_seconds:
            estimated_bytes = int(byte_count * self.target_seconds / max(elapsed_seconds, 0.001))
            upper_bound = min(MAX_BATCH_GROWTH_FACTOR * self.current_bytes, self.max_bytes)
            self.current_bytes = max(self.min_bytes, min(estimated_bytes, upper_bound))


@dataclass
class TimeBudget:
    """Limits how often a background step may run ahead of queued posts."""

    postpone_seconds: float
    due_at: float = 0.0  # on the monotonic clock

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self.due_at

    def postpone(self) -> None:
        """Make the step due `postpone_seconds` from now."""
        self.due_at = time.monotonic() + self.postpone_seconds

    def run_step(self, step: Callable[[], bool | None], cooldown_factor: int = DEFAULT_COOLDOWN_FACTOR) -> bool:
        """Run `step` and start the cooldown. Return False only if `step` does, meaning that it found no work.

        A step that raises stays postponed, so that labelling continues.
        """
        start_time = time.monotonic()
        self.postpone()
        has_worked = step() is not False
        self.due_at = time.monotonic() + cooldown_factor * (time.monotonic() - start_time)
        return has_worked


@dataclass
class ThrottledYield:
    """A yield callback that can be called in a tight loop, and leaves its caller about half of the time or more."""

    callback: YieldCallback
    yielded_seconds: float = 0.0
    due_at: float = 0.0

    def __call__(self) -> None:
        if (start_time := time.monotonic()) < self.due_at:
            return
        self.callback()
        elapsed_seconds = time.monotonic() - start_time
        self.yielded_seconds += elapsed_seconds
        self.due_at = time.monotonic() + max(elapsed_seconds, MIN_YIELD_INTERVAL_SECONDS)
