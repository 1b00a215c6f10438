"""Track a listener's health, and report it to the log and the API."""

import contextlib
import logging
import threading
import time
from dataclasses import replace
from datetime import UTC, datetime

from kelma.sources.client import KelmaClient, TokenRejectedError
from kelma.sources.daily_counter import DailyCounter
from kelma.sources.health import MAX_ERROR_LENGTH, Health, State
from kelma.sources.retry_policy import TransientError
from kelma.sources.spool import Spool

log = logging.getLogger(__name__)

LOG_REPEAT_INTERVAL_SECONDS = 60  # minimum interval between identical warnings


class Monitor:
    """Holds the health that a listener's threads update."""

    def __init__(self, api: KelmaClient, spool: Spool, quota: DailyCounter | None = None) -> None:
        self.api, self.spool, self.quota = api, spool, quota
        self.health = Health()
        self.report_requested = threading.Event()  # set to report before the next interval
        self.logged_at_by_message: dict[str, float] = {}

    def check_token(self) -> None:
        """Raise TokenRejectedError if the API rejects the token at startup.

        After startup, the listener spools instead, so that no event is lost.
        """
        try:
            self.api.report_health(self._get_health_snapshot())
        except TokenRejectedError:
            raise
        except TransientError as failure:
            self.log_error(str(failure))

    def report_health(self) -> None:
        """Send the current health to the API, ignoring transient errors."""
        with contextlib.suppress(TransientError):
            self.api.report_health(self._get_health_snapshot())

    def _get_health_snapshot(self) -> Health:
        """Return a copy of the health, with the spool's current size and today's usage of the quota."""
        health = replace(self.health, spool_bytes=self.spool.size_bytes)
        if self.quota:
            health.daily_usage, health.daily_limit = self.quota.get_count(), self.quota.daily_limit
        return health

    def set_state(self, state: State) -> None:
        """Change to `state`, and log and report the transition."""
        if state != self.health.state:
            self.health.state = state
            log.info("%s.", state.capitalize())
            self.report_requested.set()

    def log_error(self, message: str) -> None:
        """Record the error `message`, and log it unless it was logged recently."""
        message, now = self.record_error(message), time.monotonic()
        recent = {
            text: logged_at
            for text, logged_at in self.logged_at_by_message.items()
            if now - logged_at < LOG_REPEAT_INTERVAL_SECONDS
        }
        if message not in recent:
            self.logged_at_by_message = recent | {message: now}
            log.warning("%s", message)

    def record_error(self, message: str) -> str:
        """Store `message` as the latest error, and return it as stored.

        It may quote a remote service, so it is truncated and its unprintable characters are replaced.
        """
        message = "".join(character if character.isprintable() else " " for character in message[:MAX_ERROR_LENGTH])
        self.health.error, self.health.error_at = message, datetime.now(UTC)
        return message
