"""The interface of a live source."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Protocol

from kelma.sources.client import KelmaClient
from kelma.sources.daily_counter import DailyCounter
from kelma.sources.events import Event
from kelma.sources.spool import Spool

Step = Callable[[], float]  # returns the seconds to wait before its next run
# The errors that a malformed message can raise. One such message must not end a stream.
PARSE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


class Source(Protocol):
    """A service that streams events."""

    @property
    def quota(self) -> DailyCounter | None:
        """Today's usage of the service, or None if it has no daily limit."""

    def create_background_steps(self, spool: Spool, api: KelmaClient) -> Sequence[Step]:
        """Return the steps that run beside the stream, each in its own thread."""

    def connect(self, cursor: datetime | None) -> AbstractContextManager[Iterator[Event]]:
        """Open the stream of events from `cursor`, the last event's time, as far as the service can replay them.

        The stream ends only with an error: `TransientError` if a retry may succeed, or else another `KelmaError`.
        """
