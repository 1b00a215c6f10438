"""Poll the top threads of active videos, where most replies are."""

import math
from collections.abc import Sequence
from functools import partial

from kelma.sources.events import Change
from kelma.sources.youtube.activity import compute_poll_priority
from kelma.sources.youtube.client import ResourceError
from kelma.sources.youtube.comments import parse_threads
from kelma.sources.youtube.jobs.queue import Job, JobQueue
from kelma.sources.youtube.state import Video
from kelma.sources.youtube.tracker import Tracker


class ActiveVideoQueue(JobQueue):
    """Finds new replies to threads that are too old for the first page of a listing by time."""

    def find_job(self, now: float) -> Job | None:
        half_life = self.parameters.activity_half_life
        videos = self.state.list_active_videos(
            now + half_life * math.log2(self.parameters.min_video_activity), now - self.parameters.min_video_interval
        )
        if not videos:
            return None
        video = max(
            videos, key=lambda video: compute_poll_priority(video.active_until, video.polled_at, now, half_life)
        )
        return partial(self._read_top_threads, video, now)

    def _read_top_threads(self, video: Video, now: float) -> Sequence[Change]:
        """Read the first page of the threads of `video`, by relevance."""
        video.polled_at = now
        self.state.save_record(video)
        try:
            page = self.api.list_threads(videoId=video.id, order="relevance")
        except ResourceError:  # It is private or has comments disabled, until a new comment shows otherwise.
            self.state.delete_record(video)
            return ()
        tracker = Tracker(self.state, self.parameters, now)
        for thread in parse_threads(page.items):
            tracker.track_thread(thread, video.target_id)
        return tracker.changes
