"""Choose a worker's next step from an ordered table. A step takes a few seconds, so urgent work never waits long."""

import contextlib
import logging
import math
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Row

from kelma.db.engine import transaction
from kelma.db.errors import DATABASE_OUTAGE_ERRORS, is_disk_full
from kelma.db.posts import labelling_queue
from kelma.db.posts.labelling_queue import Priority
from kelma.db.ranking.periods import is_period_update_due
from kelma.db.system.backlog import get_pending_work
from kelma.db.system.model_state import store_model_error
from kelma.errors import KelmaError
from kelma.gc_tuning import release_memory
from kelma.logs import describe_error
from kelma.services.model.analysis import has_requests
from kelma.services.model.model_sync import LoadedDetector
from kelma.services.system.broker import MODEL_QUEUES, REDIS_ERRORS, TASK_NAMES, TaskQueue
from kelma.workers.crash_recovery import BASE_TIMEOUT_SECONDS, CrashRecord, Watchdog
from kelma.workers.tasks import sync_model
from kelma.workers.tasks.analyze_texts import analyze_next_request
from kelma.workers.tasks.deliver_webhooks import WebhookSenders
from kelma.workers.tasks.detect_alerts import detect_alerts
from kelma.workers.tasks.detect_senses import SenseDetector
from kelma.workers.tasks.label_posts import BACKGROUND_PRIORITIES, MAX_SHORT_POST_BYTES, URGENT_PRIORITIES, PostLabeller
from kelma.workers.tasks.prune_posts import prune_next_batch
from kelma.workers.tasks.rank_terms import rank_stale_terms
from kelma.workers.tasks.tag_posts import TaggerPool
from kelma.workers.time_budget import DEFAULT_COOLDOWN_FACTOR, TimeBudget

log = logging.getLogger(__name__)

SERVICE_ERRORS = (*DATABASE_OUTAGE_ERRORS, *REDIS_ERRORS)
POSTPONE_SECONDS = 60
SENSES_POSTPONE_SECONDS = 900  # Senses found during a backlog must be found again, so they wait this long for its end.
SENSES_TIMEOUT_SECONDS = 5 * BASE_TIMEOUT_SECONDS
PROVISIONAL_COOLDOWN_FACTOR = 30  # Terms that are ranked against part of a baseline must be ranked again.
MEMORY_RELEASE_INTERVAL_SECONDS = 60
ERROR_PAUSE_SECONDS = 15
EMPTY_STEP_SKIP_SECONDS = 1


@dataclass(frozen=True, slots=True)
class WorkState:
    """Which kinds of work wait in the database. `due` is the row that `get_pending_work` returns."""

    due: Row
    has_ranking: bool

    @property
    def can_label(self) -> bool:
        """A calibration takes a minute or more, so none is fitted for a baseline that is about to change."""
        return self.due.has_posts and (self.due.calibrated or not self.due.baseline_pending)

    @property
    def is_grouping_stable(self) -> bool:
        return self.due.regroup_after is None and not self.due.baseline_pending

    @property
    def has_senses(self) -> bool:
        return self.is_grouping_stable and self.due.has_stale_senses


@dataclass(frozen=True, slots=True)
class Step:
    queue: TaskQueue | None  # None: each worker runs it for itself, inside whichever task it received
    is_due: Callable[["Worker", WorkState], object]
    run: Callable[["Worker", WorkState], bool | None]  # a false result passes the turn to the next step
    # Forwarding adds latency, so the first of consecutive runs happens inside whichever task was received.
    is_latency_critical: bool = False


# The most urgent step comes first. A step that appears twice runs ahead of posts only within a time budget.
STEPS = (
    Step(
        "webhooks",
        is_due=lambda worker, state: state.due.has_deliveries and worker.senders.find_unserved_webhooks(),
        run=lambda worker, _: worker.senders.start_threads(),
    ),
    Step(
        None,
        is_due=lambda worker, state: worker.queues & MODEL_QUEUES and worker.model.is_stale(state.due),
        run=lambda worker, _: worker.load_model(),
    ),
    Step(
        "model",
        is_due=lambda _, state: state.due.baseline_pending,
        run=lambda worker, _: sync_model.recount_baseline(worker.model, worker.run_urgent_work),
    ),
    Step(
        "analysis",
        is_due=lambda *_: has_requests(),
        run=lambda worker, _: worker.analyze_texts(),
        is_latency_critical=True,
    ),
    Step(
        "alerts",
        is_due=lambda worker, state: state.due.has_posts_for_alerts and worker.alerts_budget.is_due,
        run=lambda worker, _: worker.detect_alerts(),
    ),
    Step(
        "ranking",
        is_due=lambda worker, state: state.has_ranking and worker.ranking_budget.is_due,
        run=lambda worker, state: worker.rank_terms(is_provisional=state.due.has_baseline_posts),
    ),
    Step(
        "senses",
        is_due=lambda worker, state: state.has_senses and worker.senses_budget.is_due,
        run=lambda worker, _: worker.detect_senses(),
    ),
    Step(
        "ranking",
        is_due=lambda worker, state: state.due.is_pruning_due and worker.pruning_budget.is_due,
        run=lambda worker, _: worker.prune_posts(),
    ),
    Step(
        "labelling",
        is_due=lambda _, state: state.can_label and state.due.has_urgent_posts,
        run=lambda worker, _: worker.label_posts(*URGENT_PRIORITIES),
        is_latency_critical=True,
    ),
    Step(
        "model",
        is_due=lambda _, state: state.due.regroup_after is not None,
        run=lambda worker, _: sync_model.regroup_words(worker.model),
    ),
    Step(
        "labelling",
        is_due=lambda _, state: state.can_label and not state.due.baseline_pending,
        run=lambda worker, _: worker.label_posts(*BACKGROUND_PRIORITIES),
    ),
    Step(
        "alerts",
        is_due=lambda _, state: state.due.has_posts_for_alerts,
        run=lambda worker, _: worker.detect_alerts(),
    ),
    # Pruning precedes ranking, so that a term is ranked once for many batches.
    Step(
        "ranking",
        is_due=lambda _, state: state.due.is_pruning_due,
        run=lambda worker, _: worker.prune_posts(),
    ),
    Step(
        "ranking",
        is_due=lambda _, state: state.has_ranking,
        run=lambda worker, _: worker.rank_terms(),
    ),
    Step(
        "senses",
        is_due=lambda _, state: state.has_senses,
        run=lambda worker, _: worker.detect_senses(),
    ),
    Step(
        "tagging",
        is_due=lambda _, state: state.due.has_taggings,
        run=lambda worker, _: worker.taggers.run_step(worker.watchdog),
    ),
)


@dataclass(frozen=True, slots=True)
class DispatchResult:
    has_worked: bool = False
    next_queue: TaskQueue | None = None  # whose task should run next; None if this worker has nothing to do


class Worker:
    """The state of one worker process, which runs the steps of `queues`."""

    def __init__(
        self,
        queues: Collection[TaskQueue] = TASK_NAMES.keys(),
        watchdog: Watchdog = contextlib.nullcontext,
        crash_record: CrashRecord | None = None,
        loaded: LoadedDetector | None = None,
    ) -> None:
        self.queues: frozenset[TaskQueue] = frozenset(queues)
        self.watchdog: Watchdog = watchdog
        self.crash_record = crash_record or CrashRecord()
        self.model: sync_model.ModelCache = sync_model.ModelCache(loaded)
        self.labeller = PostLabeller(watchdog, self.crash_record)
        self.senses: SenseDetector = SenseDetector()
        self.taggers: TaggerPool = TaggerPool()
        self.senders: WebhookSenders = WebhookSenders()
        self.alerts_budget: TimeBudget = TimeBudget(POSTPONE_SECONDS)
        self.ranking_budget: TimeBudget = TimeBudget(POSTPONE_SECONDS)
        self.pruning_budget: TimeBudget = TimeBudget(POSTPONE_SECONDS)
        self.senses_budget: TimeBudget = TimeBudget(SENSES_POSTPONE_SECONDS, time.monotonic() + SENSES_POSTPONE_SECONDS)
        self.paused_until = 0.0
        self.last_dispatch_at = -math.inf
        self._release_memory_at = time.monotonic() + MEMORY_RELEASE_INTERVAL_SECONDS
        self._skipped_until: dict[Step, float] = {}
        self._previous_step: Step | None = None
        self._reported_problem: str | None = None

    @property
    def loaded(self) -> LoadedDetector | None:
        return self.model.loaded

    def run_next_step(self) -> bool:
        """Run the most urgent step of any queue, without Celery. Return False if there was no work."""
        return self.dispatch_step(self.queues).has_worked

    def dispatch_step(self, task_queues: Collection[TaskQueue]) -> DispatchResult:
        """Run the most urgent step if it belongs to `task_queues`, and otherwise return its queue."""
        if self.crash_record.has_crashed:  # Posts go first for a while, in case another step caused the crash.
            for budget in (self.alerts_budget, self.ranking_budget, self.pruning_budget, self.senses_budget):
                budget.postpone()
        if time.monotonic() >= self._release_memory_at:
            self._release_memory_at = time.monotonic() + MEMORY_RELEASE_INTERVAL_SECONDS
            release_memory()
        try:
            with self.crash_record.track_step():
                state = self._read_state()
                result = self._run_first_due_step(state, task_queues)
                if result.has_worked or not result.next_queue:  # Forwarding to another task shows no recovery.
                    self.crash_record.reset_crash_count()
                    self._clear_problem(state, result.has_worked)
                return result
        except SERVICE_ERRORS as error:
            log.warning("A service does not answer, so the work waits: %s", error)
            if is_disk_full(error):
                self._report_problem(KelmaError("The database's disk is full. Make room, and the work goes on."))
        except Exception as error:
            self._report_problem(error)
        finally:
            self.last_dispatch_at = time.monotonic()
        return DispatchResult()

    def load_model(self) -> bool:
        """Load the current detector. Requests and live posts that waited for the first load go before any ranking."""
        is_first_load = self.model.loaded is None
        self.model.reload_detector()
        return is_first_load and self.model.is_calibrated and (self.analyze_texts() or self._label_urgent_posts())

    def analyze_texts(self) -> bool:
        """Serve one analysis request. Return False if none is waiting or this worker does not serve them."""
        if "analysis" not in self.queues or not has_requests():
            return False
        return analyze_next_request(self.model.ensure_calibrated().detector, self.watchdog)

    def label_posts(self, *priorities: Priority) -> bool:
        """Label one batch of the first of `priorities` that has posts. Return False if none has."""
        yield_callback = partial(self.run_urgent_work, MAX_SHORT_POST_BYTES)
        return self.labeller.label_batch(self.model.ensure_calibrated(), priorities, yield_callback)

    def detect_alerts(self) -> bool:
        """Process one slice of the alert queue, and start the cooldown of the alerts budget."""
        return self.alerts_budget.run_step(partial(detect_alerts, self.model.get_loaded().detector.get_headword))

    def rank_terms(self, is_provisional: bool = False) -> bool:
        """Rank one slice of stale terms. `is_provisional` selects the longer cooldown."""
        cooldown_factor = PROVISIONAL_COOLDOWN_FACTOR if is_provisional else DEFAULT_COOLDOWN_FACTOR
        return self.ranking_budget.run_step(partial(rank_stale_terms, self.run_urgent_work), cooldown_factor)

    def prune_posts(self) -> bool:
        """Prune one batch of posts, and start the cooldown of the pruning budget."""
        return self.pruning_budget.run_step(prune_next_batch)

    def detect_senses(self) -> bool:
        """Run one step of sense detection, and start the cooldown of the senses budget."""
        embedder = self.model.get_loaded().detector.embedder
        with self.watchdog(SENSES_TIMEOUT_SECONDS):
            return self.senses_budget.run_step(partial(self.senses.refresh_senses, embedder, self.run_urgent_work))

    def run_urgent_work(self, max_post_bytes: int | None = None) -> None:
        """Serve webhooks, one analysis request and one batch of urgent posts, between the slices of a long step."""
        if "webhooks" in self.queues:
            self.senders.start_threads()
        if self.model.is_calibrated:
            self.analyze_texts()
            self._label_urgent_posts(max_post_bytes)

    def _label_urgent_posts(self, max_post_bytes: int | None = None) -> bool:
        if "labelling" not in self.queues:
            return False
        if max_post_bytes is None:
            return self.label_posts(*URGENT_PRIORITIES)
        return self.labeller.label_batch(self.model.get_loaded(), URGENT_PRIORITIES, max_post_bytes=max_post_bytes)

    def _read_state(self) -> WorkState:
        with transaction() as db:
            due = get_pending_work(db)
            if due.has_expired_leases:
                labelling_queue.expire_leases(db, due.version)
            state = WorkState(due, "ranking" in self.queues and (due.has_stale_terms or is_period_update_due(db)))
        if not state.has_senses:
            self.senses_budget.postpone()
        if not due.has_taggings:
            self.taggers.runners.clear()
        return state

    def _run_first_due_step(self, state: WorkState, task_queues: Collection[TaskQueue]) -> DispatchResult:
        for step in STEPS:
            if not (self._is_enabled(step) and step.is_due(self, state)):
                continue
            runs_in_any_task = step.is_latency_critical and step is not self._previous_step
            if step.queue and step.queue not in task_queues and not runs_in_any_task:
                # A due step finds no work if another worker holds it. Forwarding to it again would loop.
                if time.monotonic() >= self._skipped_until.get(step, 0):
                    return DispatchResult(next_queue=step.queue)
            elif step.run(self, state):
                self._previous_step = step
                self._skipped_until.clear()
                return DispatchResult(has_worked=True, next_queue=step.queue or next(iter(task_queues)))
            else:
                self._skipped_until[step] = time.monotonic() + EMPTY_STEP_SKIP_SECONDS
        self._previous_step = None
        return DispatchResult()

    def _is_enabled(self, step: Step) -> bool:
        """Return whether this worker runs `step` now. Webhooks are delivered during the pause after an error too."""
        is_served = step.queue is None or step.queue in self.queues
        return is_served and (step.queue == "webhooks" or time.monotonic() >= self.paused_until)

    def _report_problem(self, error: Exception) -> None:
        """Show `error` in the status, and pause this worker. The posts stay queued."""
        is_expected = isinstance(error, KelmaError)
        problem = (
            str(error) if is_expected else f"A worker failed with {describe_error(error)}. Its log has the details."
        )
        log.error("%s", problem, exc_info=None if is_expected else error)
        self.paused_until, self._reported_problem = time.monotonic() + ERROR_PAUSE_SECONDS, problem
        with contextlib.suppress(*DATABASE_OUTAGE_ERRORS), transaction() as db:
            store_model_error(db, problem)

    def _clear_problem(self, state: WorkState, has_worked: bool) -> None:
        """Remove the status's problem. A worker that does not label removes only a problem that it reported."""
        if not state.due.problem or time.monotonic() < self.paused_until:
            return
        if "labelling" in self.queues:
            is_resolved = has_worked or not state.can_label
        else:
            is_resolved = state.due.problem == self._reported_problem
        if is_resolved:
            with transaction() as db:
                store_model_error(db, None)
