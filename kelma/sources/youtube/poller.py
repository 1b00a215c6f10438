"""Run one request at a time, and commit its state after its changes are spooled."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from kelma.sources.events import Change
from kelma.sources.retry_policy import TransientError
from kelma.sources.spool import Spool
from kelma.sources.youtube.client import YouTubeClient
from kelma.sources.youtube.jobs.active_videos import ActiveVideoQueue
from kelma.sources.youtube.jobs.baseline import BaselineQueue
from kelma.sources.youtube.jobs.new_threads import NewThreadQueue
from kelma.sources.youtube.jobs.queue import Job, StrideScheduler
from kelma.sources.youtube.jobs.rechecks import RecheckQueue
from kelma.sources.youtube.jobs.replies import ReplyQueue
from kelma.sources.youtube.parameters import YouTubeParameters
from kelma.sources.youtube.state import State, Target
from kelma.sources.youtube.targets import TargetStatus


class Poller:
    """Holds the state in `directory`, and the job queues.

    A method that yields changes commits only when it is resumed after the last one, so an interruption repeats them.
    """

    def __init__(self, api: YouTubeClient, directory: Path, parameters: YouTubeParameters) -> None:
        self.api, self.parameters = api, parameters
        self.state = State(directory / "state.sqlite")
        # Each large change of the baseline rescores the stream, so a fill is staged and then sent at once.
        (directory / "baseline").mkdir(exist_ok=True)
        self.staging_spool = Spool(directory / "baseline", max_bytes=0)
        self.staging_started_at = api.quota.clock()
        self.baseline_queue = BaselineQueue(api, self.state, parameters)
        self.scheduler = StrideScheduler(
            {
                NewThreadQueue(api, self.state, parameters): parameters.new_thread_fraction,
                ReplyQueue(api, self.state, parameters): parameters.reply_fraction,
                ActiveVideoQueue(api, self.state, parameters): parameters.active_video_fraction,
                RecheckQueue(api, self.state, parameters): parameters.recheck_fraction,
                self.baseline_queue: parameters.baseline_fraction,
            }
        )

    def set_targets(self, baseline_sizes: Mapping[str, int]) -> None:
        """Follow exactly the references in `baseline_sizes`. The comments of a removed target are still checked."""
        targets = {target.id: target for target in self.state.list_targets()}
        start_at = self.api.quota.clock() - self.parameters.initial_lookback
        for reference in targets.keys() - baseline_sizes.keys():
            self.state.delete_record(targets[reference])
        for reference, baseline_size in baseline_sizes.items():
            target = targets.get(reference) or Target(id=reference, start_at=start_at, cursor=start_at)
            if reference not in targets or target.baseline_size != baseline_size:
                target.baseline_size, target.baseline_failure_count = baseline_size, 0
                target.is_baseline_exhausted = False
                self.state.save_record(target)
        self.state.commit()

    def list_statuses(self) -> list[TargetStatus]:
        """Return the status of each target."""
        return [
            TargetStatus(
                reference=target.id,
                state=target.state,
                title=target.title,
                comments=target.comment_count,
                baseline_comments=target.baseline_count,
                baseline_complete=not target.needs_baseline,
            )
            for target in self.state.list_targets()
        ]

    def select_job(self) -> Job | None:
        """Delete the expired records, and return the next job, or None if no job or no quota is available."""
        now = self.api.quota.clock()
        self.state.delete_expired_records(now - self.parameters.max_storage_duration)
        self.state.commit()
        return self.scheduler.select_job(now) if self.api.quota.has_available_unit() else None

    def run_job(self, job: Job) -> Iterator[Change]:
        """Run `job`, stage its baseline comments, and yield its other changes."""
        try:
            changes = job()
        except TransientError:
            self.state.commit()  # the time of the attempt
            raise
        if baseline_changes := [change for change in changes if change.kind == "baseline"]:
            if not self.staging_spool.files:
                self.staging_started_at = self.api.quota.clock()
            self.staging_spool.append_changes(baseline_changes)
        for change in changes:
            if change.kind == "delete" and self.staging_spool.files:  # It must follow a staged copy of its comment.
                self.staging_spool.append_changes([change])
            if change.kind != "baseline":
                yield change
        self.state.commit()

    def release_staged_changes(self) -> Iterator[Change]:
        """Yield the staged changes, once every fill is finished or they have waited for `max_staging_duration`."""
        if not self.staging_spool.files:
            return
        is_overdue = self.api.quota.clock() - self.staging_started_at >= self.parameters.max_staging_duration
        if is_overdue or not self.baseline_queue.list_unfilled_targets():
            while self.staging_spool.files:
                with self.staging_spool.consume_oldest_file() as changes:
                    yield from changes

    def close(self) -> None:
        """Close the files, and discard uncommitted state."""
        self.staging_spool.close()
        self.state.close()
