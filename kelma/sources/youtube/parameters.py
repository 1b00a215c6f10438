"""The parameters of the YouTube listener. Durations are in seconds."""

from dataclasses import dataclass

from kelma.backoff import Backoff

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR


@dataclass(frozen=True)
class YouTubeParameters:
    # The fractions of the quota that the job queues get while all have work. An idle queue's part goes to the others.
    new_thread_fraction: float = 0.35
    reply_fraction: float = 0.15
    active_video_fraction: float = 0.1
    recheck_fraction: float = 0.3
    baseline_fraction: float = 0.1

    initial_lookback: float = DAY  # A new target's stream starts this long before it was added.
    max_comment_age: float = 14 * DAY  # An older comment never enters the stream. It bounds a replay too.
    cursor_overlap: float = MINUTE  # for comments that are listed out of order
    min_poll_interval: float = 30
    lookup_interval: float = 7 * DAY  # between refreshes of a target's title
    target_backoff: Backoff = Backoff(MINUTE, 6 * HOUR, multiplier=4)  # noqa: RUF009
    max_page_failures: int = 3  # A listing is restarted after a rejected page token, and truncated after this many.

    activity_half_life: float = 3 * HOUR  # Activity is the count of comments, each decayed by its age.
    min_video_activity: float = 5  # above which a video's top threads are polled for replies
    min_video_interval: float = 10 * MINUTE

    recheck_age_factor: float = 2  # The next check of a comment is after this multiple of its age.
    min_recheck_interval: float = 15 * MINUTE
    max_recheck_interval: float = 7 * DAY

    baseline_refresh_interval: float = 5 * DAY  # A baseline comment that is fetched after this long is sent again.
    max_staging_duration: float = 6 * HOUR  # for baseline comments, while a fill is unfinished
    max_storage_duration: float = 30 * DAY  # YouTube API Services Developer Policies, III.E.4.d
