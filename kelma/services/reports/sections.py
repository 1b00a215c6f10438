"""Select the terms of each section of a report."""

from collections.abc import Mapping

from kelma.db.reports import candidates
from kelma.db.trends.storage import get_term_texts
from kelma.services.reports.context import Finding, ReportContext
from kelma.terms.ranking.rate_ratio import compute_rate_ratio
from kelma.terms.reports import selection as rules
from kelma.terms.reports.periods import Period
from kelma.terms.reports.records import Episode
from kelma.terms.trends.records import Direction, Trend
from kelma.terms.trends.stories import Story, group_into_stories

CANDIDATES_PER_ITEM = 6
MIN_CANDIDATE_COUNT = 120
SPARE_MEANING_COUNT = 5  # in case some have no example that passes the filters
MAX_RELATED_TERMS = 5


def find_stories(context: ReportContext, direction: Direction) -> list[Finding]:
    """Return the period's strongest stories in `direction`. Those that only continue an earlier rise come last."""
    db, period, comparison = context.db, context.period, context.comparison
    filters, limit = (context.selection.terms, context.selection.accepted), _get_candidate_limit(context)
    previous = comparison.period if comparison and direction == "falling" else None
    searched = Period((previous or period).first_day, period.last_day)
    trends = candidates.list_episodes(db, *filters, direction, searched, limit)
    if comparison or context.stream.last_day in period:  # The queues describe the stream's end.
        trends += candidates.list_queued_trends(db, *filters, direction, limit // 2)
    if direction == "falling":  # The end of a burst belongs to its story.
        takeoff_ids = candidates.list_takeoff_term_ids(db, period)
        trends = [trend for trend in trends if trend.term_id not in takeoff_ids]
    counts = context.count_uses({trend.term_id for trend in trends})
    trends = rules.rescore_trends(trends, counts, period, comparison)
    texts = get_term_texts(db, {trend.term_id for trend in trends})
    stories = group_into_stories(trends, texts, context.volume.words / context.volume.posts)
    higher_period = comparison.period if comparison and direction == "falling" else period
    groups = rules.merge_stories_by_term(stories)
    groups.sort(
        key=lambda group: all(rules.is_continuation(story.lead, counts[story.lead.term_id], period) for story in group)
    )
    return [_build_story_finding(group, texts, searched, higher_period) for group in groups[: context.limit]]


def _build_story_finding(
    stories: list[Story], texts: Mapping[int, str], searched: Period, higher_period: Period | None
) -> Finding:
    """Build the finding for the `stories` of one term.

    Its examples come from its episode's days within `searched`, or else from `higher_period`.
    """
    lead = stories[0].lead
    episodes = [episode for story in stories if (episode := _build_episode(story.lead))]
    related_ids = rules.drop_repeated_terms(
        texts[lead.term_id], {member.term_id: texts[member.term_id] for member in stories[0].members}
    )
    example_period = episodes[0].period.intersect(searched) if episodes else higher_period
    return Finding(lead.direction, lead.term_id, example_period, related_ids[:MAX_RELATED_TERMS], episodes)


def _build_episode(trend: Trend) -> Episode | None:
    ratio = (
        compute_rate_ratio(trend.uses, trend.words, trend.other_uses, trend.other_words) if trend.other_uses else None
    )
    return Episode(period, ratio) if (period := rules.get_episode_period(trend)) else None


def find_new_words(context: ReportContext) -> list[Finding]:
    """Return the new words that appeared or spread in the period."""
    db, period, selection = context.db, context.period, context.selection
    words = candidates.list_new_words(db, selection.terms, selection.accepted, period, _get_candidate_limit(context))
    counts = context.count_uses([word.term_id for word in words])
    term_ids = rules.select_new_words(words, counts, period, context.comparison)
    return [Finding("novel", term_id, period) for term_id in term_ids[: context.limit]]


def find_new_meanings(context: ReportContext) -> list[Finding]:
    """Return candidates for the period's new meanings. Most need an example to be listed."""
    selection = context.selection
    return [
        Finding(
            "new_meaning",
            row.term_id,
            context.period,
            sense_id=row.sense_id,
            sense_verdict=row.verdict,
            needs_example=not row.is_dated,
        )
        for row in candidates.list_new_meanings(
            context.db, selection.terms, selection.accepted, context.period, context.limit + SPARE_MEANING_COUNT
        )
    ]


def _get_candidate_limit(context: ReportContext) -> int:
    return max(CANDIDATES_PER_ITEM * context.limit, MIN_CANDIDATE_COUNT)
