"""A factory for trends, with no database."""

from kelma.terms.trends.records import Counts, Trend
from kelma.terms.trends.significance import compute_z_score

WORD_COUNT = 100_000


def make_trend(term_id, uses, other_uses=0, post_ids=()):
    """Return a rise from `other_uses` to `uses`, between two periods of `WORD_COUNT` words."""
    z_score = compute_z_score(Counts(uses, WORD_COUNT, other_uses, WORD_COUNT))
    counts = (uses, uses, WORD_COUNT, other_uses, WORD_COUNT)
    return Trend(term_id, "rising", "window", None, *counts, z_score, z_score, None, None, None, list(post_ids))
