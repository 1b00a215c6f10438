"""Decide when a term raises an alert. Time is measured in words of the live stream, so it is rate-independent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, NamedTuple, get_args

from kelma.records import Thresholds
from kelma.terms.classification.classifier import classify_term
from kelma.terms.ranking.rate_ratio import STRICT_SIGNIFICANCE_LEVEL, compute_rate_ratio, compute_ratio_lower_bound
from kelma.terms.ranking.term_statistics import (
    MIN_INDEPENDENT_USES,
    CorpusSizes,
    Occurrence,
    TermStatistics,
    count_contexts,
)
from kelma.terms.trends.detection import NON_WORD_BASES
from kelma.text.dialect import is_dialect_marker
from kelma.text.frequencies import get_general_frequency

AlertKind = Literal["new_word", "spreading", "watched"]
ALERT_KINDS: tuple[AlertKind, ...] = get_args(AlertKind)

MIN_GROWTH_RATIO = 2.0  # for the lower bound of the rate ratio
MIN_AUTHORS = MIN_INDEPENDENT_USES
MAX_AUTHORS = 100
MAX_OBSERVATIONS = 200
MAX_COOLDOWN_HOURS = 365 * 24
MAX_EXPECTED_USES = 5.0  # the most earlier uses that a word is credited with for its general frequency
MAX_UNSEEN_USES = 1  # a term with no more earlier uses counts as unseen
# A new word that needs more of the stream to reach its author count is left to the queue.
MAX_DEBUT_WORDS = 1_000_000
MIN_DEBUT_WORDS = 50_000  # A word that its general frequency predicts this soon is ordinary.
# With this many live uses, a term must also exceed its live rate, as the baseline may be of another genre.
MIN_LIVE_HISTORY_USES = 5

ALERT_REASONS = {
    "coinage": "Unknown word, now used in {posts} independent posts.",
    "debut": "Rare or unseen until now, and used in {posts} independent posts.",
    "growth": "Used in {posts} independent posts, at {times} times its usual rate.",
}


@dataclass(frozen=True, slots=True)
class AlertSettings:
    min_authors: int = 5
    min_watched_authors: int = 3
    cooldown_hours: int = 24
    only_watched: bool = False


class Observation(NamedTuple):
    """A live post that has the term."""

    post_id: int
    stream_offset: int  # the words in the live stream, up to the end of this post
    live_count: int  # the term's `live_count` before this post
    earlier_uses: int  # the term's uses of any kind, before this post


@dataclass(slots=True)
class BurstState:
    """A term's latest live posts, back to the earliest possible start of a burst. Most terms have one or two."""

    observations: list[Observation] = field(default_factory=list)
    live_count: int = 0  # its live uses since `alerted_at`
    alerted_at: int = 0  # the stream offset of its last alert; 0 if none


class TermCounts(NamedTuple):
    """A term, and the counts that it is judged against."""

    word: str
    kind: str
    verdict: str | None
    watched: bool
    min_authors: int  # the minimum for an alert
    uses: int  # in the baseline, imports and the live stream
    all_words: int  # in the same corpora
    live_words: int


@dataclass(frozen=True, slots=True)
class Burst:
    kind: AlertKind
    reason: str  # a key of ALERT_REASONS
    observations: Sequence[Observation]
    times: float | None = None


class Interval(NamedTuple):
    """From one observation to the last. The first is not counted, since every interval starts with a use."""

    first: Observation
    uses: int
    words: int
    earlier_uses: int
    earlier_words: int


def _iter_intervals(state: BurstState, term: TermCounts) -> Iterator[Interval]:
    """Yield the intervals of `state`, longest first. Later imports add to the earlier uses, and deletions do not."""
    for index, observation in enumerate(state.observations):
        words = max(state.observations[-1].stream_offset - observation.stream_offset, 1)
        earlier_uses = max(observation.earlier_uses, term.uses - (state.live_count - observation.live_count))
        earlier_words = max(term.all_words - (term.live_words - observation.stream_offset), 1)
        yield Interval(observation, len(state.observations) - index - 1, words, earlier_uses, earlier_words)


def _get_background_rates(interval: Interval, state: BurstState, term: TermCounts) -> list[tuple[float, int]]:
    """Return use and word counts for all earlier text, and for the live stream since the last alert.

    The second pair prevents repeated alerts while a term stays at a raised rate.
    """
    expected_uses = min(get_general_frequency(term.word) * interval.earlier_words, MAX_EXPECTED_USES)
    rates = [(max(interval.earlier_uses, expected_uses), interval.earlier_words)]
    if state.alerted_at or interval.first.live_count >= MIN_LIVE_HISTORY_USES:
        rates.append((interval.first.live_count, max(interval.first.stream_offset - state.alerted_at, 1)))
    return rates


def _exceeds_background_rates(interval: Interval, state: BurstState, term: TermCounts) -> bool:
    """Return whether the rate in `interval` is `MIN_GROWTH_RATIO` times each background rate."""
    return all(
        interval.uses * words > MIN_GROWTH_RATIO * uses * interval.words
        for uses, words in _get_background_rates(interval, state, term)
    )


def _is_debut(interval: Interval, state: BurstState, term: TermCounts) -> bool:
    """Return whether `interval` is the first appearance of a term that the word and dialect lists do not predict."""
    if state.alerted_at or interval.earlier_uses > MAX_UNSEEN_USES or is_dialect_marker(term.word):
        return False
    if get_general_frequency(term.word) * max(interval.words, MIN_DEBUT_WORDS) >= 1 / MIN_GROWTH_RATIO:
        return False
    return term.watched or (term.kind == "word" and not term.verdict and interval.words <= MAX_DEBUT_WORDS)


def _compute_growth_lower_bound(interval: Interval, state: BurstState, term: TermCounts) -> float:
    """Return the lower bound of the growth in `interval`, with the significance level divided among repeated tests."""
    alpha = min(STRICT_SIGNIFICANCE_LEVEL, 1 / max(term.uses if term.watched else term.live_words, 1))
    return min(
        compute_ratio_lower_bound(interval.uses, interval.words, *background, alpha)
        for background in _get_background_rates(interval, state, term)
    )


def _iter_eligible_intervals(state: BurstState, term: TermCounts) -> Iterator[Interval]:
    """Yield the intervals of `state` that have enough posts for an alert."""
    return takewhile(lambda interval: interval.uses + 1 >= term.min_authors, _iter_intervals(state, term))


def _find_growth_interval(state: BurstState, term: TermCounts) -> Interval | None:
    """Return the interval of `state` with the highest significant growth, if there is one."""
    candidates = (
        interval
        for interval in _iter_eligible_intervals(state, term)
        if _exceeds_background_rates(interval, state, term)
    )
    bounds = {interval: _compute_growth_lower_bound(interval, state, term) for interval in candidates}
    best_interval = max(bounds, key=bounds.__getitem__, default=None)
    return best_interval if best_interval and bounds[best_interval] >= MIN_GROWTH_RATIO else None


def _find_debut_interval(state: BurstState, term: TermCounts) -> Interval | None:
    """Return the longest interval of `state` that is the term's first appearance, if there is one."""
    if term.uses - state.live_count > MAX_UNSEEN_USES:  # in the baseline or imports, as nearly every word is
        return None
    return next(
        (interval for interval in _iter_eligible_intervals(state, term) if _is_debut(interval, state, term)), None
    )


def is_burst_candidate(state: BurstState, term: TermCounts) -> bool:
    """Screen `state` as if every post were independent, so that the posts of most terms are never read."""
    return len(state.observations) >= term.min_authors and bool(
        _find_debut_interval(state, term) or _find_growth_interval(state, term)
    )


def detect_burst(
    state: BurstState, term: TermCounts, occurrence_by_post: dict[int, Occurrence], thresholds: Thresholds
) -> Burst | None:
    """Return the burst in `state`, whose observations are independent uses, or None."""

    def get_interval_uses(interval: Interval) -> tuple[list[Observation], list[Occurrence]]:
        observations = state.observations[-interval.uses - 1 :]
        return observations, [occurrence_by_post[observation.post_id] for observation in observations]

    if interval := _find_debut_interval(state, term):
        observations, occurrences = get_interval_uses(interval)
        if term.watched:
            return Burst("watched", "debut", observations)
        statistics = TermStatistics(
            term.word, len(occurrences), len(occurrences), interval.earlier_uses, 0, occurrences
        )
        corpus_sizes = CorpusSizes(interval.words, interval.earlier_words, has_baseline=True)
        if (result := classify_term([statistics], corpus_sizes, thresholds)) and result.word_class == "novel":
            return Burst("new_word", "coinage", observations)
    if interval := _find_growth_interval(state, term):
        observations, occurrences = get_interval_uses(interval)
        if term.watched or _is_natural_usage(occurrences, term):
            times = compute_rate_ratio(interval.uses, interval.words, interval.earlier_uses, interval.earlier_words)
            details = (
                ("growth", observations, round(times, 1))
                if interval.earlier_uses > MAX_UNSEEN_USES
                else ("debut", observations)
            )
            return Burst("watched" if term.watched else "spreading", *details)
    return None


def _is_natural_usage(occurrences: Sequence[Occurrence], term: TermCounts) -> bool:
    """Return whether `occurrences` are words in varied contexts, and not laughter, truncation or a template slot."""
    words = [occurrence for occurrence in occurrences if occurrence.basis not in NON_WORD_BASES]
    return 2 * len(words) > len(occurrences) and count_contexts(words) >= min(MIN_INDEPENDENT_USES, term.min_authors)


def trim_observations(state: BurstState, term: TermCounts) -> None:
    """Drop the observations of `state` from which no burst could start. The latest is always kept."""
    del state.observations[:-MAX_OBSERVATIONS]
    for interval in _iter_intervals(state, term):
        # A term that has not alerted with three times the required authors is an ordinary word.
        is_pending_debut = interval.uses < 3 * term.min_authors and _is_debut(interval, state, term)
        if not interval.uses or is_pending_debut or _exceeds_background_rates(interval, state, term):
            del state.observations[: -interval.uses - 1]
            return
