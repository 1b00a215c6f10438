"""A count of the usage that a service limits for each calendar day."""

import json
import time
from collections.abc import Callable
from datetime import datetime, timedelta, tzinfo
from pathlib import Path

from kelma.errors import KelmaError
from kelma.sources.spool import write_atomically

Clock = Callable[[], float]  # returns Unix time


class DailyCounter:
    """Counts the usage of the current day in `zone`. The file `path` preserves the count across restarts."""

    def __init__(self, path: Path, daily_limit: int, zone: tzinfo, clock: Clock = time.time) -> None:
        self.path, self.daily_limit, self.zone, self.clock = path, daily_limit, zone, clock
        try:
            self.counts_by_date = {date: int(count) for date, count in json.loads(path.read_bytes()).items()}
        except FileNotFoundError:
            self.counts_by_date = {}
        except (ValueError, TypeError, AttributeError):
            raise KelmaError(f"The daily count in {path} is unreadable. Delete the file to count from 0.") from None

    def get_count(self) -> int:
        """Return today's count."""
        return self.counts_by_date.get(self._get_midnight().date().isoformat(), 0)

    def increment_count(self) -> None:
        """Add one to today's count, and save it."""
        self.counts_by_date = {self._get_midnight().date().isoformat(): self.get_count() + 1}
        write_atomically(self.path, json.dumps(self.counts_by_date))

    def get_seconds_until_reset(self) -> float:
        """Return the seconds until the next midnight."""
        return (self._get_midnight() + timedelta(days=1)).timestamp() - self.clock()

    def get_elapsed_fraction(self) -> float:
        """Return the fraction of today that has elapsed. A day has 23 or 25 hours when daylight saving time changes."""
        elapsed_seconds = self.clock() - self._get_midnight().timestamp()
        return elapsed_seconds / (elapsed_seconds + self.get_seconds_until_reset())

    def _get_midnight(self) -> datetime:
        """Return the start of today."""
        return datetime.fromtimestamp(self.clock(), self.zone).replace(hour=0, minute=0, second=0, microsecond=0)
