"""Decide which stored trends and new words belong to a period, and how strong each is in it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from kelma.terms.reports.periods import Period
from kelma.terms.reports.records import NewWord, Volume
from kelma.terms.trends.detection import is_certain
from kelma.terms.trends.records import Counts, Trend
from kelma.terms.trends.significance import compute_z_score
from kelma.terms.trends.stories import Story
from kelma.text.normalization import normalize_orthography


@dataclass(frozen=True, slots=True)
class SelectionConfig:
    # A period with under this fraction of the report's words is too small to compare with.
    min_comparison_fraction: float = 0.05
    min_uses: int = 3
    # A trend with no takeoff in the period must differ this much from the comparison.
    min_z_score: float = 2.5
    min_ratio: float = 1.5
    min_fade_fraction: float = 0.2  # of a term's uses in the period; a smaller episode is a peak of a steady term
    min_new_word_growth: float = 2.0
    min_new_word_probability: float = 0.5
    max_new_word_probability: float = 0.99  # so that the odds of an accepted word are finite


CONFIG = SelectionConfig()


def select_comparison(volume: Volume, previous: Volume | None, baseline: Volume) -> Volume | None:
    """Return what to compare `volume` with: the `previous` period, or else the `baseline`, or else None."""
    if previous and previous.words > CONFIG.min_comparison_fraction * volume.words:
        return previous
    return baseline if baseline.words else None


def get_episode_period(trend: Trend) -> Period | None:
    """Return the days of `trend`, if it is an episode."""
    return Period(trend.first_day, trend.last_day) if trend.first_day and trend.last_day else None


def compute_strength(trend: Trend, counts: Counts, period: Period, comparison: Volume | None) -> float:
    """Return the z-score of `trend` in `period`, or 0 if it is not one of the period's trends.

    `counts` has its term's uses in `period` and in `comparison`. A trend that its own evidence dates to `period` keeps
    its z-score, reduced for the uses that lie outside. Any other must show in `counts`.
    """
    if not _is_dated_to_period(trend, period, comparison):
        return _compute_count_z_score(trend, counts) if comparison else 0.0
    if trend.direction == "falling" and trend.uses < CONFIG.min_fade_fraction * counts.uses:
        return 0.0
    return trend.z_score * math.sqrt(min(counts.uses / trend.uses, 1)) if counts.uses >= CONFIG.min_uses else 0.0


def is_continuation(trend: Trend, counts: Counts, period: Period) -> bool:
    """Return whether `trend` took off before `period`, and `counts` shows no significant rise since the comparison."""
    has_earlier_takeoff = trend.direction == "rising" and (trend.first_day or period.first_day) < period.first_day
    return has_earlier_takeoff and not _compute_count_z_score(trend, counts)


def _compute_count_z_score(trend: Trend, counts: Counts) -> float:
    """Return the z-score of the change in `counts` in the direction of `trend`, or 0 if it is not significant."""
    if trend.direction == "falling":
        counts = Counts(counts.other_uses, counts.other_words, counts.uses, counts.words)
    if counts.uses < max(CONFIG.min_uses, CONFIG.min_ratio * counts.expected_uses):
        return 0.0
    independence = trend.posts / trend.uses
    z_score = compute_z_score(
        counts._replace(uses=counts.uses * independence, other_uses=counts.other_uses * independence)
    )
    return z_score if z_score >= CONFIG.min_z_score else 0.0


def _is_dated_to_period(trend: Trend, period: Period, comparison: Volume | None) -> bool:
    """Return whether `trend`, which overlaps `period`, belongs to it whatever the counts of `comparison` are.

    A takeoff in the previous period does, as its story is still running. A fade does only if there is no previous
    period: one on the last days hardly shows in the counts, and is left to the next report.
    """
    episode, previous = get_episode_period(trend), comparison and comparison.period
    if not episode or not is_certain(trend):
        return not comparison and (not episode or episode.first_day in period)
    if trend.direction == "falling":
        return not previous and episode.last_day in period
    return episode.first_day >= (previous or period).first_day


def rescore_trends(
    trends: Sequence[Trend], counts_by_term: Mapping[int, Counts], period: Period, comparison: Volume | None
) -> list[Trend]:
    """Return those of `trends` that belong to `period`, with their strength in it as `z_score`.

    A term with an episode keeps only its episodes, which have dates.
    """
    rescored = [
        replace(trend, z_score=z_score)
        for trend in trends
        if (z_score := compute_strength(trend, counts_by_term[trend.term_id], period, comparison))
    ]
    dated_ids = {trend.term_id for trend in rescored if trend.scope == "episode"}
    return [trend for trend in rescored if trend.scope == "episode" or trend.term_id not in dated_ids]


def merge_stories_by_term(stories: Sequence[Story]) -> list[list[Story]]:
    """Group `stories` by the term that leads them, in order. Drop a term that a stronger story already lists."""
    groups: dict[int, list[Story]] = {}
    member_ids: set[int] = set()
    for story in stories:
        if story.lead.term_id in groups:
            groups[story.lead.term_id].append(story)
        elif story.lead.term_id not in member_ids:
            groups[story.lead.term_id] = [story]
            member_ids.update(member.term_id for member in story.members)
    return list(groups.values())


def drop_repeated_terms(lead: str, texts: Mapping[int, str]) -> list[int]:
    """Return the ids of those of a story's `texts` that have a word which neither `lead` nor a longer one has."""

    def get_keys(text: str) -> set[str]:
        return {normalize_orthography(word).removeprefix("ال") for word in re.findall("[^ _#]+", text)}

    kept_keys, kept_ids = [get_keys(lead)], set()
    for term_id in sorted(texts, key=lambda term_id: -len(texts[term_id].split())):
        if not any(get_keys(texts[term_id]) <= keys for keys in kept_keys):
            kept_keys.append(get_keys(texts[term_id]))
            kept_ids.add(term_id)
    return [term_id for term_id in texts if term_id in kept_ids]


def select_new_words(
    words: Sequence[NewWord], counts_by_term: Mapping[int, Counts], period: Period, comparison: Volume | None
) -> list[int]:
    """Return the ids of those of `words` that are first seen in `period`, and then of those whose rate multiplied.

    Each group is ordered by odds and by use. If no previous period is compared, every word counts as grown.
    """

    def is_new_or_growing(word: NewWord) -> bool:
        counts = counts_by_term[word.term_id]
        if word.probability < CONFIG.min_new_word_probability:
            return False
        if word.first_day in period or not (comparison and comparison.period):
            return counts.uses >= (1 if word.is_accepted else CONFIG.min_uses)
        return counts.uses >= max(CONFIG.min_uses, CONFIG.min_new_word_growth * counts.expected_uses)

    def get_sort_key(word: NewWord) -> tuple[bool, float]:
        probability = min(word.probability, CONFIG.max_new_word_probability)
        odds = probability / (1 - probability)
        return word.first_day not in period, -odds * math.log1p(counts_by_term[word.term_id].uses)

    return [word.term_id for word in sorted(filter(is_new_or_growing, words), key=get_sort_key)]
