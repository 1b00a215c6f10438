"""Keep the episodes whose posts were pruned. Their daily counts remain, but no sample can verify them again."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from kelma.terms.trends.detection import TermUsage, compute_trend_score
from kelma.terms.trends.records import Contrast, Trend

MAX_EPISODE_POST_IDS = 300
MIN_REMAINING_FRACTION = 0.5  # of an episode's uses, after its term lost words or its posts were deleted


def restore_pruned_episodes(
    term: TermUsage, trends: Sequence[Trend], stored: Sequence[Trend], scanned: Sequence[Contrast], stream_end: date
) -> list[Trend]:
    """Return the newly detected `trends` of `term`, completed with its `stored` episodes that have pruned posts.

    An episode of a term that was merged into `term` is kept only if it overlaps one of `scanned`, the contrasts that
    the daily counts of `term` suggest.
    """
    results = list(trends)
    for episode in sorted(stored, key=lambda episode: episode.term_id != term.term_id):
        assert episode.first_day and episode.last_day
        contrast = Contrast(
            episode.direction, "episode", episode.words, episode.other_words, episode.first_day, episode.last_day
        )
        index = next((index for index, trend in enumerate(results) if _is_overlapping(trend, contrast)), None)
        if index is not None:
            results[index] = _complete_episode(results[index], episode)
        elif contrast.count_uses(term.total).uses >= MIN_REMAINING_FRACTION * episode.uses and (
            episode.term_id == term.term_id or any(_is_overlapping(other, contrast) for other in scanned)
        ):
            score = compute_trend_score(episode.counts, episode.z_score, contrast, stream_end)
            results.append(replace(episode, term_id=term.term_id, score=score))
    return results


def _is_overlapping(episode: Trend | Contrast, contrast: Contrast) -> bool:
    """Return whether `episode` is one, and has the direction of `contrast` and one of its days."""
    if (episode.scope, episode.direction) != ("episode", contrast.direction):
        return False
    return (episode.first_day or date.min) <= contrast.last_day and contrast.first_day <= (episode.last_day or date.max)


def _complete_episode(episode: Trend, stored: Trend) -> Trend:
    """Return `episode` with the post ids of `stored`, and with its exact time if both turned on the same day."""
    turning_day = "first_day" if episode.direction == "rising" else "last_day"
    has_same_turn = getattr(episode, turning_day) == getattr(stored, turning_day)
    return replace(
        episode,
        turned_at=stored.turned_at if has_same_turn else episode.turned_at,
        post_ids=sorted({*episode.post_ids, *stored.post_ids})[-MAX_EPISODE_POST_IDS:],
    )
