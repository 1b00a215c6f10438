"""Sum the posts and words of the stream, the baseline and each period."""

import functools
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, Select, func, select

from kelma.db.tables.posts import totals
from kelma.terms.ranking.periods import has_drifted


class FittedSizes(NamedTuple):
    """The fields of `PeriodSizes` at the time when a model was fitted to the periods."""

    window_words: int = 0
    reference_words: int = 0
    pruned_posts: int = 0


@dataclass(frozen=True, slots=True)
class PeriodSizes:
    """Post and word counts, of labelled posts only."""

    stream_posts: int  # including the pruned ones
    baseline_posts: int
    window_posts: int
    reference_posts: int
    window_words: int
    reference_words: int
    pruned_posts: int

    @property
    def stored_posts(self) -> int:
        """The number of stream posts that are not pruned."""
        return self.stream_posts - self.pruned_posts

    @property
    def words_per_post(self) -> float:
        return (self.window_words + self.reference_words) / max(self.window_posts + self.reference_posts, 1)

    def is_fit_outdated(self, fitted: FittedSizes, fraction: float) -> bool:
        """Return whether over `fraction` of a period has changed since `fitted`.

        Pruning can hold both sizes constant while their posts are replaced, so it is measured separately.
        """
        return (
            has_drifted(fitted.window_words, self.window_words, fraction)
            or has_drifted(fitted.reference_words, self.reference_words, fraction)
            or self.pruned_posts - fitted.pruned_posts > fraction * self.window_posts
        )


def get_period_sizes(db: Connection) -> PeriodSizes:
    """Return the current post and word counts, from the `totals` table."""
    return PeriodSizes(*db.execute(_select_period_sizes()).one())


@functools.cache
def _select_period_sizes() -> Select:
    """Select the fields of `PeriodSizes`."""

    def sum_column(column_name: str, condition: ColumnElement[bool]) -> ColumnElement[int]:
        return func.coalesce(func.sum(totals.c[column_name]).filter(condition), 0).cast(BigInteger)

    period_conditions = [totals.c.period == period for period in ("window", "reference")]
    post_counts = [
        sum_column("posts", condition) for condition in (~totals.c.baseline, totals.c.baseline, *period_conditions)
    ]
    word_counts = (sum_column("words", condition) for condition in period_conditions)
    return select(*post_counts, *word_counts, sum_column("posts", totals.c.period == "pruned"))


def get_last_pruned_day(db: Connection) -> date | None:
    """Return the latest day that has a pruned post, or None."""
    return db.scalar(select(func.max(totals.c.day)).where(totals.c.period == "pruned"))
