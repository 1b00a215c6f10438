"""Fill the baseline with the comments from before each target's start."""

import logging
from collections.abc import Sequence
from functools import partial

from kelma.sources.events import Change
from kelma.sources.youtube.client import ResourceError
from kelma.sources.youtube.comments import parse_threads
from kelma.sources.youtube.jobs.new_threads import list_target_threads
from kelma.sources.youtube.jobs.queue import Job, JobQueue
from kelma.sources.youtube.state import Target
from kelma.sources.youtube.tracker import Tracker

log = logging.getLogger(__name__)


class BaselineQueue(JobQueue):
    """Pages backward through each target, until it has supplied its `baseline_size` or has no older comment."""

    def list_unfilled_targets(self) -> list[Target]:
        """Return the readable targets whose fill is unfinished."""
        return [target for target in self.state.list_targets() if target.state == "following" and target.needs_baseline]

    def find_job(self, now: float) -> Job | None:
        target = min(self.list_unfilled_targets(), key=lambda target: target.baseline_polled_at, default=None)
        return partial(self._read_page, target, now) if target else None

    def _read_page(self, target: Target, now: float) -> Sequence[Change]:
        """Read the next page of the fill of `target`. After a rejected page token, the fill restarts."""
        target.baseline_polled_at = now
        self.state.save_record(target)
        try:
            page = list_target_threads(self.api, target, target.baseline_page_token)
        except ResourceError as error:
            log.warning("Can't read the older comments of %s. %s", target.id, error)
            target.baseline_page_token, target.baseline_failure_count = None, target.baseline_failure_count + 1
            target.is_baseline_exhausted = target.baseline_failure_count >= self.parameters.max_page_failures
            self.state.save_record(target)
            return ()
        tracker = Tracker(self.state, self.parameters, now, fills_baseline=True)
        for thread in parse_threads(page.items):
            tracker.track_thread(thread, target.id)
        target = self.state.find_record(Target, target.id) or target  # The tracker has updated its counts.
        if target.needs_baseline:  # Otherwise a larger size resumes at this page, which may be partly unused.
            target.baseline_page_token, target.is_baseline_exhausted = page.next_token, not page.next_token
            self.state.save_record(target)
        return tracker.changes
