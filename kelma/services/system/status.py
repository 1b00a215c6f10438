"""Report processing progress, overall and for one import."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

from sqlalchemy import Connection, Row

from kelma.db.engine import snapshot, transaction
from kelma.db.posts.listeners import list_source_health
from kelma.db.ranking.period_totals import get_period_sizes
from kelma.db.system import backlog
from kelma.db.system.model_state import get_model_state
from kelma.db.taggers.versions import list_enabled_taggers
from kelma.records import Queue
from kelma.services.taggers.registry import get_tagging_backlog, has_untagged_posts
from kelma.sources.health import SourceHealth
from kelma.terms.ranking.reasons import SHORTFALLS

# Below these sizes a word rarely recurs, and no change in its frequency is statistically significant.
MIN_STREAM_POSTS = 100
MIN_PERIOD_WORDS = 2000

WorkKind = Literal[
    "baseline",
    "calibration",
    "labelling",
    "alerts",
    "regrouping",
    "baseline_posts",
    "rescoring",
    "pruning",
    "ranking",
    "meanings",
    "tagging",
]
WorkUnit = Literal["posts", "terms"]
WORK_KINDS: tuple[WorkKind, ...] = get_args(WorkKind)


@dataclass(frozen=True, slots=True)
class PendingWork:
    kind: WorkKind
    remaining: int | None = None  # None if the work has no count
    total: int | None = None  # including what is done; an estimate for terms, and None if it is unknown
    unit: WorkUnit | None = None


@dataclass(frozen=True, slots=True)
class Status:
    queued: int  # `queued`, `done` and `failed` exclude the baseline
    done: int
    failed: int
    idle: bool  # no work of any kind is left, and the rankings include every post
    model: str | None
    notice: str | None  # why the model is not the default one
    problem: str | None  # why the workers can't label
    baseline: int
    rescoring: int  # posts that were labelled before the model or the baseline changed
    oldest_queued_at: datetime | None
    sources: list[SourceHealth]
    untagged: int  # posts queued for tagging, counted once per enabled tagger
    tagger_problem: str | None
    pending: list[PendingWork]  # in the order of WORK_KINDS, and empty exactly when idle


@dataclass(frozen=True, slots=True)
class ImportProgress:
    total: int
    done: int
    failed: int
    finished: bool  # labelled, ranked and tagged


def get_status() -> Status:
    """Return the system's status.

    It is read from one snapshot, because a single commit moves work from one kind to the next, and separate reads could
    miss it.
    """
    with snapshot() as db:
        state, queued, sizes = backlog.get_pending_work(db), backlog.count_queued_posts(db), get_period_sizes(db)
        rescoring_count = backlog.count_posts_to_rescore(db, state.version)
        baseline_count = sizes.baseline_posts + queued.baseline_count
        tagging = get_tagging_backlog(db, sizes.stored_posts)
        pending = list(_find_pending_work(db, state))
        # A post that a reviewer has opened can be done and still wait to be scored in full.
        if queued.stream_count or state.has_urgent_posts:
            pending.append(
                _describe_work("labelling", "posts", queued.stream_count, sizes.stream_posts + queued.stream_count)
            )
        if queued.baseline_count:
            pending.append(_describe_work("baseline_posts", "posts", queued.baseline_count, baseline_count))
        if rescoring_count:
            pending.append(_describe_work("rescoring", "posts", rescoring_count, sizes.stored_posts))
        if tagging.is_busy:
            tag_count = len(list_enabled_taggers(db)) * sizes.stored_posts
            pending.append(_describe_work("tagging", "posts", tagging.post_count, tag_count))
        return Status(
            queued=queued.stream_count,
            done=sizes.stream_posts,
            failed=backlog.count_failed_posts(db),
            idle=not pending,
            model=state.model,
            notice=state.notice,
            problem=state.problem,
            baseline=baseline_count,
            rescoring=rescoring_count,
            oldest_queued_at=queued.oldest_received_at,
            sources=list_source_health(db),
            untagged=tagging.post_count,
            tagger_problem=tagging.problem,
            pending=sorted(pending, key=lambda work: WORK_KINDS.index(work.kind)),
        )


def _find_pending_work(db: Connection, state: Row) -> Iterator[PendingWork]:
    """Yield the work in `state` that the post counts omit. A kind is counted only while it is pending."""
    term_count = backlog.estimate_term_count(db)
    if state.baseline_pending:
        yield PendingWork("baseline")
    if state.has_posts and not state.calibrated:
        yield PendingWork("calibration")
    if state.has_posts_for_alerts:
        yield _describe_work("alerts", "posts", backlog.count_alert_queue(db))
    if state.regroup_after is not None:
        yield _describe_work("regrouping", "terms", term_count - state.regroup_after, term_count)
    if state.is_pruning_due:
        yield PendingWork("pruning")
    if backlog.is_ranking_due(db):
        yield _describe_work("ranking", "terms", backlog.count_terms_to_rank(db), term_count)
    if state.has_stale_senses:
        yield _describe_work("meanings", "terms", backlog.count_terms_to_compare(db), term_count)


def _describe_work(kind: WorkKind, unit: WorkUnit, remaining: int, total: int | None = None) -> PendingWork:
    """Build an entry with 0 < `remaining` <= `total`, or with no count if only uncounted steps are left."""
    if remaining <= 0:
        return PendingWork(kind)
    return PendingWork(kind, remaining, None if total is None else max(total, remaining), unit)


def get_worker_problem() -> str | None:
    """Return only the status's `problem`, at a cost that is independent of the backlog."""
    with transaction() as db:
        return get_model_state(db).problem


def get_import_progress(import_id: int) -> ImportProgress:
    """Return the progress of `import_id`. Live posts that keep arriving do not prevent it from finishing."""
    with snapshot() as db:
        count_by_state = backlog.count_import_posts_by_state(db, import_id)
        is_busy = (
            "queued" in count_by_state
            or backlog.is_model_change_pending(db)
            or (
                "done" in count_by_state
                and backlog.are_queues_stale(db, cutoff=backlog.get_last_labelled_at(db, import_id))
            )
            or has_untagged_posts(db, import_id)
        )
    return ImportProgress(
        sum(count_by_state.values()),
        count_by_state.get("done", 0),
        count_by_state.get("failed", 0),
        finished=not is_busy,
    )


def describe_queue_shortfall(queue: Queue) -> str | None:
    """Return the reason that there is too little data to rank `queue`, or None."""
    with transaction() as db:
        sizes = get_period_sizes(db)
    compares_periods = queue in ("new_meaning", "rising", "falling")
    shortfalls = {
        "no_posts": not sizes.stream_posts,
        "empty_window": not sizes.window_posts,
        "few_posts": queue == "novel" and sizes.stream_posts < MIN_STREAM_POSTS,
        "small_reference": compares_periods and sizes.reference_words < MIN_PERIOD_WORDS,
        "small_window": compares_periods and sizes.window_words < MIN_PERIOD_WORDS,
    }
    return next((SHORTFALLS[name] for name, is_applicable in shortfalls.items() if is_applicable), None)
