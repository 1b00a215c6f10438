"""The contents of a report. The text of its terms and examples is already redacted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from kelma.records import Queue, Verdict
from kelma.terms.reports.periods import Period

CONFIRMED_VERDICTS: tuple[Verdict, ...] = ("novel", "new_meaning")
MIN_BIN_FRACTION = 0.25  # of the mean word count of a bin


@dataclass(frozen=True, slots=True)
class Volume:
    """The number of posts and words in `period`, or in the baseline if `period` is None."""

    period: Period | None
    posts: int
    words: int


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A use of a term, with the text on each side of it."""

    before: str
    word: str
    after: str
    day: date | None  # None if the post is undated
    source: str
    author: str | None
    url: str | None


class NewWord(NamedTuple):
    """A candidate for the section of new words."""

    term_id: int
    first_day: date | None
    is_accepted: bool
    probability: float  # 1 if it is accepted


class RelatedTerm(NamedTuple):
    term_id: int
    term: str


@dataclass(frozen=True, slots=True)
class Episode:
    """A run of days with a higher rate."""

    period: Period
    rate_ratio: float | None  # over all earlier days, or all later ones for a fade; None if those have no use


@dataclass(frozen=True, slots=True)
class Meaning:
    """A term's new sense, beside its commonest known one."""

    window_share: float
    known_examples: Sequence[Excerpt]


@dataclass(frozen=True, slots=True)
class ReportItem:
    """A story, a new word, a new meaning or a fade."""

    term_id: int
    term: str
    verdict: Verdict | None
    uses: int  # in the period
    earlier_uses: int | None  # in the comparison; None if the report has none
    rate_ratio: float | None  # of those two, per word; None if there is no earlier use
    series: Sequence[int]  # the uses in each of the report's bins
    peak: tuple[date, int] | None  # the period's day with the most uses, and their number
    first_seen: date | None
    examples: Sequence[Excerpt]
    variants: Sequence[str] = ()  # its other spellings in the period
    related: Sequence[RelatedTerm] = ()  # the terms that rose or fell in the same posts
    episodes: Sequence[Episode] = ()  # strongest first
    meaning: Meaning | None = None
    definition: str | None = None
    gloss: str | None = None

    @property
    def is_confirmed(self) -> bool:
        return self.verdict in CONFIRMED_VERDICTS


@dataclass(frozen=True, slots=True)
class Report:
    """What changed in `period`, against `comparison`."""

    period: Period
    stream: Period | None  # from the first to the last day with a post; None if there is no post
    volume: Volume
    comparison: Volume | None  # None if there is too little earlier text
    bins: Sequence[Period]
    post_series: Sequence[int]  # the posts in each bin
    word_series: Sequence[int]
    posts_by_source: Mapping[str, int]  # most posts first
    sections: Mapping[Queue, Sequence[ReportItem]]  # `rising`, `novel`, `new_meaning` and `falling`
    filters: Mapping[str, str | float]  # those in effect, by name
    is_masked: bool
    created_at: datetime

    @property
    def items(self) -> list[ReportItem]:
        return [item for items in self.sections.values() for item in items]

    def compute_rates(self, series: Sequence[int]) -> list[float]:
        """Return the uses per word of `series`. A tiny bin counts as larger, or one use in it would set the scale."""
        min_words = MIN_BIN_FRACTION * sum(self.word_series) / len(self.word_series)
        return [count / max(words, min_words) for count, words in zip(series, self.word_series, strict=True)]
