"""The parameters, inputs and results of trend detection."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal, NamedTuple

Direction = Literal["rising", "falling"]
# What is compared: the window with the reference, the recent interval with all earlier text, or some days of the stream
# with the days before them (rising) or after them (falling).
Scope = Literal["window", "recent", "episode"]


@dataclass(frozen=True, slots=True)
class TrendConfig:
    min_posts: int = 5  # independent posts, in the period with the higher rate
    # Down to this fraction of independent uses, repetition is a term's habit, and is assumed for both periods.
    min_usual_independence: float = 0.7
    min_candidate_z: float = 1.9  # A weaker trend could pass no threshold, and is not stored.
    false_discovery_rate: float = 0.1
    # Terms with similar counts have similar power, so false discoveries are controlled in each band of total uses.
    band_min_uses: tuple[int, ...] = (5, 12, 30)
    # For a rise in the last band. A doubling of such a term is near the limit of detection, and is worth a low rank.
    common_rise_false_discovery_rate: float = 0.35
    recent_test_count: int = 20  # The recent interval is tested repeatedly, so its p-value is multiplied by this.
    min_ratio: float = 1.4
    smoothing_uses: int = 12  # added to the observed and the expected count, so that rare words score lower
    min_episode_z: float = 5.0  # allows for every term and every interval of days
    min_episode_ratio: float = 2.5  # for the lower confidence bound
    max_episodes: int = 5  # per term and direction
    # An episode is current if it ended and began fewer than these numbers of days before the stream's end.
    current_episode_days: int = 7
    max_current_episode_age_days: int = 90
    # A term whose rise has the first z-score is dated by an episode that has only the second.
    min_certain_z: float = 4.0
    min_dating_z: float = 3.0
    min_story_overlap: float = 0.4  # the fraction of a term's excess posts that also have its story's first term
    min_story_posts: int = 3


CONFIG = TrendConfig()


@dataclass(frozen=True, slots=True)
class Usage:
    """The counts of a term, or of some of its spellings."""

    text: str
    window_uses: int
    reference_uses: int
    daily_uses: Mapping[date, int] = field(default_factory=dict)
    word_ids: Sequence[int] = ()  # most frequent first; a hashtag or a phrase has none


class Counts(NamedTuple):
    """The uses and words of the period with the higher rate, and of the text that it is compared with."""

    uses: float
    words: int
    other_uses: float
    other_words: int

    @property
    def expected_uses(self) -> float:
        return self.other_uses * self.words / self.other_words


@dataclass(frozen=True, slots=True)
class Contrast:
    """Two periods to compare. The first is the one in which the rate is tested for being higher."""

    direction: Direction
    scope: Scope
    words: int
    other_words: int
    first_day: date = date.min  # of the first period, for the scopes `episode` and `recent`
    last_day: date = date.max

    def count_uses(self, usage: Usage) -> Counts:
        """Return the counts of `usage` in both periods. For the recent interval, `uses` is an upper bound."""
        is_rising = self.direction == "rising"
        if self.scope == "window":
            uses, other_uses = (usage.window_uses, usage.reference_uses)[:: 1 if is_rising else -1]
            return Counts(uses, self.words, other_uses, self.other_words)
        days = usage.daily_uses.items()
        uses = sum(count for day, count in days if self.first_day <= day <= self.last_day)
        if self.scope == "recent":
            other_uses = max(usage.window_uses - uses, 0) + usage.reference_uses
        else:
            other_uses = sum(
                count for day, count in days if (day < self.first_day if is_rising else day > self.last_day)
            )
        return Counts(uses, self.words, other_uses, self.other_words)


@dataclass(frozen=True)
class Trend:
    """A difference in one term's rate between two periods, counted in independent posts."""

    term_id: int
    direction: Direction
    scope: Scope
    word_id: int | None  # set if only this variant was compared
    uses: int
    posts: int  # the estimated number of independent posts among `uses`
    words: int
    other_uses: int
    other_words: int
    z_score: float
    score: float
    turned_at: datetime | None  # when it took off or faded; None for the scope `window`
    first_day: date | None  # of an episode
    last_day: date | None
    post_ids: Sequence[int]  # a sample: the highest ids

    @property
    def counts(self) -> Counts:
        return Counts(self.posts, self.words, self.other_uses, self.other_words)
