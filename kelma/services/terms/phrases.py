"""Look up any phrase in the posts, and track one as a term."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from statistics import fmean
from typing import Any

from sqlalchemy import Connection, Row

from kelma.db.engine import snapshot, transaction
from kelma.db.locks import lock_counts
from kelma.db.ranking.period_totals import get_last_pruned_day
from kelma.db.terms import phrases as phrases_db
from kelma.db.terms.grouping import find_term_id, get_or_create_term
from kelma.db.terms.queries import Term
from kelma.db.terms.trends import count_words_by_day
from kelma.errors import Conflict, KelmaError, Message, NotFound
from kelma.services.terms.series import TermWithSeries
from kelma.services.terms.timeline import build_bars, group_days_into_bins
from kelma.terms.phrases import MAX_PHRASE_WORDS, parse_term
from kelma.terms.ranking.term_statistics import Occurrence
from kelma.terms.trends.detection import Candidate, drop_weak_episodes, select_takeoff_time, verify_candidate
from kelma.terms.trends.episodes import Timeline
from kelma.terms.trends.records import CONFIG, Usage
from kelma.text.normalization import normalize_orthography
from kelma.text.tokenization import tokenize

MAX_LOOKUP_USES = 5000
MAX_LOOKUP_WORDS = 20
MAX_LINES = 25


@dataclass(frozen=True)
class PhraseMatch:
    """The uses of a phrase, read from the posts."""

    term: TermWithSeries  # Its id is None unless it is tracked.
    is_exact: bool  # If false, only `MAX_LOOKUP_USES` uses were counted.
    examples: Sequence[Row]

    @property
    def can_be_tracked(self) -> bool:
        return len(self.term.term.split()) <= MAX_PHRASE_WORDS


def look_up_phrase(text: str, max_bins: int) -> PhraseMatch:
    """Return the uses of the phrase `text`, with a series of up to `max_bins`. Raise NotFound if it has none."""
    phrase = _clean_phrase(text)
    if not phrase:
        raise KelmaError(f"q must be a phrase of 2 to {MAX_LOOKUP_WORDS} Arabic words, got {text[:40]!r}.")
    with snapshot() as db:
        if match := _match_phrase(db, phrase, find_term_id(db, phrase), max_bins):
            return match
    raise NotFound(Message("No post has the phrase {phrase}.", phrase=phrase))


def find_untracked_phrase(db: Connection, text: str, max_bins: int) -> PhraseMatch | None:
    """Return the uses of `text` if it is a phrase that occurs and has no term, with a series of up to `max_bins`."""
    phrase = _clean_phrase(text)
    return _match_phrase(db, phrase, None, max_bins) if phrase and not find_term_id(db, phrase) else None


def track_phrase(text: str) -> int:
    """Make the phrase `text` a term if it is not one, and return its id."""
    phrase = parse_term(text)
    if " " not in phrase:
        raise KelmaError(f"phrase must have 2 to {MAX_PHRASE_WORDS} words, got {phrase!r}.")
    key, max_uses = normalize_orthography(phrase), phrases_db.MAX_PHRASE_USES
    with transaction() as db:
        if term_id := find_term_id(db, phrase):
            return term_id
        use_count = phrases_db.count_phrase_uses(db, [key], None, max_uses)[key]
        if not use_count:
            raise NotFound(Message("No post has the phrase {phrase}.", phrase=phrase))
        if use_count >= max_uses:
            raise Conflict(Message("A phrase with {limit:,} uses or more cannot be tracked.", limit=max_uses))
        return get_or_create_term(lock_counts(db), phrase)


def _clean_phrase(text: str) -> str | None:
    """Return the cleaned words of `text`, or None if it is a hashtag or has too few or too many."""
    spans = tokenize(text)
    is_phrase = 2 <= len(spans) <= MAX_LOOKUP_WORDS and not spans[0].hashtag
    return " ".join(span.word for span in spans) if is_phrase else None


def _match_phrase(db: Connection, phrase: str, term_id: int | None, max_bins: int) -> PhraseMatch | None:
    """Count the uses of the cleaned `phrase`, or return None if it has none."""
    key = normalize_orthography(phrase)
    if not (posts := phrases_db.list_phrase_posts(db, key, MAX_LOOKUP_USES)):
        return None
    stream_posts = [post for post in posts if not post.baseline]
    word_counts, daily_uses = count_words_by_day(db), Counter(_get_day(post) for post in stream_posts)
    periods, is_exact = Counter(post.period for post in posts), len(posts) < MAX_LOOKUP_USES
    usage = Usage(phrase, periods["window"], periods["reference"], daily_uses)
    timeline = Timeline(word_counts, after=get_last_pruned_day(db))
    values: dict[str, Any] = dict.fromkeys(Term.__dataclass_fields__) | {
        "id": term_id,
        "term": phrase,
        "kind": "phrase",
        "variants": [phrase],
        "uses": len(stream_posts),
        "authors": len({post.author for post in stream_posts} - {None}),
        "baseline_uses": len(posts) - len(stream_posts),
        "window_uses": usage.window_uses,
        "reference_uses": usage.reference_uses,
        "pruned_uses": 0,
        "first_seen": min((post.created_at for post in posts if post.dated), default=None),
        "egyptian_share": fmean(post.egyptian_probability for post in stream_posts) if stream_posts else None,
        "changed_at": datetime.now(UTC),
        "takeoff_at": _find_takeoff_time(usage, stream_posts, timeline) if is_exact else None,
        "story": (),
    }
    series = build_bars(group_days_into_bins(word_counts, max_bins), daily_uses, word_counts)
    newest = sorted(posts, key=lambda post: (not post.baseline, post.created_at, post.id))[-MAX_LINES:]
    examples = phrases_db.list_phrase_lines(db, key, [post.id for post in newest])
    return PhraseMatch(TermWithSeries(**values, series=series), is_exact, examples)


def _find_takeoff_time(usage: Usage, posts: Sequence[Row], timeline: Timeline) -> datetime | None:
    """Return when the phrase with `usage` took off, given the stream post of each of its uses."""
    trends = []
    for episode in timeline.find_episodes(usage.daily_uses, "rising", CONFIG.min_episode_z):
        sample = [
            Occurrence(post.id, True, post.author, post.created_at if post.dated else None, post.minhash_signature, 0.0)
            for post in posts
            if episode.first_day <= _get_day(post) <= episode.last_day
        ]
        trends.append(verify_candidate(Candidate(0, usage, episode), sample, timeline.days[-1]))
    return select_takeoff_time(drop_weak_episodes(list(filter(None, trends))))


def _get_day(post: Row) -> date:
    return post.created_at.astimezone(UTC).date()
