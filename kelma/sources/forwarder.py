"""Forward changes from the spool to the API."""

from itertools import islice

from kelma.sources.client import KelmaClient
from kelma.sources.events import ChangeBatch, PostFields, group_changes
from kelma.sources.monitor import Monitor
from kelma.sources.spool import Spool

FORWARD_INTERVAL_SECONDS = 2.0


class Forwarder:
    """Sends the spool's files to the API in order."""

    def __init__(self, spool: Spool, api: KelmaClient, monitor: Monitor) -> None:
        self.spool, self.api, self.monitor, self.health = spool, api, monitor, monitor.health
        self.sent_batch_count = 0  # batches of the oldest file, which a retry skips

    def run_once(self) -> float:
        """Send the oldest spool file, and return the seconds to wait before the next."""
        file_count = len(self.spool.files)
        if file_count:
            with self.spool.consume_oldest_file() as changes:
                for batch in islice(group_changes(changes), self.sent_batch_count, None):
                    self._send_batch(batch)
                    self.sent_batch_count += 1
            self.sent_batch_count = 0
        return 0 if file_count > 1 else FORWARD_INTERVAL_SECONDS

    def _send_batch(self, batch: ChangeBatch) -> None:
        """Send the posts, edits and deletions of `batch`. An edit that the API does not apply is sent as a new post."""
        if batch.posts:
            self._send_posts(batch.posts)
        if batch.baseline_posts:
            self._send_posts(batch.baseline_posts, to_baseline=True)
        for post in batch.edits:
            if self.api.edit_post(post):
                self.health.edited += 1
            else:
                self._send_posts([post])
        if batch.deleted_ids or batch.deleted_authors:
            self.health.deleted += self.api.delete_posts(batch.deleted_ids, batch.deleted_authors, batch.until)

    def _send_posts(self, posts: list[PostFields], to_baseline: bool = False) -> None:
        """Send `posts` to the stream or the baseline, and record the accepted and rejected counts."""
        accepted, reasons = self.api.send_posts(posts, to_baseline)
        self.health.accepted += accepted
        self.health.rejected += len(reasons)
        if reasons:
            self.monitor.log_error(f"kelma rejected a post: {reasons[0]}")
