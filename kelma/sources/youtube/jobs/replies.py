"""Fetch the replies that a thread does not embed."""

import logging
from collections.abc import Sequence
from functools import partial

from kelma.sources.events import Change
from kelma.sources.youtube.client import ResourceError
from kelma.sources.youtube.comments import parse_comments
from kelma.sources.youtube.jobs.queue import Job, JobQueue
from kelma.sources.youtube.state import IndexEntry, Target
from kelma.sources.youtube.tracker import Tracker

log = logging.getLogger(__name__)


class ReplyQueue(JobQueue):
    """Reads every page of replies of the threads whose replies changed, since their order is undocumented."""

    def find_job(self, now: float) -> Job | None:
        entry = self.state.find_incomplete_thread(now)
        return partial(self._read_page, entry, now) if entry else None

    def _read_page(self, entry: IndexEntry, now: float) -> Sequence[Change]:
        """Read the next page of replies to the thread of `entry`."""
        page_token = entry.reply_page_token
        entry.replies_due_at, entry.reply_page_token = now + self.parameters.min_poll_interval, None
        self.state.save_record(entry)
        tracker = Tracker(self.state, self.parameters, now)
        try:
            page = self.api.list_comments(parentId=entry.id, pageToken=page_token)
        except ResourceError as error:
            log.warning("Can't read the replies of a thread. %s", error)
            # The thread's next check either deletes it, or finds a different reply count and schedules a retry.
            entry.replies_due_at, entry.reply_count = None, 0
            entry.check_at = now + self.parameters.min_recheck_interval if error.is_not_found else entry.check_at
        else:
            tracker.track_replies(parse_comments(page.items), entry, self.state.find_record(Target, entry.target_id))
            entry.replies_due_at, entry.reply_page_token = now if page.next_token else None, page.next_token
            entry.check_at = min(entry.check_at or float("inf"), tracker.compute_check_time(entry.last_reply_at))
        self.state.save_record(entry)
        return tracker.changes
