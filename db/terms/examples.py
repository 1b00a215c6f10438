"""Query the example uses and the senses of a term."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    REAL,
    ColumnElement,
    Connection,
    Row,
    Select,
    and_,
    case,
    cast,
    func,
    literal,
    select,
    true,
    union_all,
)

from kelma.db.reviews.targets import Target
from kelma.db.senses.storage import IS_OVERRULED
from kelma.db.tables.posts import posts
from kelma.db.tables.reviews import examples
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import build_use_join, phrase_uses, terms, uses, words
from kelma.db.terms.concordance import LOCATION_COLUMNS, POST_COLUMNS


def get_best_examples(db: Connection, term_ids: Sequence[int]) -> dict[int, Row]:
    """Return one example use for each of `term_ids`.

    The order of preference is a picked example, a use in a new sense, and the first stream use of the most frequent
    variant.
    """
    per_term_query = select().correlate(terms).limit(1)
    sense_query = per_term_query.add_columns(senses.c.id).where(senses.c.term_id == terms.c.id, senses.c.is_new)
    word_query = per_term_query.add_columns(words.c.id).where(words.c.term_id == terms.c.id)
    top_word_query = word_query.order_by((words.c.uses - words.c.pruned_uses).desc(), words.c.baseline_uses.desc())
    phrase_query = select(*phrase_uses.c[LOCATION_COLUMNS]).where(phrase_uses.c.term_id == terms.c.id)
    candidates = [
        select_picked_uses(terms.c.id),
        _select_uses_by_index(sense_query.order_by(senses.c.window_share.desc()), uses.c.sense_id).where(
            ~uses.c.baseline, ~IS_OVERRULED
        ),
        _select_uses_by_index(top_word_query, uses.c.word_id, uses.c.baseline, uses.c.post_id),
        phrase_query.order_by(phrase_uses.c.post_id.desc()),
    ]
    ranked_candidates = [
        candidate.add_columns(literal(rank).label("rank")).correlate(terms).limit(1)
        for rank, candidate in enumerate(candidates)
    ]
    best_use = union_all(*ranked_candidates).order_by("rank").limit(1).lateral()
    from_clause = terms.join(best_use, true()).join(posts, posts.c.id == best_use.c.post_id)
    query = select(terms.c.id, best_use, *POST_COLUMNS).select_from(from_clause).where(terms.c.id.in_(term_ids))
    return {row.id: row for row in db.execute(query)}


def _select_uses_by_index(value_query: Select, *index_columns: ColumnElement[Any]) -> Select:
    """Select the uses in which the first of `index_columns` equals the result of `value_query`, in index order.

    `restrict_to_sample` explains why the comparison is BETWEEN.
    """
    value = value_query.scalar_subquery()
    return select(*uses.c[LOCATION_COLUMNS]).where(index_columns[0].between(value, value)).order_by(*index_columns)


def find_target_example(db: Connection, target: Target) -> Row | None:
    """Return the use that `target` identifies, or else an example of its sense or term."""
    query = select(*uses.c[LOCATION_COLUMNS], *POST_COLUMNS).join(posts, posts.c.id == uses.c.post_id).limit(1)
    if target.post_id:
        return db.execute(query.where(uses.c.post_id == target.post_id, uses.c.position == target.position)).first()
    if target.sense_id:
        return db.execute(
            query.where(uses.c.sense_id == target.sense_id, ~IS_OVERRULED).order_by(uses.c.baseline)
        ).first()
    return get_best_examples(db, [target.term_id]).get(target.term_id)


def list_picked_examples(db: Connection, term_id: int) -> Sequence[Row]:
    """Return the examples that reviewers picked for `term_id`, oldest first."""
    picked_uses = select_picked_uses(term_id).subquery()
    query = select(picked_uses, *POST_COLUMNS).join(posts, posts.c.id == picked_uses.c.post_id)
    return db.execute(query.order_by(posts.c.created_at, posts.c.id)).all()


def select_picked_uses(term_id: object) -> Select:
    """Select the picked uses of `term_id`. A phrase is stored by its first word, and returned with its full span."""
    phrase_conditions = [phrase_uses.c[key] == examples.c[key] for key in ("term_id", "post_id", "position")]
    offsets = [func.coalesce(phrase_uses.c[name], uses.c[name]).label(name) for name in ("start", "end")]
    return (
        select(*uses.c[LOCATION_COLUMNS[:2]], *offsets)
        .join_from(examples, uses, build_use_join(examples))
        .outerjoin(phrase_uses, and_(*phrase_conditions))
        .where(examples.c.term_id == term_id)
    )


def list_term_senses(db: Connection, *term_ids: int) -> Sequence[Row]:
    """Return the senses of `term_ids`. `window_share` excludes the uses that reviewers voted out of the sense."""
    in_window = (uses.c.sense_id == senses.c.id, posts.c.id == uses.c.post_id, posts.c.period == "window")
    kept_fraction = select(func.avg(case((IS_OVERRULED, 0), else_=1))).where(*in_window).scalar_subquery()
    window_share = cast(senses.c.window_share * func.coalesce(kept_fraction, 1), REAL).label("window_share")
    columns = [column for column in senses.c if column.name != "window_share"]
    query = select(*columns, window_share).where(senses.c.term_id.in_(term_ids))
    return db.execute(query.order_by(senses.c.is_new, senses.c.reference_share.desc(), senses.c.id)).all()
