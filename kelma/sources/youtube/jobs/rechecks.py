"""Fetch indexed comments again by id, because the API reports no edits or deletions."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from kelma.sources.events import Change
from kelma.sources.youtube.client import MAX_IDS_PER_REQUEST, Page, ResourceError
from kelma.sources.youtube.comments import parse_comments, parse_threads
from kelma.sources.youtube.jobs.queue import Job, JobQueue
from kelma.sources.youtube.state import IndexEntry, Target
from kelma.sources.youtube.tracker import Tracker

log = logging.getLogger(__name__)


@dataclass(eq=False)
class RecheckQueue(JobQueue):
    """Checks the comments that are due, in full batches. A top-level comment's check also finds new replies."""

    # One missing id may fail a whole request, so a rejected batch is bisected.
    pending_batches: list[list[str]] = field(default_factory=list)

    def find_job(self, now: float) -> Job | None:
        while self.pending_batches:
            entries = [self.state.find_record(IndexEntry, comment_id) for comment_id in self.pending_batches.pop()]
            if any(entries):
                return partial(self._check_comments, list(filter(None, entries)), now)
        candidates = [entry for kind in (True, False) for entry in self.state.list_next_checks(kind, limit=1)]
        first_entry = min(candidates, key=lambda entry: entry.check_at or 0, default=None)
        if not first_entry or (first_entry.check_at or 0) > now:
            return None
        batch = self.state.list_next_checks(first_entry.parent_id is None, MAX_IDS_PER_REQUEST)
        return partial(self._check_comments, batch, now)

    def _check_comments(self, entries: Sequence[IndexEntry], now: float) -> Sequence[Change]:
        """Fetch the comments of `entries`, which are all top-level or all replies, and delete those that are gone."""
        self._postpone_checks(entries, now + self.parameters.min_recheck_interval)
        ids, is_top_level = [entry.id for entry in entries], entries[0].parent_id is None
        try:
            page = (self.api.list_threads if is_top_level else self.api.list_comments)(id=",".join(ids))
        except ResourceError as error:
            if len(ids) > 1:
                self.pending_batches += [ids[len(ids) // 2 :], ids[: len(ids) // 2]]
                return ()
            if error.is_not_found or error.has_comments_disabled:
                tracker = Tracker(self.state, self.parameters, now)
                tracker.track_deletion(entries[0])
                return tracker.changes
            log.warning("Can't check a comment for edits or deletion. %s", error)
            self._postpone_checks(entries, now + self.parameters.max_recheck_interval)
            return ()
        # A comment that is returned but malformed still exists.
        self._postpone_checks(entries, now + self.parameters.max_recheck_interval)
        return self._track_page(page, {entry.id: entry for entry in entries}, is_top_level, now)

    def _track_page(
        self, page: Page, entries: dict[str, IndexEntry], is_top_level: bool, now: float
    ) -> Sequence[Change]:
        """Return the changes between `entries`, which are keyed by id, and the response `page`."""
        tracker = Tracker(self.state, self.parameters, now)
        if is_top_level:
            for thread in parse_threads(page.items):
                if entry := entries.get(thread.comment.id):
                    tracker.track_thread(thread, entry.target_id)
        else:
            for reply in parse_comments(page.items):
                if entry := entries.get(reply.id):
                    tracker.track_reply(reply, entry, self.state.find_record(Target, entry.target_id))
        omitted_ids = sorted(entries.keys() - {str(item.get("id")) for item in page.items})
        if not page.next_token:
            for comment_id in omitted_ids:
                tracker.track_omission(entries[comment_id])
        elif len(omitted_ids) < len(entries):  # The response is truncated, and the `id` filter takes no page token.
            self.pending_batches.append(omitted_ids)
        return tracker.changes

    def _postpone_checks(self, entries: Sequence[IndexEntry], check_at: float) -> None:
        """Set the next check of each of `entries` to `check_at`."""
        for entry in entries:
            entry.check_at = check_at
            self.state.save_record(entry)
