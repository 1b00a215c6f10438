"""The model, baseline counts and calibration that all workers share."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, case, exists, func, select

from kelma.db.bulk import build_any_condition, get_singleton_row, update_singleton_row
from kelma.db.locks import CountsConnection, lock_counts
from kelma.db.ranking.scores import clear_queue, mark_relabelled
from kelma.db.senses.storage import is_sense_reviewed
from kelma.db.tables.imports import imports
from kelma.db.tables.posts import posts
from kelma.db.tables.senses import comparison_queue, form_evidence, samples, senses
from kelma.db.tables.system import model_state, periods
from kelma.db.tables.terms import terms, uses, words

# How long the baseline must be unchanged before it is counted. It is longer while a baseline import is in progress.
DEBOUNCE_INTERVAL = timedelta(seconds=2)
IMPORT_DEBOUNCE_INTERVAL = timedelta(seconds=60)
SMALL_CHANGE_FRACTION = 0.02  # of the baseline's posts
# Recounts of a large baseline after small changes are delayed by about 30 times the duration of a count.
MAX_UNTHROTTLED_POSTS = 50_000
RECOUNT_DELAY_PER_POST = timedelta(milliseconds=4)

IS_LARGE_CHANGE = model_state.c.baseline_changes > model_state.c.small_changes_until
IS_RECOUNT_DUE = (model_state.c.baseline_changes != model_state.c.baseline_counted) & (
    IS_LARGE_CHANGE | (model_state.c.recount_at <= func.now())
)
MODEL_STATE_QUERY = select(
    *(column for column in model_state.c if column.name not in ("baseline", "calibration")),
    IS_RECOUNT_DUE.label("baseline_pending"),
    model_state.c.calibration.is_not(None).label("calibrated"),
)


def get_model_state(db: Connection) -> Row:
    """Return the model state, without its two large columns, `baseline` and `calibration`."""
    return db.execute(MODEL_STATE_QUERY).one()


def get_detector_inputs(db: Connection) -> Row:
    """Return the columns of the model state that a detector is built from."""
    columns = model_state.c["model", "model_revision", "version", "baseline_revision", "baseline", "calibration"]
    return get_singleton_row(db, model_state, *columns)


def record_baseline_change(db: Connection, post_count: int) -> None:
    """Record that `post_count` baseline posts were added, edited or removed."""
    change_count = model_state.c.baseline_changes + post_count
    update_singleton_row(db, model_state, baseline_changes=change_count, baseline_changed_at=func.clock_timestamp())


def expedite_recount(db: Connection) -> None:
    """Cancel the delay before the next recount of the baseline.

    The stored counts include a sample of posts, which must not outlive a deleted post by hours.
    """
    has_changes = model_state.c.baseline_changes != model_state.c.baseline_counted
    db.execute(model_state.update().where(has_changes).values(recount_at=func.clock_timestamp()))


def is_baseline_stable(db: Connection) -> bool:
    """Return whether the baseline has been unchanged for the debounce interval."""
    is_importing = db.scalar(select(exists().where(imports.c.baseline, imports.c.finished_at.is_(None))))
    interval = IMPORT_DEBOUNCE_INTERVAL if is_importing else DEBOUNCE_INTERVAL
    return bool(db.scalar(select(func.clock_timestamp() - model_state.c.baseline_changed_at >= interval)))


def store_baseline(db: CountsConnection, counts: bytes, change_count: int, post_count: int = 0) -> None:
    """Store the serialized `counts` after a large change, and start a new version.

    They cover `post_count` posts, and the first `change_count` changes of the baseline.
    """
    small_change_limit = change_count + int(SMALL_CHANGE_FRACTION * post_count)
    start_version(
        db, **_build_baseline_values(counts, change_count, post_count), small_changes_until=small_change_limit
    )


def amend_baseline(
    db: CountsConnection, counts: bytes, change_count: int, post_count: int, changed_words: Collection[str]
) -> None:
    """Store the serialized `counts` after a small change, without starting a new version.

    `changed_words` come from `Baseline.diff_vocabulary`. Only the posts that use one are rescored.
    """
    update_singleton_row(
        db,
        model_state,
        **_build_baseline_values(counts, change_count, post_count),
        baseline_revision=model_state.c.baseline_revision + 1,
    )
    stream_post_ids = select(uses.c.post_id).join(words, words.c.id == uses.c.word_id).where(~uses.c.baseline)
    is_affected = posts.c.id.in_(stream_post_ids.where(build_any_condition(words.c.normalized, changed_words)))
    db.execute(posts.update().where(is_affected, posts.c.version == get_model_state(db).version).values(version=-1))


def _build_baseline_values(counts: bytes, change_count: int, post_count: int) -> dict[str, Any]:
    """Return the column values that store `counts` and schedule the next recount."""
    delay = RECOUNT_DELAY_PER_POST * max(post_count - MAX_UNTHROTTLED_POSTS, 0)
    was_expedited = model_state.c.recount_at.between(func.now(), func.clock_timestamp())
    recount_at = case((was_expedited, model_state.c.recount_at), else_=func.now() + delay)
    return {"baseline": counts, "baseline_counted": change_count, "recount_at": recount_at}


def store_calibration(db: Connection, calibration: bytes, **expected_state: object) -> None:
    """Store `calibration`, unless the version or model in `expected_state`, which it was fitted to, was replaced."""
    db.execute(model_state.update().filter_by(**expected_state).values(calibration=calibration))


def store_model_error(db: Connection, problem: str | None) -> None:
    """Store `problem`, the reason why a worker cannot load the model. None clears it."""
    update_singleton_row(db, model_state, problem=problem)


def record_model(db: Connection, name: str, notice: str | None) -> None:
    """Store the model `name` and its `notice`, unless a model is recorded already."""
    db.execute(
        model_state.update().where(model_state.c.model.is_(None)).values(model=name, notice=notice, problem=None)
    )


def record_model_revision(db: Connection, name: str, revision: str) -> None:
    """Pin the model `name` to `revision`, unless it is pinned already or has been replaced."""
    db.execute(model_state.update().filter_by(model=name, model_revision=None).values(model_revision=revision))


def switch_model(db: CountsConnection, name: str, revision: str | None = None) -> None:
    """Switch to the model `name` at `revision`, and delete the old model's vectors and its unreviewed senses."""
    start_version(db, model=name, model_revision=revision, notice=None, problem=None)
    db.execute(samples.delete())
    db.execute(form_evidence.delete())
    db.execute(comparison_queue.delete())
    term_ids = db.scalars(senses.delete().where(~is_sense_reviewed()).returning(senses.c.term_id)).all()
    mark_relabelled(db, build_any_condition(terms.c.id, set(term_ids)))
    clear_queue(db, "new_meaning")
    db.execute(terms.update().where(terms.c.kind == "word", terms.c.uses > 0).values(meanings_stale_since=func.now()))


def record_parameters_digest(db: Connection, digest: str) -> None:
    """Store the `digest` of the detection parameters, and start a new version if stored words used other ones."""
    if get_model_state(db).parameters_digest == digest:
        return
    if db.scalar(select(exists(words.select()))):
        start_version(lock_counts(db))
        update_singleton_row(db, periods, rerank_after=0)  # Rescoring marks only the terms whose evidence changes.
    update_singleton_row(db, model_state, parameters_digest=digest)


def start_version(db: CountsConnection, **values: Any) -> None:
    """Set `values` and increment the version, so that workers reload, regroup the words and relabel the stream."""
    update_singleton_row(
        db, model_state, **values, version=model_state.c.version + 1, calibration=None, regroup_after=0
    )


def store_regroup_cursor(db: Connection, last_term_id: int | None) -> None:
    """Store the id of the last regrouped term. A `last_term_id` of None means that regrouping is complete."""
    update_singleton_row(db, model_state, regroup_after=last_term_id)
