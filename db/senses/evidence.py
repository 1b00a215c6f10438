"""Store each form's evidence of a new sense, and track the terms that wait to be screened or compared."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, fields
from itertools import accumulate
from typing import Literal

from sqlalchemy import ColumnElement, Connection, case, exists, func, select, tuple_
from sqlalchemy.dialects.postgresql import insert

from kelma.db.bulk import build_any_condition, build_bulk_insert, build_upsert
from kelma.db.locks import CountsConnection
from kelma.db.senses.forms import MAX_LATEST_USES
from kelma.db.tables.senses import comparison_queue, form_evidence, senses
from kelma.db.tables.terms import rankings, terms
from kelma.terms.senses.sampling import FormId
from kelma.terms.senses.selection import FormEvidence

FORM_KEY = tuple_(form_evidence.c.term_id, form_evidence.c.key)


def list_stale_terms(db: Connection, max_terms: int, max_uses: int) -> list[int]:
    """Return the ids of up to `max_terms` that have waited longest to be screened, with about `max_uses` to read."""
    stale_since = terms.c.meanings_stale_since
    window_count, reference_count = (
        func.least(terms.c[f"{name}_uses"], size) for name, size in MAX_LATEST_USES.items()
    )
    query = select(terms.c.id, window_count + reference_count).where(stale_since.is_not(None)).order_by(stale_since)
    rows = db.execute(query.limit(max_terms)).all()
    term_count = bisect_right(list(accumulate(use_count for _, use_count in rows)), max_uses) + 1
    return [term_id for term_id, _ in rows[:term_count]]


def store_screenings(
    db: CountsConnection, term_ids: Collection[int], forms: Sequence[FormEvidence], changed_ids: Collection[int]
) -> None:
    """Store `forms` as the evidence of `term_ids`, and enqueue those terms that may have or lose a sense.

    A discovery keeps its evidence until it is compared again. The terms in `changed_ids` remain stale.
    """
    is_retained = form_evidence.c.is_discovery
    db.execute(form_evidence.delete().where(build_any_condition(form_evidence.c.term_id, term_ids), ~is_retained))
    if forms:
        rows = [asdict(form) for form in forms]
        db.execute(build_bulk_insert(form_evidence, rows).on_conflict_do_nothing())
    is_screened = build_any_condition(terms.c.id, term_ids) & terms.c.meanings_stale_since.is_not(None)
    is_due = exists().where(form_evidence.c.term_id == terms.c.id) | _has_results(terms.c.id)
    due_terms = select(terms.c.id, terms.c.meanings_stale_since).where(is_screened, is_due)
    statement = insert(comparison_queue).from_select(["term_id", "due_since"], due_terms)
    db.execute(statement.on_conflict_do_update(index_elements=["term_id"], set_={"priority": None}))
    stale_since = case((build_any_condition(terms.c.id, changed_ids), func.now()))
    db.execute(terms.update().where(is_screened).values(meanings_stale_since=stale_since))


def _has_results(term_id: ColumnElement[int]) -> ColumnElement[bool]:
    """Return the condition that `term_id` has senses, or a ranking as a new meaning."""
    is_ranked = exists().where(rankings.c.term_id == term_id, rankings.c.queue == "new_meaning")
    return is_ranked | exists().where(senses.c.term_id == term_id)


def list_evidence(db: Connection, is_tested_only: bool = False) -> list[FormEvidence]:
    """Return the evidence of every screened form, or with `is_tested_only` of those that the model has tested."""
    query = select(*(form_evidence.c[field.name] for field in fields(FormEvidence))).order_by(*FORM_KEY.clauses)
    rows = db.execute(query.where(form_evidence.c.model_features.is_not(None)) if is_tested_only else query)
    return [FormEvidence(*row) for row in rows]


def list_flagged_forms(db: Connection, flag: Literal["is_suspect", "is_discovery"]) -> set[FormId]:
    """Return the ids of the forms that have `flag`."""
    return {(term_id, key) for term_id, key in db.execute(select(*FORM_KEY.clauses).where(form_evidence.c[flag]))}


def needs_triage(db: Connection) -> bool:
    """Return whether a term was enqueued for comparison since the suspects were last chosen."""
    return bool(db.scalar(select(exists().where(comparison_queue.c.priority.is_(None)))))


def store_suspects(db: CountsConnection, suspects: Sequence[FormEvidence]) -> Sequence[int]:
    """Flag `suspects`, and enqueue the untested ones in their order. Return the ids of the terms that are dequeued.

    Other terms stay in the comparison queue only if they have results to update, and then go first.
    """
    is_suspect = FORM_KEY.in_([form.id for form in suspects])
    db.execute(form_evidence.update().where(form_evidence.c.is_suspect != is_suspect).values(is_suspect=is_suspect))
    untested = [form for form in suspects if form.model_features is None]
    priorities = {form.term_id: rank for rank, form in reversed(list(enumerate(untested, 1)))}
    enqueue_comparisons(db, priorities)
    has_no_priority = comparison_queue.c.priority.is_(None)
    db.execute(
        comparison_queue.update().where(has_no_priority, _has_results(comparison_queue.c.term_id)).values(priority=0)
    )
    return db.scalars(comparison_queue.delete().where(has_no_priority).returning(comparison_queue.c.term_id)).all()


def enqueue_comparisons(db: CountsConnection, priorities: Mapping[int, int]) -> None:
    """Enqueue each term id in `priorities`. A newly enqueued term is as overdue as the oldest one in the queue."""
    if priorities:
        due_since = db.scalar(select(func.coalesce(func.min(comparison_queue.c.due_since), func.now())))
        rows = [{"term_id": term_id, "priority": rank, "due_since": due_since} for term_id, rank in priorities.items()]
        db.execute(build_upsert(build_bulk_insert(comparison_queue, rows), ["priority"]))


def list_terms_to_compare(db: Connection, limit: int) -> Sequence[int]:
    """Return the ids of the first `limit` terms in the comparison queue."""
    query = select(comparison_queue.c.term_id).order_by(comparison_queue.c.priority, comparison_queue.c.term_id)
    return db.scalars(query.limit(limit)).all()


def store_comparisons(
    db: CountsConnection, term_ids: Collection[int], forms: Sequence[FormEvidence], discovery_ids: Collection[FormId]
) -> None:
    """Store the tested `forms` of `term_ids`, flag those in `discovery_ids`, and dequeue the terms."""
    is_compared = build_any_condition(form_evidence.c.term_id, term_ids)
    db.execute(form_evidence.delete().where(is_compared, form_evidence.c.is_discovery | form_evidence.c.is_suspect))
    if rows := [asdict(form) | {"is_suspect": True, "is_discovery": form.id in discovery_ids} for form in forms]:
        db.execute(build_upsert(build_bulk_insert(form_evidence, rows), list(rows[0])))
    db.execute(comparison_queue.delete().where(build_any_condition(comparison_queue.c.term_id, term_ids)))
