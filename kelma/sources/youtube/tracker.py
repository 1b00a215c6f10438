"""Compare fetched comments with the index, and derive the new posts, edits and deletions."""

from collections.abc import Iterable

from kelma.sources.events import Change
from kelma.sources.language_filter import is_arabic
from kelma.sources.youtube.activity import add_comment_activity
from kelma.sources.youtube.comments import Comment, Thread
from kelma.sources.youtube.parameters import YouTubeParameters
from kelma.sources.youtube.state import Corpus, IndexEntry, State, Target, Video


class Tracker:
    """Updates `state` with one response, which was received at `now`, and collects the resulting `changes`.

    With `fills_baseline`, comments from before a target's start are added to the baseline.
    """

    def __init__(self, state: State, parameters: YouTubeParameters, now: float, fills_baseline: bool = False) -> None:
        self.state, self.parameters, self.now, self.fills_baseline = state, parameters, now, fills_baseline
        self.changes: list[Change] = []

    def track_thread(self, thread: Thread, target_id: str) -> None:
        """Track the comments in `thread` of the target `target_id`, and schedule a fetch of the replies it omits."""
        known_entry = self.state.find_record(IndexEntry, thread.comment.id)
        entry = known_entry or IndexEntry(
            id=thread.comment.id, target_id=target_id, video_id=thread.video_id, stored_at=self.now
        )
        target = self.state.find_record(Target, target_id)
        if target and not self.state.find_record(Target, entry.target_id):
            entry.target_id = target_id  # Its first target was removed.
        if thread.reply_count < entry.reply_count:
            self._expedite_reply_checks(entry)
        previous_replies = (entry.reply_count, entry.last_reply_at)
        self._track_comment(thread.comment, entry, target)
        self.track_replies(thread.replies, entry, target)
        entry.reply_count = thread.reply_count
        active_at = max(thread.comment.published_at, entry.last_reply_at)
        is_live = self._is_live(active_at, target)
        # An old thread's replies are fetched only once they change.
        has_new_replies = (entry.reply_count, entry.last_reply_at) != previous_replies if known_entry else is_live
        if target and has_new_replies and thread.reply_count > len(thread.replies):
            entry.replies_due_at = entry.replies_due_at or self.now
        entry.check_at = self.compute_check_time(active_at) if entry.corpus or is_live else None
        self.state.save_record(entry)

    def track_replies(self, replies: Iterable[Comment], thread_entry: IndexEntry, target: Target | None) -> None:
        """Track `replies`, oldest first, and update `last_reply_at` of `thread_entry`, which the caller saves."""
        for reply in sorted(replies, key=lambda comment: comment.published_at):
            thread_entry.last_reply_at = max(thread_entry.last_reply_at, reply.published_at)
            entry = self.state.find_record(IndexEntry, reply.id) or IndexEntry(
                id=reply.id,
                parent_id=thread_entry.id,
                target_id=thread_entry.target_id,
                video_id=thread_entry.video_id,
                stored_at=self.now,
            )
            self.track_reply(reply, entry, target)

    def track_reply(self, reply: Comment, entry: IndexEntry, target: Target | None) -> None:
        """Track `reply`, and keep its `entry` only while kelma has a copy."""
        self._track_comment(reply, entry, target)
        entry.check_at = self.compute_check_time(reply.published_at)
        if entry.corpus:
            self.state.save_record(entry)
        else:
            self.state.delete_record(entry)

    def track_omission(self, entry: IndexEntry) -> None:
        """Delete the comment of `entry`, which a check omitted, if a check `min_recheck_interval` earlier did too.

        A deletion is permanent, so one incomplete response must not cause it.
        """
        entry.missing_since = entry.missing_since or self.now
        entry.check_at = entry.missing_since + self.parameters.min_recheck_interval
        self.state.save_record(entry)
        if self.now >= entry.check_at:
            self.track_deletion(entry)

    def track_deletion(self, entry: IndexEntry) -> None:
        """Delete the comment of `entry`, and its replies, which YouTube removes with it."""
        for deleted_entry in (entry, *self.state.list_replies(entry.id)):
            self.state.delete_record(deleted_entry)
            if deleted_entry.corpus:
                self.changes.append(Change("delete", deleted_entry.id))

    def compute_check_time(self, active_at: float) -> float:
        """Return the time of the next check of a comment that was published, or last had a reply, at `active_at`."""
        parameters = self.parameters
        interval = parameters.recheck_age_factor * (self.now - active_at)
        return self.now + min(max(interval, parameters.min_recheck_interval), parameters.max_recheck_interval)

    def _track_comment(self, comment: Comment, entry: IndexEntry, target: Target | None) -> None:
        """Record the change that `comment` implies, if any, and update its `entry`."""
        digest, entry.missing_since = comment.compute_digest(), None
        if not entry.corpus:
            corpus = target and self._select_corpus(comment, target)
            if target and corpus and digest != entry.digest:
                entry.digest = digest
                if is_arabic(comment.text):
                    self._add_comment(comment, entry, target, corpus)
        elif digest != entry.digest and not is_arabic(comment.text):
            entry.corpus, entry.digest = None, digest
            self.changes.append(Change("delete", comment.id))
        elif digest != entry.digest or self._needs_refresh(entry, target):
            entry.digest, post = digest, comment.build_post(entry.video_id)
            if entry.corpus == "baseline":
                entry.stored_at = self.now
            self.changes.append(Change("baseline" if entry.corpus == "baseline" else "edit", post))

    def _select_corpus(self, comment: Comment, target: Target) -> Corpus | None:
        """Return the corpus that the unsent `comment` of `target` belongs in, or None for neither."""
        if self._is_live(comment.published_at, target):
            return "stream"
        is_older = comment.published_at < target.start_at
        return "baseline" if is_older and self.fills_baseline and target.needs_baseline else None

    def _is_live(self, published_at: float, target: Target | None) -> bool:
        """Return whether a comment of `target` from `published_at` belongs in the stream.

        The age limit also prevents sending a comment again after its entry has expired.
        """
        return target is not None and published_at >= max(target.start_at, self.now - self.parameters.max_comment_age)

    def _needs_refresh(self, entry: IndexEntry, target: Target | None) -> bool:
        """Return whether to send the baseline comment of `entry` again, which restarts its storage period."""
        is_requested = entry.corpus == "baseline" and target is not None and target.baseline_size > 0
        return is_requested and self.now - entry.stored_at >= self.parameters.baseline_refresh_interval

    def _add_comment(self, comment: Comment, entry: IndexEntry, target: Target, corpus: Corpus) -> None:
        """Send `comment` to `corpus`, and count it for `target` and its video."""
        entry.corpus, entry.stored_at = corpus, self.now
        self.changes.append(Change("post" if corpus == "stream" else "baseline", comment.build_post(entry.video_id)))
        if corpus == "baseline":
            target.baseline_count += 1
        else:
            target.comment_count += 1
            self._add_activity(target, comment)
            if entry.video_id:
                video = self.state.find_record(Video, entry.video_id)
                video = video or Video(id=entry.video_id, target_id=target.id, polled_at=self.now)
                video.target_id = target.id
                self._add_activity(video, comment)
                self.state.save_record(video)
        self.state.save_record(target)

    def _add_activity(self, record: Target | Video, comment: Comment) -> None:
        """Add `comment` to the activity of `record`."""
        published_at = min(comment.published_at, self.now)
        record.active_until = add_comment_activity(
            record.active_until, published_at, self.parameters.activity_half_life
        )

    def _expedite_reply_checks(self, thread_entry: IndexEntry) -> None:
        """Make the checks of the replies of `thread_entry` due now, because one of them was deleted."""
        for entry in self.state.list_replies(thread_entry.id):
            entry.check_at = self.now
            self.state.save_record(entry)
