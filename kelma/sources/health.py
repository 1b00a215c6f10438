"""A listener's health, as it reports it and as the API stores it."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal, get_args

# A listener never reports "silent". The API assigns it to a listener that has stopped reporting.
State = Literal["connecting", "listening", "reconnecting", "paused", "stopped", "failed", "silent"]
STATES: tuple[State, ...] = get_args(State)
TERMINAL_STATES: tuple[State, ...] = ("stopped", "failed")
SILENCE_TIMEOUT = timedelta(seconds=60)
MAX_ERROR_LENGTH = 500


@dataclass(kw_only=True)
class Health:
    """A listener's state, and its counters since `started_at`."""

    state: State = "connecting"
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    last_event_at: datetime | None = None  # of any kind, and by the service's clock where it gives one
    last_post_at: datetime | None = None
    events: int = 0
    accepted: int = 0
    edited: int = 0
    deleted: int = 0
    rejected: int = 0
    reconnects: int = 0
    spool_bytes: int = 0
    daily_usage: int | None = None  # posts from X, or units of YouTube's quota
    daily_limit: int | None = None
    error: str | None = None  # the latest error, which may have been resolved
    error_at: datetime | None = None


@dataclass(kw_only=True)
class SourceHealth(Health):
    """The stored health of the listener for `source`."""

    source: str
    reported_at: datetime
