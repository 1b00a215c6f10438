"""The history of any period of the stream: the stories that took off in it, and those that faded."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from sqlalchemy import Connection, Row

from kelma.db.engine import snapshot
from kelma.db.ranking.period_totals import get_period_sizes
from kelma.db.terms.trends import count_uses_by_day, count_words_by_day
from kelma.db.trends import storage
from kelma.errors import KelmaError, Message
from kelma.services.terms.timeline import Bar, build_bars, group_days_into_bins
from kelma.terms.ranking.rate_ratio import compute_rate_ratio
from kelma.terms.trends.records import Direction
from kelma.terms.trends.stories import group_into_stories

DEFAULT_STORY_COUNT = 30
MAX_STORY_COUNT = 100
EPISODES_PER_STORY = 6  # that are read, strongest first, for each requested story
DEFAULT_STORY_BINS = 48


class StoryTerm(NamedTuple):
    id: int
    term: str


@dataclass(frozen=True)
class StorySummary:
    """A term's episode, with the other terms that rose or fell in the same posts."""

    id: int  # of the term that names the story
    term: str
    story: list[StoryTerm]
    turned_at: datetime | None  # when it took off or faded
    first_day: date | None  # of its higher rate
    last_day: date | None
    uses: int  # on those days
    times: float | None  # its rate on those days over its earlier rate, or its later one for a fade; None if that is 0
    series: list[Bar]
    example: Row | None


@dataclass(frozen=True)
class History:
    """Each list is ordered by strength."""

    takeoffs: list[StorySummary]
    fades: list[StorySummary]


def get_history(
    since: date | None = None,
    until: date | None = None,
    limit: int = DEFAULT_STORY_COUNT,
    max_bins: int = DEFAULT_STORY_BINS,
) -> History:
    """Return up to `limit` stories that took off, and as many that faded, from the UTC day `since` to `until`.

    Each series has up to `max_bins` bins. It covers the period, and as many days before and after it for comparison.
    """
    if since and until and since > until:
        raise KelmaError(Message("The period ends before it starts. Swap its dates."))
    with snapshot() as db:
        word_counts = _select_days_around(count_words_by_day(db), since, until)
        takeoffs = _list_stories(db, "rising", since, until, limit, word_counts, max_bins)
        return History(takeoffs, _list_stories(db, "falling", since, until, limit, word_counts, max_bins))


def _select_days_around(word_counts: Mapping[date, int], since: date | None, until: date | None) -> dict[date, int]:
    """Return the `word_counts` of the days from `since` to `until`, and of as many days on each side."""
    first_day, last_day = since or min(word_counts, default=date.min), until or max(word_counts, default=date.max)
    margin = (last_day - first_day).days + 1
    return {
        day: count for day, count in word_counts.items() if max((first_day - day).days, (day - last_day).days) <= margin
    }


def _list_stories(
    db: Connection,
    direction: Direction,
    since: date | None,
    until: date | None,
    limit: int,
    word_counts: Mapping[date, int],
    max_bins: int,
) -> list[StorySummary]:
    """Return the `limit` strongest stories in `direction`, each with a series over the days of `word_counts`."""
    episodes = storage.list_episodes(db, direction, since, until, EPISODES_PER_STORY * limit)
    texts = storage.get_term_texts(db, {episode.term_id for episode in episodes})
    stories = group_into_stories(episodes, texts, get_period_sizes(db).words_per_post)[:limit]
    leads = [story.lead for story in stories]
    use_counts = count_uses_by_day(db, [lead.term_id for lead in leads])
    examples, bins = storage.get_episode_examples(db, leads), group_days_into_bins(word_counts, max_bins)
    return [
        StorySummary(
            id=lead.term_id,
            term=texts[lead.term_id],
            story=list(dict.fromkeys(StoryTerm(member.term_id, texts[member.term_id]) for member in story.members)),
            turned_at=lead.turned_at,
            first_day=lead.first_day,
            last_day=lead.last_day,
            uses=lead.uses,
            times=compute_rate_ratio(lead.uses, lead.words, lead.other_uses, lead.other_words)
            if lead.other_uses
            else None,
            series=build_bars(bins, use_counts[lead.term_id], word_counts),
            example=examples.get((lead.term_id, lead.post_ids[0])),
        )
        for lead, story in zip(leads, stories, strict=True)
    ]
