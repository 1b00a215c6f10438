"""The Data API's daily quota, which resets at midnight Pacific Time. Each list request costs one unit."""

import math
import time
from pathlib import Path
from zoneinfo import ZoneInfo

from kelma.sources.daily_counter import Clock, DailyCounter

QUOTA_TIME_ZONE = "America/Los_Angeles"
BURST_FRACTION = 0.02  # of the daily limit, which is available at the start of the day


class PacedQuota(DailyCounter):
    """Releases `daily_limit` units evenly over the day. Unused units remain available until the reset."""

    def __init__(self, path: Path, daily_limit: int, clock: Clock = time.time) -> None:
        super().__init__(path, daily_limit, ZoneInfo(QUOTA_TIME_ZONE), clock)

    def has_available_unit(self) -> bool:
        """Return whether a request now stays within the units that are released so far."""
        released_fraction = BURST_FRACTION + (1 - BURST_FRACTION) * self.get_elapsed_fraction()
        return self.get_count() < math.ceil(self.daily_limit * released_fraction)
