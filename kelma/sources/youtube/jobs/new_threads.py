"""Look up each target, and read its newest threads back to its cursor."""

import logging
from collections.abc import Sequence
from functools import partial

from kelma.formats.platforms import get_object
from kelma.sources.events import Change
from kelma.sources.youtube.activity import compute_poll_priority
from kelma.sources.youtube.client import Page, ResourceError, YouTubeClient
from kelma.sources.youtube.comments import Thread, parse_threads
from kelma.sources.youtube.jobs.queue import Job, JobQueue
from kelma.sources.youtube.state import Target
from kelma.sources.youtube.targets import MAX_TITLE_LENGTH, TargetState, get_target_kind
from kelma.sources.youtube.tracker import Tracker

log = logging.getLogger(__name__)

# A pinned thread can be listed out of order, so a scan ends only when this many at the end of a page are all old.
TAIL_THREAD_COUNT = 5


def list_target_threads(api: YouTubeClient, target: Target, page_token: str | None) -> Page:
    """Return a page of the threads of `target`, newest first. A channel's page covers all of its videos."""
    filter_name = "videoId" if get_target_kind(target.id) == "video" else "allThreadsRelatedToChannelId"
    return api.list_threads(**{filter_name: target.youtube_id}, order="time", pageToken=page_token)


class NewThreadQueue(JobQueue):
    """Polls the targets, at rates that grow with their activity."""

    def find_job(self, now: float) -> Job | None:
        due_targets = [target for target in self.state.list_targets() if self._is_due(target, now)]
        if not due_targets:
            return None
        half_life = self.parameters.activity_half_life
        target = max(
            due_targets, key=lambda target: compute_poll_priority(target.active_until, target.polled_at, now, half_life)
        )
        return partial(self._poll_target, target, now)

    def _is_due(self, target: Target, now: float) -> bool:
        """Return whether `target` may be polled at `now`."""
        has_waited = abs(now - target.polled_at) >= self.parameters.min_poll_interval
        return now >= target.retry_at and (has_waited or bool(target.page_token))

    def _poll_target(self, target: Target, now: float) -> Sequence[Change]:
        """Look up `target` if that is due, or else read its next page."""
        target.polled_at = now
        self.state.save_record(target)
        try:
            if target.youtube_id and now - target.looked_up_at < self.parameters.lookup_interval:
                return self._read_page(target, now)
            self._look_up_target(target, now)
        except ResourceError as error:
            state: TargetState = "not_found" if error.is_not_found else "failed"
            self._record_failure(target, "comments_disabled" if error.has_comments_disabled else state, now, str(error))
        return ()

    def _look_up_target(self, target: Target, now: float) -> None:
        """Fetch the id and title of `target`. A known id is kept, since a handle can pass to another channel."""
        if target.youtube_id or not target.id.startswith(("@", "user/")):
            query = {"id": target.youtube_id or target.id}
        else:
            query = {"forHandle" if target.id.startswith("@") else "forUsername": target.id.removeprefix("user/")}
        items = self.api.list_resources(f"{get_target_kind(target.id)}s", part="snippet", **query).items
        if not items or not isinstance(youtube_id := items[0].get("id"), str):
            target.title = None
            self._record_failure(target, "not_found", now, "It does not exist, or is private.")
        elif any(other.youtube_id == youtube_id and other.id != target.id for other in self.state.list_targets()):
            self._record_failure(target, "duplicate", now, "Another target is the same channel.")
        else:
            title = str(get_object(items[0], "snippet").get("title") or "")[:MAX_TITLE_LENGTH]
            target.title = title.replace("\0", "").encode(errors="replace").decode() or None
            target.youtube_id, target.looked_up_at, target.polled_at = youtube_id, now, 0  # Its poll is still due.
            self.state.save_record(target)

    def _read_page(self, target: Target, now: float) -> Sequence[Change]:
        """Read the next page of `target`, and advance its cursor if the page reaches it."""
        page = list_target_threads(self.api, target, target.page_token)
        threads = parse_threads(page.items)
        newest_at = max((thread.comment.published_at for thread in threads), default=0)
        target.state, target.next_cursor = "following", max(target.next_cursor, min(newest_at, now))
        target.page_token = None if self._has_reached_cursor(threads, target, now) else page.next_token
        if not target.page_token:
            target.cursor, target.failure_count = max(target.cursor, target.next_cursor), 0
        self.state.save_record(target)
        tracker = Tracker(self.state, self.parameters, now)
        for thread in reversed(threads):
            tracker.track_thread(thread, target.id)
        return tracker.changes

    def _has_reached_cursor(self, threads: Sequence[Thread], target: Target, now: float) -> bool:
        """Return whether the page `threads` ends before the cursor of `target`."""
        cutoff = max(target.cursor - self.parameters.cursor_overlap, now - self.parameters.max_comment_age)
        return bool(threads) and all(thread.comment.published_at < cutoff for thread in threads[-TAIL_THREAD_COUNT:])

    def _record_failure(self, target: Target, state: TargetState, now: float, reason: str) -> None:
        """Set the `state` of `target`, and delay its next poll, which restarts an unfinished scan."""
        if state != target.state:
            log.warning("Can't read the comments of %s. %s", target.id, reason)
        target.failure_count += 1
        if target.page_token and target.failure_count >= self.parameters.max_page_failures:
            log.warning("YouTube rejects a page of %s repeatedly, so its older comments are skipped.", target.id)
            target.cursor = max(target.cursor, target.next_cursor)
        target.state, target.page_token = state, None
        target.retry_at = now + self.parameters.target_backoff.get_delay(target.failure_count)
        self.state.save_record(target)
