"""Detect one term's trends: screen its counts, then verify each candidate on a sample of its uses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from kelma.terms.ranking.rate_ratio import SIGNIFICANCE_LEVEL, compute_ratio_lower_bound
from kelma.terms.ranking.term_statistics import CorpusSizes, Occurrence, select_independent_occurrences
from kelma.terms.trends.episodes import Timeline
from kelma.terms.trends.records import CONFIG, Contrast, Counts, Direction, Trend, Usage
from kelma.terms.trends.significance import compute_z_score
from kelma.text.normalization import normalize_orthography
from kelma.words.function_words import is_function_word

RECENT_INTERVAL = timedelta(hours=6)
NON_WORD_BASES = ("laughter", "cut_off", "foreign")
DIRECTIONS: tuple[Direction, ...] = ("rising", "falling")
PAST_EPISODE_MAX_SCORE = 0.5  # below every current trend
PAST_EPISODE_MEDIAN_Z = 10


@dataclass(frozen=True, slots=True)
class TermUsage:
    """The counts of a term, in total and by normalized spelling."""

    term_id: int
    total: Usage
    variants: Sequence[Usage] = ()
    counted_after: date | None = None  # its uses up to this day are unknown


@dataclass(frozen=True, slots=True)
class Candidate:
    """A trend that the raw counts of `usage` suggest."""

    term_id: int
    usage: Usage
    contrast: Contrast
    is_variant: bool = False


def can_trend(text: str) -> bool:
    """Return whether the term `text` has a word that is neither a function word nor one repeated letter."""
    return any(len(set(word)) > 1 and not is_function_word(word) for word in text.split())


def find_candidates(term: TermUsage, sizes: CorpusSizes, timeline: Timeline) -> list[Candidate]:
    """Return the trends that the counts of `term` suggest."""
    candidates = [
        candidate
        for contrast in _build_contrasts(sizes)
        if (candidate := _select_strongest_part(term, contrast)) is not None
    ]
    min_z_scores = dict.fromkeys(DIRECTIONS, CONFIG.min_episode_z)
    if any(candidate.contrast.direction == "rising" for candidate in candidates):
        min_z_scores["rising"] = CONFIG.min_dating_z
    return candidates + [
        Candidate(term.term_id, term.total, episode)
        for direction, min_z in min_z_scores.items()
        for episode in timeline.find_episodes(term.total.daily_uses, direction, min_z)
    ]


def _build_contrasts(sizes: CorpusSizes) -> Iterator[Contrast]:
    """Yield the comparisons that are the same for every term."""
    if sizes.window_words and sizes.reference_words:
        yield Contrast("rising", "window", sizes.window_words, sizes.reference_words)
        yield Contrast("falling", "window", sizes.reference_words, sizes.window_words)
    # An interval that is most of the window would repeat the window's test.
    if sizes.recent_since and 0 < 2 * sizes.recent_words <= sizes.window_words:
        earlier_words = sizes.window_words + sizes.reference_words - sizes.recent_words
        yield Contrast("rising", "recent", sizes.recent_words, earlier_words, sizes.recent_since.date())


def _select_strongest_part(term: TermUsage, contrast: Contrast) -> Candidate | None:
    """Return the whole `term` or its bare or definite form, whichever differs most in `contrast`, if any does.

    The uses of الحياه would hide a rise of حياه. Other variants are not tested, since they follow spelling habits.
    """
    parts = [term.total]
    if len(term.variants) > 1 and (contrast.scope, contrast.direction) == ("window", "rising"):
        bare_form = normalize_orthography(term.total.text).removeprefix("ال")
        parts += [
            variant
            for variant in term.variants
            if normalize_orthography(variant.text) in (bare_form, f"ال{bare_form}") and can_trend(variant.text)
        ]
    counts_by_part = [(part, contrast.count_uses(part)) for part in parts]
    scored = [(compute_z_score(counts), part) for part, counts in counts_by_part if _is_large_enough(counts)]
    z_score, part = max(scored, key=lambda scored_part: scored_part[0], default=(0.0, term.total))
    return (
        Candidate(term.term_id, part, contrast, part is not term.total) if z_score >= CONFIG.min_candidate_z else None
    )


def _is_large_enough(counts: Counts) -> bool:
    return counts.uses >= max(CONFIG.min_posts, CONFIG.min_ratio * counts.expected_uses)


def verify_candidate(candidate: Candidate, sample: Sequence[Occurrence], stream_end: date) -> Trend | None:
    """Return `candidate` as a trend if it holds when only independent uses count.

    `sample` has the latest uses in the first period of its contrast, and `stream_end` is the stream's last day.
    """
    contrast = candidate.contrast
    counts = contrast.count_uses(candidate.usage)
    if contrast.scope == "recent":
        counts = counts._replace(uses=len(sample), other_uses=counts.other_uses + counts.uses - len(sample))
    usable = [
        use for use in sample if use.basis not in NON_WORD_BASES and (use.created_at or contrast.scope == "window")
    ]
    independent_count = len(select_independent_occurrences(usable))
    if independent_count < CONFIG.min_posts:
        return None
    fraction = independent_count / len(sample)
    independent = counts._replace(
        uses=counts.uses * fraction, other_uses=counts.other_uses * max(fraction, CONFIG.min_usual_independence)
    )
    z_score = compute_z_score(independent)
    if z_score < CONFIG.min_candidate_z or not _is_large_enough(independent):
        return None
    is_episode = contrast.scope == "episode"
    return Trend(
        term_id=candidate.term_id,
        direction=contrast.direction,
        scope=contrast.scope,
        word_id=candidate.usage.word_ids[0] if candidate.is_variant else None,
        uses=int(counts.uses),
        posts=round(independent.uses),
        words=counts.words,
        other_uses=int(counts.other_uses),
        other_words=counts.other_words,
        z_score=z_score,
        score=compute_trend_score(independent, z_score, contrast, stream_end),
        turned_at=_find_turning_time(contrast, usable, is_complete=len(sample) >= counts.uses),
        first_day=contrast.first_day if is_episode else None,
        last_day=contrast.last_day if is_episode else None,
        post_ids=sorted({use.post_id for use in sample}),
    )


def compute_trend_score(counts: Counts, z_score: float, contrast: Contrast, stream_end: date) -> float:
    """Return the lower bound of the smoothed rate ratio for a current trend, and a lower score for a past episode."""
    is_current = (
        contrast.direction == "rising"
        and (stream_end - contrast.last_day).days < CONFIG.current_episode_days
        and (stream_end - contrast.first_day).days < CONFIG.max_current_episode_age_days
    )
    if contrast.scope == "episode" and not is_current:
        return PAST_EPISODE_MAX_SCORE * z_score / (z_score + PAST_EPISODE_MEDIAN_Z)
    uses, words, other_uses, other_words = counts
    smoothed_other_uses = other_uses + CONFIG.smoothing_uses * other_words / words
    bound = compute_ratio_lower_bound(
        uses + CONFIG.smoothing_uses, words, smoothed_other_uses, other_words, SIGNIFICANCE_LEVEL
    )
    return max(bound, PAST_EPISODE_MAX_SCORE)


def _find_turning_time(contrast: Contrast, sample: Sequence[Occurrence], is_complete: bool) -> datetime | None:
    """Return the time of a rise's first use or a fade's last. If `sample` is partial, return the start of its day."""
    if contrast.scope == "window":
        return None
    is_rising = contrast.direction == "rising"
    if is_complete:
        return (min if is_rising else max)(use.created_at for use in sample if use.created_at)
    return datetime.combine(contrast.first_day if is_rising else contrast.last_day, time.min, UTC)


def is_certain(trend: Trend) -> bool:
    """Return whether `trend` is too strong to be chance, among all terms and, for an episode, all intervals."""
    if trend.scope != "episode":
        return trend.z_score >= CONFIG.min_certain_z
    ratio_bound = compute_ratio_lower_bound(*trend.counts, SIGNIFICANCE_LEVEL)
    return trend.z_score >= CONFIG.min_episode_z and ratio_bound >= CONFIG.min_episode_ratio


def drop_weak_episodes(trends: Sequence[Trend]) -> list[Trend]:
    """Return one term's `trends` without the uncertain episodes, except the one that dates a certain rise."""
    kept = [trend for trend in trends if trend.scope != "episode" or is_certain(trend)]
    rises = [trend for trend in kept if trend.direction == "rising"]
    if any(map(is_certain, rises)) and not any(trend.scope == "episode" for trend in rises):
        episodes = [trend for trend in trends if (trend.direction, trend.scope) == ("rising", "episode")]
        strongest = max(episodes, key=lambda trend: trend.z_score, default=None)
        if strongest and strongest.z_score >= CONFIG.min_dating_z:
            kept.append(strongest)
    return kept


def select_takeoff_time(trends: Sequence[Trend]) -> datetime | None:
    """Return when the term with these `trends` took off: its current episode, or else its strongest."""
    rises = [
        trend
        for trend in trends
        if trend.direction == "rising" and (trend.scope == "episode" or (trend.turned_at and is_certain(trend)))
    ]
    best = max(rises, key=lambda trend: (trend.scope == "episode", trend.score), default=None)
    return best.turned_at if best else None
