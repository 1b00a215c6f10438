"""Read events from a source into the spool."""

import threading
import time

from kelma.sources.events import Event
from kelma.sources.monitor import Monitor
from kelma.sources.protocol import Source
from kelma.sources.retry_policy import PausedError, RetryState, TransientError
from kelma.sources.spool import Spool

CURSOR_SAVE_INTERVAL_SECONDS = 1.0
MIN_STABLE_CONNECTION_SECONDS = 60.0  # A shorter connection counts as a failure.
RESUME_FRACTION = 0.9  # of the spool's capacity, below which a paused listener resumes


class Consumer:
    """Writes a source's changes to the spool, and tracks the cursor to reconnect from."""

    def __init__(self, source: Source, spool: Spool, monitor: Monitor, stop_event: threading.Event) -> None:
        self.source, self.spool, self.monitor, self.health = source, spool, monitor, monitor.health
        self.stop_event = stop_event
        self.cursor = spool.load_cursor()
        self.retry_state = RetryState()

    def run_once(self) -> float:
        """Read one connection until it ends, and return the seconds to wait before reconnecting."""
        started_at = time.monotonic()
        try:
            self._check_spool_capacity(RESUME_FRACTION if self.health.state == "paused" else 1)
            self._read_stream()
            return 0
        except TransientError as error:
            failure = error
        except OSError as error:
            failure = build_disk_error(error)
        was_stable = self.health.state == "listening" and time.monotonic() - started_at >= MIN_STABLE_CONNECTION_SECONDS
        self.health.reconnects += not isinstance(failure, PausedError)
        self.monitor.log_error(str(failure))
        self.monitor.set_state("paused" if isinstance(failure, PausedError) else "reconnecting")
        if was_stable:
            self.retry_state.reset()
            return 0
        return self.retry_state.record_failure(failure)

    def _read_stream(self) -> None:
        """Connect at the cursor, and handle events until an error or `stop_event`."""
        with self.source.connect(self.cursor) as events:
            self.monitor.set_state("listening")
            next_save_at = time.monotonic()
            try:
                for event in events:
                    self._handle_event(event)
                    if self.stop_event.is_set():
                        return
                    if time.monotonic() >= next_save_at:
                        self._save_cursor()
                        next_save_at = time.monotonic() + CURSOR_SAVE_INTERVAL_SECONDS
                    self._check_spool_capacity(1)
            finally:
                self._save_cursor()

    def _handle_event(self, event: Event) -> None:
        """Spool the changes of `event`, and update the cursor and the health counters."""
        if event.changes:
            self.spool.append_changes(event.changes)
        self.health.events += 1
        if event.timestamp is None:
            self.health.rejected += 1
            self.monitor.log_error("A message from the service could not be read, and was skipped.")
            return
        self.health.last_event_at = self.cursor = max(event.timestamp, self.cursor or event.timestamp)
        if any(change.kind in ("post", "edit") for change in event.changes):
            self.health.last_post_at = event.timestamp

    def _save_cursor(self) -> None:
        """Persist the cursor, if an event has set it."""
        if self.cursor:
            self.spool.save_cursor(self.cursor)

    def _check_spool_capacity(self, fraction: float) -> None:
        """Raise PausedError if the spool has reached `fraction` of its capacity."""
        if self.spool.size_bytes >= fraction * self.spool.max_bytes:
            raise PausedError("The spool is full, so nothing is read until kelma's API has taken some of it.")


def build_disk_error(error: OSError) -> TransientError:
    """Return `error` as a spool failure. Sources and the client wrap their network errors, so it is a disk error."""
    return PausedError(f"Can't use the spool: {error.strerror}.")
