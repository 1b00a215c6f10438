"""Detect bursts in newly labelled live posts, and create their alerts."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate

from sqlalchemy import Connection, Row

from kelma.db.alerts import burst_state
from kelma.db.alerts import storage as alerts_db
from kelma.db.alerts.burst_state import LiveUse
from kelma.db.alerts.watchlist import get_watched_term_ids
from kelma.db.locks import CountsConnection, counts_transaction
from kelma.db.system.stored_settings import read_thresholds
from kelma.db.terms.grouping import HeadwordFunction
from kelma.terms.alerts.burst_detection import (
    AlertSettings,
    Burst,
    BurstState,
    Observation,
    TermCounts,
    detect_burst,
    is_burst_candidate,
    trim_observations,
)
from kelma.terms.ranking.term_statistics import Occurrence, select_independent_occurrences

BATCH_SIZE_POSTS = 4000
SUPPRESSED_VERDICTS = ("noise", "misspelled")


@dataclass(frozen=True, slots=True)
class BurstCandidate:
    """A term that occurs in the new posts, with its counts and burst state."""

    term_id: int
    term: TermCounts
    state: BurstState


def process_alert_queue(headword: HeadwordFunction) -> None:
    """Process one batch of the alert queue. `headword` maps a watched word to its term's key.

    The cost is one row per term in the batch, plus the posts of the few terms that may be bursting.
    """
    with counts_transaction() as db:
        if not (posts := burst_state.dequeue_live_posts(db, BATCH_SIZE_POSTS)):
            return
        settings, now = alerts_db.read_alert_settings(db), max(post.received_at for post in posts)
        candidates = _extend_burst_states(db, posts, settings, get_watched_term_ids(db, headword))
        burst_candidates = [
            candidate
            for candidate in candidates
            if _is_alertable(candidate.term, settings) and is_burst_candidate(candidate.state, candidate.term)
        ]
        _create_alerts(
            db, _exclude_in_cooldown(db, burst_candidates, now - timedelta(hours=settings.cooldown_hours)), now
        )
        for candidate in candidates:
            trim_observations(candidate.state, candidate.term)
        burst_state.store_burst_states(db, {candidate.term_id: candidate.state for candidate in candidates})


def _is_alertable(term: TermCounts, settings: AlertSettings) -> bool:
    """Return whether `settings` and the verdict on `term` permit an alert. A watched term is never suppressed."""
    return term.watched or not (settings.only_watched or term.verdict in SUPPRESSED_VERDICTS)


def _extend_burst_states(
    db: CountsConnection, posts: Sequence[Row], settings: AlertSettings, watched_ids: set[int]
) -> list[BurstCandidate]:
    """Append `posts` to the burst state of each term that they use, and return those terms as candidates."""
    cumulative_counts = list(accumulate(post.word_count for post in posts))
    live_words = burst_state.increment_live_word_count(db, cumulative_counts[-1])
    all_words = burst_state.count_all_words(db)
    stream_offsets = {
        post.id: live_words - cumulative_counts[-1] + word_count
        for post, word_count in zip(posts, cumulative_counts, strict=True)
    }
    post_ids_by_term, candidates = burst_state.get_post_ids_by_term(db, list(stream_offsets)), []
    for term, state in burst_state.read_burst_states(db, post_ids_by_term):
        earlier_use_count = max(term.uses - len(post_ids_by_term[term.id]), 0) - state.live_count
        for post_id, use_count in Counter(post_ids_by_term[term.id]).items():
            state.observations.append(
                Observation(post_id, stream_offsets[post_id], state.live_count, earlier_use_count + state.live_count)
            )
            state.live_count += use_count
        is_watched = term.id in watched_ids
        min_authors = settings.min_watched_authors if is_watched else settings.min_authors
        counts = TermCounts(
            term.term, term.kind, term.verdict, is_watched, min_authors, term.uses, all_words, live_words
        )
        candidates.append(BurstCandidate(term.id, counts, state))
    return candidates


def _exclude_in_cooldown(db: Connection, candidates: Sequence[BurstCandidate], since: datetime) -> list[BurstCandidate]:
    """Return the `candidates` with no alert after `since`.

    The others' observations are cleared, so that activity during a cooldown never causes a later alert.
    """
    cooldown_ids = alerts_db.find_terms_alerted_since(db, [candidate.term_id for candidate in candidates], since)
    for candidate in candidates:
        if candidate.term_id in cooldown_ids:
            candidate.state.observations.clear()
    return [candidate for candidate in candidates if candidate.term_id not in cooldown_ids]


def _create_alerts(db: Connection, candidates: Sequence[BurstCandidate], now: datetime) -> None:
    """Create an alert for each burst among `candidates`, unless an alert already covers most of its posts.

    Terms that burst together, such as a first name and a surname, therefore cause one alert.
    """
    uses = burst_state.read_observed_uses(db, {candidate.term_id: candidate.state for candidate in candidates})
    thresholds = read_thresholds(db)
    bursts = []
    for candidate in candidates:
        occurrences = select_independent_occurrences(_select_occurrences(candidate.term, uses[candidate.term_id]))
        occurrence_by_post = {occurrence.post_id: occurrence for occurrence in occurrences}
        candidate.state.observations = _select_first_observations(candidate.state.observations, occurrence_by_post)
        if burst := detect_burst(candidate.state, candidate.term, occurrence_by_post, thresholds):
            bursts.append((candidate, burst))
    for candidate, burst in sorted(bursts, key=lambda pair: _get_alert_priority(*pair)):
        post_ids = [observation.post_id for observation in burst.observations]
        evidence = [uses[candidate.term_id][post_id] for post_id in post_ids]
        overlap_count = alerts_db.get_max_alert_overlap(db, post_ids)
        if candidate.term.watched or 2 * overlap_count <= len(evidence):
            _store_alert(db, candidate, burst, evidence, now)
        candidate.state.observations = []
        candidate.state.live_count = 0
        candidate.state.alerted_at = candidate.term.live_words


def _select_first_observations(observations: Sequence[Observation], post_ids: Container[int]) -> list[Observation]:
    """Return the first of `observations` for each of `post_ids`, in stream order. An edited post is observed twice."""
    first_by_post = {
        observation.post_id: observation for observation in reversed(observations) if observation.post_id in post_ids
    }
    return sorted(first_by_post.values(), key=lambda observation: observation.stream_offset)


def _select_occurrences(term: TermCounts, uses: Mapping[int, LiveUse]) -> list[Occurrence]:
    """Return the occurrences in `uses`. Those inside a hashtag count only for the hashtag, unless `term` is watched."""
    return [use.occurrence for _, use in sorted(uses.items()) if term.watched or not use.in_hashtag]


def _get_alert_priority(candidate: BurstCandidate, burst: Burst) -> tuple[bool, bool, bool, int, str]:
    """Return the sort key that decides which of several overlapping bursts gets the alert."""
    return (
        not candidate.term.watched,
        candidate.term.kind == "word",
        burst.kind != "new_word",
        candidate.term.uses,
        candidate.term.word,
    )


def _store_alert(
    db: Connection, candidate: BurstCandidate, burst: Burst, evidence: Sequence[LiveUse], now: datetime
) -> None:
    """Store an alert under the most frequent spelling in `evidence`, which may differ from the term's usual one."""
    spellings = Counter(use.spelling or candidate.term.word for use in evidence)
    examples = [
        {"post_id": use.occurrence.post_id, "start": use.start, "end": use.end, "relevance": use.relevance}
        for use in evidence
    ]
    term_columns = {
        "term_id": candidate.term_id,
        "term": min(spellings, key=lambda word: (-spellings[word], len(word), word)),
    }
    burst_columns = {"kind": burst.kind, "reason": burst.reason, "post_count": len(evidence), "times": burst.times}
    alerts_db.insert_alert(db, examples, **term_columns, **burst_columns, triggered_at=now)
