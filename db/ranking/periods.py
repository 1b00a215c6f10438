"""Keep each post assigned to its period as the stream grows and the dates change."""

from dataclasses import asdict
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, Row, and_, case, func, select, true, tuple_

from kelma.db.bulk import build_any_condition, get_singleton_row, update_singleton_row
from kelma.db.locks import CountsConnection
from kelma.db.ranking.period_totals import PeriodSizes, get_period_sizes
from kelma.db.tables.posts import posts
from kelma.db.tables.system import periods
from kelma.db.terms.counts import update_period_counts
from kelma.terms.ranking.periods import (
    DateRange,
    PeriodDates,
    Periods,
    StreamPosition,
    compute_window_start,
    count_date_outliers,
    plan_periods,
)

IN_STREAM = (posts.c.state == "done") & ~posts.c.baseline
MOVE_BATCH_SIZE_POSTS = 1000
MAX_SCANNED_POST_IDS = 200_000
REPLAN_DRIFT_FRACTION = 0.01


def read_periods(db: Connection) -> Periods:
    """Return the current window and reference."""
    return _build_periods(get_singleton_row(db, periods))


def _build_periods(state: Row) -> Periods:
    """Return the window and reference that `state`, the row of `periods`, defines."""
    dates = PeriodDates(state.window_start, state.window_end, state.reference_start, state.reference_end)
    return plan_periods(dates, state.has_baseline, state.cut_at and (state.cut_at, state.cut_id))


def store_period_dates(db: CountsConnection, dates: PeriodDates) -> None:
    """Store the user's `dates`, and restart the reassignment of posts to periods."""
    update_singleton_row(db, periods, **asdict(dates), move_after=0)


def build_period_expression(plan: Periods) -> ColumnElement[str]:
    """Return an expression for the period that a post has under `plan`."""
    in_reference: ColumnElement[bool] = posts.c.baseline
    if plan.reference:
        # An undated baseline post is in no period, unless its import was given a date.
        has_usable_date = posts.c.dated | ~posts.c.baseline | (posts.c.created_at != posts.c.received_at)
        in_reference = _build_range_condition(plan.reference) & has_usable_date
    return case(
        (~posts.c.baseline & _build_range_condition(plan.window), "window"),
        (in_reference, "reference"),
        else_="outside",
    )


def _build_range_condition(date_range: DateRange) -> ColumnElement[bool]:
    """Return the condition that a post is in `date_range`."""
    position = tuple_(posts.c.created_at, posts.c.id)
    return and_(
        position >= date_range.start if date_range.start else true(),
        position < date_range.end if date_range.end else true(),
    )


def is_period_update_due(db: Connection) -> bool:
    """Return whether `advance_periods` has work to do."""
    state = get_singleton_row(db, periods)
    return state.move_after is not None or _is_plan_outdated(state, get_period_sizes(db))


def _is_plan_outdated(state: Row, sizes: PeriodSizes) -> bool:
    """Return whether enough posts came or went since `state` was stored, or a baseline was added or removed.

    Arrivals and pruning are added up, because in a steady state they leave the stream's size unchanged.
    """
    turnover = abs(sizes.stream_posts - state.stream_posts) + sizes.pruned_posts - state.pruned_posts
    has_changed = turnover > REPLAN_DRIFT_FRACTION * (state.stream_posts - state.pruned_posts)
    return has_changed or state.has_baseline != bool(sizes.baseline_posts)


def advance_periods(db: CountsConnection) -> None:
    """Move the next batch of posts into their periods, or else recompute the periods if they are outdated."""
    state, sizes = get_singleton_row(db, periods), get_period_sizes(db)
    if state.move_after is not None:
        move_posts(db, _build_periods(state), state.move_after)
    elif _is_plan_outdated(state, sizes):
        cut_at, cut_id = _find_window_start(db, sizes.stored_posts) or (None, None)
        size_values = {"stream_posts": sizes.stream_posts, "pruned_posts": sizes.pruned_posts}
        update_singleton_row(
            db, periods, **size_values, has_baseline=bool(sizes.baseline_posts), cut_at=cut_at, cut_id=cut_id
        )
        if (plan := read_periods(db)) != _build_periods(state):
            move_posts(db, plan, 0)


def move_posts(db: CountsConnection, plan: Periods, after_id: int) -> None:
    """Move the next batch of posts after `after_id` into their periods under `plan`, and store the cursor."""
    period = build_period_expression(plan)
    first_id = db.scalar(select(func.min(posts.c.id)).where(posts.c.id > after_id)) or after_id
    query = select(posts.c.id).where(
        posts.c.id.between(first_id, first_id + MAX_SCANNED_POST_IDS), posts.c.period != period
    )
    post_ids = db.scalars(query.order_by(posts.c.id).limit(MOVE_BATCH_SIZE_POSTS)).all()
    post_condition = build_any_condition(posts.c.id, post_ids)
    if post_ids:
        update_period_counts(db, post_condition, -1)
        db.execute(posts.update().where(post_condition).values(period=period))
        update_period_counts(db, post_condition, 1)
    last_id = post_ids[-1] if len(post_ids) == MOVE_BATCH_SIZE_POSTS else first_id + MAX_SCANNED_POST_IDS
    has_more = last_id < (db.scalar(select(func.max(posts.c.id))) or 0)
    update_singleton_row(db, periods, move_after=last_id if has_more else None, moved_at=func.now())


def _find_window_start(db: Connection, stream_post_count: int) -> StreamPosition | None:
    """Return the default start of the window for a stream of `stream_post_count` posts, or None if it is empty."""
    quarter_start = _find_nth_newest_post(db, max(stream_post_count - 1, 0) // 4)
    newest = _find_nth_newest_post(db, count_date_outliers(stream_post_count))
    return compute_window_start(quarter_start, newest[0]) if quarter_start and newest else None


def get_stream_time(db: Connection, sizes: PeriodSizes) -> datetime | None:
    """Return the date of the window's newest post, skipping outliers, so that an archive has a recent interval too."""
    newest = _find_nth_newest_post(
        db, count_date_outliers(sizes.window_posts), _build_range_condition(read_periods(db).window)
    )
    return newest[0] if newest else None


def _find_nth_newest_post(db: Connection, offset: int, *conditions: ColumnElement[bool]) -> StreamPosition | None:
    """Return the position of the stream post at `offset` from the newest, among those that match `conditions`."""
    query = select(posts.c.created_at, posts.c.id).where(IN_STREAM, *conditions)
    row = db.execute(query.order_by(posts.c.created_at.desc(), posts.c.id.desc()).offset(offset).limit(1)).first()
    return (row.created_at, row.id) if row else None
