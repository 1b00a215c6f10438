"""The delay before a retry."""

import random
from dataclasses import dataclass

MAX_EXPONENT = 64  # Prevents a float overflow after many failures.


@dataclass(frozen=True)
class Backoff:
    """A delay that starts at `initial_seconds`, and grows with each consecutive failure up to `max_seconds`.

    Each failure multiplies it by `multiplier`, and `increment_seconds` gives linear growth. `jitter` is the largest
    fraction that is added at random, so that operations that failed together are not retried together.
    """

    initial_seconds: float
    max_seconds: float
    multiplier: float = 2
    increment_seconds: float = 0
    jitter: float = 0

    def get_delay(self, failure_count: int) -> float:
        """Return the seconds to wait after `failure_count` consecutive failures, counted from 1."""
        retry_count = max(failure_count - 1, 0)
        delay = self.initial_seconds * self.multiplier ** min(retry_count, MAX_EXPONENT)
        delay = min(delay + self.increment_seconds * retry_count, self.max_seconds)
        return delay * random.uniform(1, 1 + self.jitter) if self.jitter else delay
