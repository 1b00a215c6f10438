"""Transient errors, and the delay before retrying after each."""

from collections.abc import Mapping

from kelma.backoff import Backoff
from kelma.errors import Unavailable

MAX_RETRY_AFTER_SECONDS = 600
PAUSE_BACKOFF = Backoff(1, 30)


class TransientError(Unavailable):
    """A failure that a retry may resolve. Logs and the Live page show its message, so it must contain no secret."""

    def __init__(self, message: str, backoff: Backoff, min_delay_seconds: float = 0) -> None:
        super().__init__(message)
        self.backoff, self.min_delay_seconds = backoff, min_delay_seconds


class PausedError(TransientError):
    """The listener paused itself, for lack of disk space or at its daily limit."""

    def __init__(self, message: str, min_delay_seconds: float = 0) -> None:
        super().__init__(message, PAUSE_BACKOFF, min_delay_seconds)


class RetryState:
    """Counts the failures since the last success, separately for each backoff policy."""

    def __init__(self) -> None:
        self.failure_counts: dict[Backoff, int] = {}

    def record_failure(self, failure: TransientError) -> float:
        """Count `failure`, and return the seconds to wait before retrying."""
        count = self.failure_counts[failure.backoff] = self.failure_counts.get(failure.backoff, 0) + 1
        return max(failure.min_delay_seconds, failure.backoff.get_delay(count))

    def reset(self) -> None:
        """Clear the failure counts."""
        self.failure_counts.clear()


def parse_retry_after(headers: Mapping[str, str]) -> float:
    """Return the capped Retry-After seconds in `headers`, or 0 if the header is absent or not a number."""
    seconds = headers.get("Retry-After", "")
    return min(float(seconds), MAX_RETRY_AFTER_SECONDS) if seconds.isdecimal() else 0


def describe_root_cause(error: BaseException) -> str:
    """Return a description of the innermost cause of `error`. Outer messages quote URLs, which may be signed."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    if isinstance(error, TimeoutError):
        return "it timed out"
    return getattr(error, "strerror", None) or "the connection broke"
