"""Group the trends that occur in the same posts into stories."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kelma.terms.trends.records import CONFIG, Trend

# A phrase or hashtag names a story better than its words, so each further word multiplies its z-score by this.
EXTRA_WORD_FACTOR = 1.2
MIN_OVERLAP_LIFT = 2  # over the overlap of independent terms


@dataclass(frozen=True, slots=True)
class Story:
    """The trend that names a story, and the others that share its posts, strongest first."""

    lead: Trend
    members: list[Trend] = field(default_factory=list)


def group_into_stories(trends: Sequence[Trend], texts: Mapping[int, str], words_per_post: float) -> list[Story]:
    """Return the stories of `trends`, strongest first. `texts` has each term's spelling, by id.

    A trend joins a story only through its lead, so a chain of overlaps cannot merge unrelated stories.
    """

    def get_sort_key(trend: Trend) -> tuple[float, int]:
        text = texts[trend.term_id]
        return -trend.z_score * EXTRA_WORD_FACTOR ** sum(map(text.count, " _#")), trend.term_id

    stories: list[Story] = []
    story_indices_by_post: defaultdict[int, list[int]] = defaultdict(list)
    for trend in sorted(trends, key=get_sort_key):
        shared_counts = Counter(index for post_id in trend.post_ids for index in story_indices_by_post.get(post_id, ()))
        for index, shared_count in shared_counts.most_common(3):
            if _shares_posts(trend, stories[index].lead, shared_count, words_per_post):
                stories[index].members.append(trend)
                break
        else:
            for post_id in trend.post_ids:
                story_indices_by_post[post_id].append(len(stories))
            stories.append(Story(trend))
    return stories


def _shares_posts(trend: Trend, lead: Trend, shared_count: int, words_per_post: float) -> bool:
    """Return whether the `shared_count` posts that `trend` has in common with `lead` explain its excess."""
    # The lead's sample may omit its earlier posts, so only the later ones can be compared.
    is_lead_sampled = lead.posts > len(lead.post_ids)
    post_count = len(trend.post_ids) - (bisect.bisect_left(trend.post_ids, lead.post_ids[0]) if is_lead_sampled else 0)
    excess_count = post_count * (1 - trend.counts.expected_uses / trend.posts)
    chance_count = post_count * lead.posts * words_per_post / lead.words
    min_count = min(MIN_OVERLAP_LIFT * chance_count, (post_count + chance_count) / 2)
    return shared_count >= max(
        CONFIG.min_story_posts, CONFIG.min_story_overlap * excess_count, min(min_count, post_count)
    )
