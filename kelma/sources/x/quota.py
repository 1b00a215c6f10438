"""The daily limit on the posts that X delivers, each of which it charges for."""

from datetime import UTC
from pathlib import Path

from kelma.sources.daily_counter import DailyCounter
from kelma.sources.retry_policy import PausedError

POST_PRICE_USD = 0.005  # From X's pay-per-use price list.
MAX_PAUSE_SECONDS = 3600  # A timed wait does not count the time that the machine is suspended.


class DailyQuota(DailyCounter):
    """Counts the posts of the current UTC day in the file `path`."""

    def __init__(self, path: Path, daily_limit: int) -> None:
        super().__init__(path, daily_limit, UTC)

    def check_limit(self) -> None:
        """Raise `PausedError` if today's count has reached `daily_limit`."""
        if self.get_count() >= self.daily_limit:
            raise PausedError(
                f"The daily limit of {_format_cost(self.daily_limit)} is reached, so the stream is paused until "
                "00:00 UTC. To raise it, set --daily-limit or KELMA_X_DAILY_LIMIT.",
                min_delay_seconds=min(self.get_seconds_until_reset(), MAX_PAUSE_SECONDS),
            )

    def format_usage(self) -> str:
        """Return the price, the limit and today's cost as one line."""
        return (
            f"X lists ${POST_PRICE_USD} a post. Daily limit: {_format_cost(self.daily_limit)}. "
            f"Received today (UTC): {_format_cost(self.get_count())}."
        )


def _format_cost(post_count: int) -> str:
    """Return `post_count` with its cost at the list price."""
    return f"{post_count:,} post{'' if post_count == 1 else 's'} (${post_count * POST_PRICE_USD:,.2f})"
