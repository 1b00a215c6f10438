"""Update the trends of the terms that were ranked, and publish the queues `rising`, `falling` and `expression`.

Everything is computed on a snapshot, under the ranking lock. A term that changes meanwhile becomes stale, and returns.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from sqlalchemy import Connection, Row, func

from kelma.db.bulk import update_singleton_row
from kelma.db.engine import snapshot, transaction
from kelma.db.locks import counts_transaction, lock_counts
from kelma.db.ranking.period_totals import FittedSizes, PeriodSizes, get_period_sizes
from kelma.db.tables.terms import terms
from kelma.db.tables.trends import trend_state
from kelma.db.terms.trends import count_words_by_day
from kelma.db.trends import backlog, storage, usage
from kelma.db.trends.queues import QueueEntry, find_queue_changes, store_queue_changes
from kelma.records import Queue
from kelma.terms.ranking.term_statistics import CorpusSizes
from kelma.terms.trends import detection
from kelma.terms.trends.episodes import Timeline
from kelma.terms.trends.explanation import build_trend_ranking
from kelma.terms.trends.pruned_episodes import restore_pruned_episodes
from kelma.terms.trends.records import CONFIG, Counts, Direction, Trend
from kelma.terms.trends.significance import NullModel, estimate_dispersion, select_significant_trends
from kelma.terms.trends.spelling_habits import generate_alternative_spellings, is_spelling_habit
from kelma.terms.trends.stories import group_into_stories
from kelma.workers.tasks.find_expressions import rank_expressions, track_new_expressions
from kelma.workers.time_budget import YieldCallback

MAX_TERMS_PER_SLICE = 800
MAX_USES_PER_SLICE = 50_000
MAX_QUEUE_TERMS = 1000
REFIT_DRIFT_FRACTION = 0.05
MIN_EXPECTED_USES = 2  # in the window, for the absence of a word to be tested


def update_trends(corpus_sizes: CorpusSizes, yield_callback: YieldCallback) -> None:
    """Run the next steps of trend detection. Each waits for the previous one to finish, unless it is overdue."""
    with transaction() as db:
        state = backlog.read_trend_state(db)
    if state.has_due_terms and (state.has_overdue_terms or not state.has_stale_terms):
        state = _detect_slice(corpus_sizes)
    is_backlog_empty = not (state.has_stale_terms or state.has_due_terms)
    if state.stale_since and (is_backlog_empty or state.is_publication_overdue):
        with transaction() as db:
            sizes = get_period_sizes(db)
            null_model = _update_null_model(db, state, sizes)
        is_complete = track_new_expressions(state, sizes, yield_callback)
        _publish_queues(null_model, sizes, is_complete)


def _detect_slice(corpus_sizes: CorpusSizes) -> Row:
    """Replace the trends of one slice of the backlog, and return the new trend state."""
    with snapshot() as db:
        term_ids = backlog.list_due_terms(db, MAX_TERMS_PER_SLICE, MAX_USES_PER_SLICE, MAX_USES_PER_SLICE // 5)
        trends_by_term = _detect_trends(db, term_ids, corpus_sizes)
        takeoffs = {term_id: detection.select_takeoff_time(trends_by_term.get(term_id, ())) for term_id in term_ids}
        changed_takeoffs = storage.find_changed_takeoffs(db, takeoffs)
    with transaction() as db:
        storage.replace_trends(db, term_ids, [trend for trends in trends_by_term.values() for trend in trends])
        backlog.dequeue_terms(db, term_ids)
        if changed_takeoffs:
            storage.store_takeoffs(lock_counts(db), changed_takeoffs)
        return backlog.read_trend_state(db)


def _detect_trends(db: Connection, term_ids: Sequence[int], corpus_sizes: CorpusSizes) -> dict[int, list[Trend]]:
    """Return the trends of those of `term_ids` that have any."""
    daily_words, usages = count_words_by_day(db), {term.term_id: term for term in usage.read_term_usage(db, term_ids)}
    timelines = {day: Timeline(daily_words, day) for day in {term.counted_after for term in usages.values()}}
    stream_end = max(daily_words, default=date.min)
    candidates = [
        candidate
        for term in usages.values()
        for candidate in detection.find_candidates(term, corpus_sizes, timelines[term.counted_after])
    ]
    candidates = _drop_spelling_habits(db, candidates)
    trends_by_term = defaultdict(list)
    for candidate, sample in zip(
        candidates, usage.read_samples(db, candidates, corpus_sizes.recent_since), strict=True
    ):
        if trend := detection.verify_candidate(candidate, sample, stream_end):
            trends_by_term[trend.term_id].append(trend)
    results = {term_id: detection.drop_weak_episodes(trends) for term_id, trends in trends_by_term.items()}
    for term_id, stored in storage.list_pruned_episodes(db, usages).items():
        scanned = [candidate.contrast for candidate in candidates if candidate.term_id == term_id]
        results[term_id] = restore_pruned_episodes(
            usages[term_id], results.get(term_id, ()), stored, scanned, stream_end
        )
    return results


def _drop_spelling_habits(db: Connection, candidates: Sequence[detection.Candidate]) -> list[detection.Candidate]:
    """Return the `candidates` that no other term's spelling explains."""
    spellings = {
        candidate.usage.text: generate_alternative_spellings(candidate.usage.text)
        for candidate in candidates
        if candidate.usage.word_ids
    }
    if not spellings:
        return list(candidates)
    has_episodes = any(candidate.contrast.scope == "episode" for candidate in candidates)
    used = usage.read_spelling_usage(db, set().union(*spellings.values()), with_days=has_episodes)

    def is_habit(candidate: detection.Candidate) -> bool:
        matches = (used[key] for key in spellings.get(candidate.usage.text, ()) if key in used)
        alternatives = [alternative for term_id, alternative in matches if term_id != candidate.term_id]
        return is_spelling_habit(candidate.usage, alternatives, candidate.contrast)

    return [candidate for candidate in candidates if not is_habit(candidate)]


def _update_null_model(db: Connection, state: Row, sizes: PeriodSizes) -> NullModel:
    """Return the null model. If the periods have drifted, refit it, and schedule the terms that may have fallen."""
    window_words, reference_words = sizes.window_words, sizes.reference_words
    fitted = FittedSizes(state.fitted_window, state.fitted_reference, state.fitted_pruned_posts)
    if state.tested_counts and not sizes.is_fit_outdated(fitted, REFIT_DRIFT_FRACTION):
        return NullModel(state.dispersion, state.tested_counts)
    controls = [
        Counts(window_uses, window_words, reference_uses, reference_words)
        for window_uses, reference_uses in usage.count_function_word_uses(db)
    ]
    null_model = NullModel(estimate_dispersion(controls), usage.count_terms_by_band(db))
    update_singleton_row(
        db,
        trend_state,
        dispersion=null_model.dispersion,
        tested_counts=null_model.tested_counts,
        fitted_window=window_words,
        fitted_reference=reference_words,
        fitted_pruned_posts=sizes.pruned_posts,
    )
    # A term that the stream hardly uses is never ranked, so nothing else schedules it.
    min_reference_uses = max(CONFIG.min_posts, MIN_EXPECTED_USES * reference_words // max(window_words, 1))
    may_have_fallen = (terms.c.reference_uses >= min_reference_uses) | backlog.HAS_TRENDS
    backlog.enqueue_terms(db, (terms.c.uses < CONFIG.min_posts) & may_have_fallen)
    return null_model


def _publish_queues(null_model: NullModel, sizes: PeriodSizes, is_complete: bool) -> None:
    """Rebuild the three queues from the stored trends and phrases. They stay stale unless `is_complete`."""
    with snapshot() as db:
        trends = storage.list_trend_statistics(db)
        entries: dict[Queue, dict[int, QueueEntry]] = {
            direction: _rank_stories(db, direction, trends, null_model, sizes) for direction in detection.DIRECTIONS
        }
        entries["expression"] = rank_expressions(db, sizes)
        changes = {queue: find_queue_changes(db, queue, queue_entries) for queue, queue_entries in entries.items()}
    for queue, queue_changes in changes.items():
        if queue_changes:
            with counts_transaction() as db:
                store_queue_changes(db, queue, queue_changes)
    with transaction() as db:
        update_singleton_row(db, trend_state, published_at=func.now(), **{"stale_since": None} if is_complete else {})


def _rank_stories(
    db: Connection, direction: Direction, trends: Sequence[Trend], null_model: NullModel, sizes: PeriodSizes
) -> dict[int, QueueEntry]:
    """Return the queue entry of each term with a significant trend in `direction`."""
    significant = select_significant_trends([trend for trend in trends if trend.direction == direction], null_model)
    if direction == "falling":  # The end of a burst belongs to the burst, which `rising` lists.
        burst_ids = {trend.term_id for trend in trends if (trend.direction, trend.scope) == ("rising", "episode")}
        significant = [trend for trend in significant if trend.scope == "window" or trend.term_id not in burst_ids]
    best_by_term = {trend.term_id: trend for trend in sorted(significant, key=lambda trend: trend.score)}
    top_ids = sorted(best_by_term, key=lambda term_id: -best_by_term[term_id].score)[:MAX_QUEUE_TERMS]
    listed = {
        trend.term_id: trend
        for trend in storage.list_queue_trends(db, top_ids, direction)
        if (trend.scope, trend.score) == (best_by_term[trend.term_id].scope, best_by_term[trend.term_id].score)
    }
    if not listed:
        return {}
    texts = storage.get_term_texts(db, listed)
    variants = storage.get_word_texts(db, [trend.word_id for trend in listed.values() if trend.word_id])
    return {
        trend.term_id: QueueEntry(
            build_trend_ranking(trend, variants.get(trend.word_id or 0, texts[trend.term_id])),
            None if trend is story.lead else story.lead.term_id,
        )
        for story in group_into_stories(list(listed.values()), texts, sizes.words_per_post)
        for trend in (story.lead, *story.members)
    }
