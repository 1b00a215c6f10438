"""Run a listener: source → spool → API.

Each stage has its own thread, so a slow API never blocks a stream that cannot be replayed.
"""

import logging
import threading

from kelma.errors import KelmaError
from kelma.sources.client import KelmaClient
from kelma.sources.consumer import Consumer, build_disk_error
from kelma.sources.forwarder import Forwarder
from kelma.sources.monitor import Monitor
from kelma.sources.protocol import Source, Step
from kelma.sources.retry_policy import RetryState, TransientError
from kelma.sources.spool import Spool

log = logging.getLogger(__name__)

REPORT_INTERVAL_SECONDS = 10.0


class Listener:
    """Runs the consumer, the forwarder and the source's background steps, and reports their health."""

    def __init__(self, source: Source, spool: Spool, api: KelmaClient) -> None:
        self.stop_event = threading.Event()
        self.failure: Exception | None = None
        self.monitor = Monitor(api, spool, source.quota)
        self.steps: list[Step] = [
            Consumer(source, spool, self.monitor, self.stop_event).run_once,
            Forwarder(spool, api, self.monitor).run_once,
            *source.create_background_steps(spool, api),
        ]

    def run(self) -> None:
        """Run until `stop`, an interrupt or a permanent error. Undelivered changes stay in the spool."""
        self.monitor.check_token()
        threads = [threading.Thread(target=self._repeat_step, args=[step], daemon=True) for step in self.steps]
        try:
            for thread in threads:
                thread.start()
            while not self.stop_event.is_set():
                self.monitor.report_health()
                self.monitor.report_requested.wait(REPORT_INTERVAL_SECONDS)
                self.monitor.report_requested.clear()
        finally:
            self.stop()
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join(1)  # A thread that is blocked on the network ends with the process.
            self.monitor.set_state("failed" if self.failure else "stopped")
            self.monitor.report_health()
        if self.failure:
            raise self.failure

    def stop(self) -> None:
        """Signal every thread to stop."""
        self.stop_event.set()
        self.monitor.report_requested.set()

    def _repeat_step(self, step: Step) -> None:
        """Run `step` until the listener stops, backing off after a transient error. Any other error stops it."""
        retry_state = RetryState()
        while not self.stop_event.is_set():
            try:
                delay_seconds = step()
                if retry_state.failure_counts:
                    log.info("Working again.")
                retry_state.reset()
            except (TransientError, OSError) as error:
                failure = build_disk_error(error) if isinstance(error, OSError) else error
                self.monitor.log_error(str(failure))
                delay_seconds = retry_state.record_failure(failure)
            except Exception as error:
                self.failure = error
                self.monitor.record_error(
                    str(error) if isinstance(error, KelmaError) else f"{type(error).__name__} in kelma"
                )
                self.stop()
                return
            self.stop_event.wait(delay_seconds)
