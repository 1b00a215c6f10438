"""The activity of a channel or video: its comment count, with each comment decayed exponentially by its age.

It is stored as one sortable number, `active_until`: the Unix time at which the activity equals 1.
"""

import math

MAX_HALF_LIVES = 64  # Prevents a float overflow.


def add_comment_activity(active_until: float, published_at: float, half_life: float) -> float:
    """Return `active_until` after one more comment, which was published at `published_at`."""
    earlier, later = sorted((active_until, published_at))
    return later + half_life * math.log2(1 + 2 ** ((earlier - later) / half_life))


def compute_poll_priority(active_until: float, polled_at: float, now: float, half_life: float) -> float:
    """Return the priority of polling a list that was last read at `polled_at`.

    For a fixed number of requests, polling rates proportional to the square root of activity minimize the mean delay
    of a comment. The added 1 keeps an inactive list from starving.
    """
    activity = 2 ** min((active_until - now) / half_life, MAX_HALF_LIVES)
    return abs(now - polled_at) * math.sqrt(1 + activity)
