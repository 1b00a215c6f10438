"""Turn a trend into a queue's ranking, with its reason."""

from datetime import timedelta

from kelma.terms.ranking.rate_ratio import compute_rate_ratio
from kelma.terms.ranking.reasons import REASONS, Ranking
from kelma.terms.trends.detection import RECENT_INTERVAL
from kelma.terms.trends.records import Trend

# By direction and scope: the reason if the other period has uses, and if it has none.
REASON_NAMES = {
    ("rising", "window"): ("growth", "arrival"),
    ("rising", "recent"): ("burst", "burst"),
    ("rising", "episode"): ("takeoff", "debut"),
    ("falling", "window"): ("decline", "absence"),
    ("falling", "episode"): ("fade", "end"),
}


def build_trend_ranking(trend: Trend, word: str) -> Ranking:
    """Return the score and reason of `trend`, whose term or variant is spelt `word`."""
    reason = REASONS[REASON_NAMES[trend.direction, trend.scope][not trend.other_uses]]
    values: dict[str, str | float] = {
        "word": word,
        "uses": trend.uses,
        "posts": trend.posts,
        "other_uses": trend.other_uses,
        "times": round(compute_rate_ratio(trend.uses, trend.words, trend.other_uses, trend.other_words), 1),
        "hours": RECENT_INTERVAL // timedelta(hours=1),
        "first_day": str(trend.first_day),
        "last_day": str(trend.last_day),
    }
    return Ranking(trend.score, reason, {name: value for name, value in values.items() if f"{{{name}}}" in reason})
