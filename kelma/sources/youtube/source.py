"""The `Source` for YouTube, which turns polled responses into a stream of events."""

import contextlib
import logging
import sqlite3
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from kelma.errors import KelmaError
from kelma.sources.client import KelmaClient
from kelma.sources.events import Change, Event
from kelma.sources.protocol import Step
from kelma.sources.retry_policy import PausedError
from kelma.sources.spool import Spool
from kelma.sources.youtube.client import YouTubeClient
from kelma.sources.youtube.parameters import YouTubeParameters
from kelma.sources.youtube.poller import Poller
from kelma.sources.youtube.targets import TargetStatus

log = logging.getLogger(__name__)

SYNC_INTERVAL_SECONDS = 10.0
IDLE_INTERVAL_SECONDS = 1.0


class YouTubeSource:
    """Follows the targets that kelma's API lists. While that API is unavailable, it follows those that it last saw."""

    def __init__(self, api: YouTubeClient, directory: Path, parameters: YouTubeParameters | None = None) -> None:
        self.api, self.directory, self.parameters = api, directory, parameters or YouTubeParameters()
        self.quota = api.quota
        self.poller: Poller | None = None
        # The stream's thread and the synchronizing thread exchange these by assignment.
        self.baseline_sizes: dict[str, int] | None = None
        self.statuses: list[TargetStatus] = []

    def create_background_steps(self, spool: Spool, api: KelmaClient) -> Sequence[Step]:
        return [partial(self.sync_targets, api)]

    def sync_targets(self, api: KelmaClient) -> float:
        """Report the statuses to `api`, fetch the current targets, and return the seconds until the next run."""
        baseline_sizes = api.sync_targets(self.statuses)
        if not baseline_sizes and baseline_sizes != self.baseline_sizes:
            log.warning("No channel or video is followed. Add some on the Live page.")
        self.baseline_sizes = baseline_sizes
        return SYNC_INTERVAL_SECONDS

    @contextlib.contextmanager
    def connect(self, cursor: datetime | None) -> Iterator[Iterator[Event]]:
        """Yield the events since each target's own cursor. `cursor` is unused."""
        try:
            # The poller outlives a connection, so that its scheduler stays fair while one job keeps failing.
            self.poller = self.poller or Poller(self.api, self.directory, self.parameters)
            try:
                with contextlib.closing(self._iter_events(self.poller)) as events:
                    yield events
            finally:
                self.poller.state.roll_back()
        except sqlite3.OperationalError as error:
            raise PausedError(f"Can't use the listener's state: {error}.") from None
        except sqlite3.DatabaseError:
            raise KelmaError(f"{self.directory / 'state.sqlite'} is corrupt. Delete the file to start over.") from None

    def _iter_events(self, poller: Poller) -> Generator[Event, None, None]:
        """Run jobs as the quota allows, and yield an event for each change, and one for each response."""
        while True:
            if self.baseline_sizes is not None:
                poller.set_targets(self.baseline_sizes)
            if job := poller.select_job():
                yield from _wrap_changes(poller.run_job(job))
            self.statuses = poller.list_statuses()
            yield from _wrap_changes(poller.release_staged_changes())
            if job:
                yield Event(datetime.now(UTC))
            else:
                time.sleep(IDLE_INTERVAL_SECONDS)


def _wrap_changes(changes: Iterable[Change]) -> Iterator[Event]:
    """Yield an event for each of `changes`, because one event must fit in one request to kelma's API."""
    for change in changes:
        yield Event(datetime.now(UTC), [change])
